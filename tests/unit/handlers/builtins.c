#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <unistd.h>

#include "support.h"

/* Bound to a free port on loopback, and not listening. */
static int bind_loopback(int type, struct vix_address *address)
{
	int descriptor = socket(AF_INET, type, 0);
	struct sockaddr *name = (struct sockaddr *)&address->storage;

	ck_assert_int_eq(vix_address_ip(address, "127.0.0.1", 0), VIX_OK);
	ck_assert_int_eq(bind(descriptor, name, address->size), 0);
	ck_assert_int_eq(getsockname(descriptor, name, &address->size), 0);
	return descriptor;
}

static int mock_name_server(void)
{
	struct vix_address address;
	int server = bind_loopback(SOCK_DGRAM | SOCK_NONBLOCK, &address);

	ck_assert_int_eq(vix_resolve_use_servers(the_context(), &address, 1), VIX_OK);
	return server;
}

/* Answers "no such name" until the call is done. */
static void deny_names(int server, const struct run *run)
{
	for (; run->done_count == 0; run_loop_for(MILLISECOND)) {
		struct sockaddr_in client;
		socklen_t client_size = sizeof(client);
		union {
			HEADER header;
			char bytes[PACKETSZ];
		} packet;
		ssize_t size = recvfrom(server, &packet, sizeof(packet), 0,
					(struct sockaddr *)&client, &client_size);

		if (size < 0)
			continue;
		packet.header.qr = true;
		packet.header.rcode = NXDOMAIN;
		sendto(server, &packet, (size_t)size, 0, (struct sockaddr *)&client, client_size);
	}
}

TEST(every_built_in_is_idempotent_and_only_the_waits_are_pure)
{
	ck_assert_uint_eq(registry_count(the_registry()), 5);
	for (uint32_t i = 0; i < 5; i++) {
		const struct handler *handler = registry_get(the_registry(), i);

		ck_assert(handler->index == i && named(handler->name) == handler);
		ck_assert(handler->idempotent && !handler->plugin && handler->description[0]);
		ck_assert_int_eq(handler->on_loop, handler != named("echo"));
		ck_assert_int_eq(handler->pure_wait,
				 handler->on_loop && handler != named("resolve"));
	}
}

TEST(sleep_waits_at_least_its_duration)
{
	int64_t start = clock_monotonic();

	expect_result(begin("sleep", "20ms\n"), "");
	ck_assert_int_ge(clock_monotonic() - start, 20 * MILLISECOND);
}

TEST(a_bad_payload_fails_with_a_sentence)
{
	const char *const targets[] = {"", "localhost", ":80", "a:0", "a:65536", "::1:80", "[::1]"};

	expect_failure(begin("sleep", "soon"), "soon");
	expect_failure(begin("resolve", "\n"), "no host");
	expect_failure(begin("signal-wait", "TERM"), "USR1 or USR2");
	expect_failure(begin_order((struct call_order){
			       .handler = named("sleep"), .payload = "1\0s", .payload_size = 3}),
		       "NUL");
	for (size_t i = 0; i < ARRAY_LENGTH(targets); i++)
		expect_failure(begin("tcp-wait", targets[i]),
			       text("'%s' is not HOST:PORT", targets[i]));
}

TEST(resolve_gives_an_address_to_a_line)
{
	mock_name_server();
	expect_result(begin("resolve", "127.0.0.1"), "127.0.0.1\n");
	expect_result(begin("resolve", "::1"), "::1\n");
}

TEST(a_name_that_does_not_exist_fails_a_query_and_a_wait, .rounds = 2)
{
	int server = mock_name_server();
	struct run *run =
		_i ? begin("tcp-wait", "absent.test:80") : begin("resolve", "absent.test");

	deny_names(server, run);
	expect_failure(run, "cannot resolve 'absent.test': no such name");
}

TEST(a_query_that_gets_no_answer_can_be_cancelled, .rounds = 2)
{
	mock_name_server();

	struct run *run =
		_i ? begin("tcp-wait", "silent.test:80") : begin("resolve", "silent.test");

	await_begun(run);
	call_cancel(&run->call);
	expect_outcome(run, CALL_CANCELLED);
}

TEST(tcp_wait_ends_once_the_port_accepts)
{
	struct vix_address address;
	int server = bind_loopback(SOCK_STREAM, &address);
	struct run *run = begin("tcp-wait", text("[127.0.0.1]:%u", vix_address_port(&address)));
	struct run *stopped = begin("tcp-wait", text("127.0.0.1:%u", vix_address_port(&address)));
	char byte;

	run_loop_for(40 * MILLISECOND);
	ck_assert_int_eq(run->done_count, 0);
	call_stop(&stopped->call);
	expect_outcome(stopped, CALL_STOPPED);
	ck_assert_int_eq(listen(server, 1), 0);
	expect_result(run, "");
	ck_assert_int_eq(read(accept(server, NULL, NULL), &byte, 1), 0);
}

TEST(signal_wait_ends_on_its_own_signal_only)
{
	ck_assert_int_eq(vix_signal_add(the_context(), SIGUSR1), VIX_OK);
	ck_assert_int_eq(vix_signal_add(the_context(), SIGUSR2), VIX_OK);

	struct run *first = begin("signal-wait", "USR1"), *also = begin("signal-wait", "sigusr1");
	struct run *second = begin("signal-wait", "USR2");

	await_begun(second);
	raise(SIGUSR1);
	expect_result(first, "");
	expect_result(also, "");
	ck_assert_int_eq(second->done_count, 0);
	raise(SIGUSR2);
	expect_result(second, "");
}
