/* A client that asks for more than it reads is held up or cut off, and others are served. */
#include <sys/socket.h>

#include "tests/system/limits/support.h"

static void expect_others_served(void)
{
	expect_output("hi", "vixctl submit --call echo hi");
	expect_output("hi", "vixctl logs --follow $(vixctl handle --queue calls -- echo hi)");
}

/* Sends the request again and again, and returns how many went out whole. */
static size_t expect_held_up(int connection, const Vix__Request *request, size_t most)
{
	const ProtobufCBinaryData frame = frames_of(request, 1);
	const size_t sent = send_until_held_up(connection, frame, most * frame.len) / frame.len;

	ck_assert_uint_lt(sent, most);
	return sent;
}

TEST(a_client_that_never_reads_is_held_up_and_loses_no_reply)
{
	const ProtobufCBinaryData payload = noise(1, 100000);
	const int connection = start_capped("", 192);
	size_t count = expect_held_up(connection, submit(call_of("echo", payload)), 1000);

	expect_others_served();
	while (count-- > 0)
		ck_assert(bytes_equal(receive(connection)->payload, payload));
}

TEST(small_requests_for_large_replies_are_held_up_too, .rounds = 3)
{
	const int connection = start_capped("", 256);
	Vix__Job *job = command_of(text("head -c 1000000 /dev/zero #%0100000d", 0));
	const Vix__Request *requests[] = {
		CONTROL(RESULT, result, Result, .id = 1),
		CONTROL(LOGS, logs, Logs, .id = 2, .follow = true),
		CONTROL(LIST, list, List, .cursor = 1),
	};

	ask(connection, handle(call_of("echo", repeated('x', 4 * MEBIBYTE))));
	ask(connection, handle(job));
	run("vixctl wait 1 2");
	expect_held_up(connection, requests[_i], 100000);
	expect_others_served();
	receive(connection);
}

TEST(submitted_jobs_that_cannot_start_hold_up_their_client_until_they_can)
{
	const int connection = start_capped("", 192);
	Vix__Job *job = call_of("sleep", repeated(' ', MEBIBYTE));

	job->payload.data[0] = '0';
	job->options->queue = bytes_of_text("default");
	run("vixctl pause default");

	size_t count = expect_held_up(connection, submit(job), 70);

	expect_others_served();
	run("vixctl resume");
	while (count-- > 0)
		ck_assert_int_eq(receive(connection)->state, STATE(COMPLETED));
}

TEST(waits_that_name_many_jobs_hold_up_their_client)
{
	uint64_t *ids = copies_of(1, MAX_IDS);
	const int connection = start_capped("", 192);

	run("vixctl post --call sleep 1h");

	size_t count = expect_held_up(connection,
				      CONTROL(WAIT, wait, Wait, .n_ids = MAX_IDS, .ids = ids), 50);

	expect_others_served();
	run("vixctl cancel 1");
	while (count-- > 0)
		ck_assert_int_eq(receive(connection)->state, STATE(CANCELLED));
}

TEST(a_follower_that_never_reads_does_not_hold_up_the_job)
{
	const int connection = start_capped("", 32);
	const uint64_t id = ask(connection, handle(command_of("head -c 64M /dev/zero")))->id;

	send_many(connection, CONTROL(LOGS, logs, Logs, .id = id, .follow = true), 1);
	run("vixctl wait 1");
	expect_others_served();
}

TEST(requests_in_flight_have_a_limit, .skip = if_sanitized)
{
	const int connection = start_capped("", 512);
	uint64_t id = ask(connection, post(call_of("sleep", bytes_of_text("1h"))))->id;

	send_many(connection, CONTROL(WAIT, wait, Wait, .n_ids = 1, .ids = &id),
		  MAX_REQUESTS_IN_FLIGHT + 1);

	const Vix__Reply *reply = wire_receive(connection);

	expect_error(reply, CODE(LIMIT), "in flight");
	ck_assert_uint_eq(reply->tag, MAX_REQUESTS_IN_FLIGHT + 1);
	expect_others_served();
}

/* Its replies are all due at once, so it is too late to hold the client up. */
TEST(a_client_whose_unsent_replies_pass_the_limit_is_cut_off, .skip = if_sanitized)
{
	const int connection = start_capped("", 2048);

	run("vixctl pause");
	ask(connection, handle(command_of("dd if=/dev/zero bs=512K count=1")));
	send_many(connection, CONTROL(LOGS, logs, Logs, .id = 1, .follow = true), 20000);
	ask(connection, CONTROL(SHOW, show, Show, .id = 1));
	run("vixctl resume && vixctl wait 1");
	AWAIT(send(connection, "", 0, MSG_NOSIGNAL) < 0);
	ck_assert_uint_lt(daemon_memory("VmHWM"), MAX_UNSENT_SIZE + 256 * MEBIBYTE);
	expect_others_served();
}
