/* It waits out the limit, so it is a program of its own, which can run beside the others. */
#include "tests/system/limits/support.h"

TEST(silence_ends_a_connection_only_before_the_hello_or_within_a_frame)
{
	daemon_start("");

	const int64_t start = clock_monotonic();
	const int idle = wire_open();
	const int deaf = wire_open();
	const ProtobufCBinaryData frame = frames_of(submit(call_of("echo", noise(1, 100001))), 1);
	const size_t sent = send_until_held_up(deaf, frame, SIZE_MAX);
	const int mute = wire_connect();
	const int halting = wire_open();

	send_many(halting, submit(command_of("hold a")), 1);
	wire_send_bytes(halting, frame.data, 10);
	expect_error(wire_receive(halting), CODE(PROTOCOL), "in time");
	ck_assert_int_ge(clock_monotonic() - start, MAX_STALL_SECONDS * SECOND);
	ck_assert_ptr_null(wire_receive(halting));
	ck_assert_int_eq(wire_receive_hello(mute)->error->code, CODE(PROTOCOL));
	AWAIT(daemon_metrics()->cancelled_tasks == 1);

	/* The daemon itself left this one within a frame, which is no fault of the client's. */
	for (size_t i = 0; i < sent / frame.len; i++)
		receive(deaf);
	wire_send_bytes(deaf, frame.data + sent % frame.len, frame.len - sent % frame.len);
	receive(deaf);
	ask(idle, submit(call_of("echo", bytes_of(NULL, 0))));
}
