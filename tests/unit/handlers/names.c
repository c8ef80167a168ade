/* The system's resolver, in a network and with files of the test's own. */
#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "base/thread.h"
#include "support.h"

enum {
	ADDRESS_COUNT = 40,
	SILENT = -1
};

static struct {
	int datagrams, listener;
	atomic_int code; /* of its answers, or SILENT */
	atomic_int questions;
} server;

union packet {
	HEADER header;
	unsigned char bytes[2048];
};

static bool isolate(void)
{
	return unshare(CLONE_NEWNS | CLONE_NEWNET) == 0 &&
	       mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

static const char *unless_it_may_isolate(void)
{
	const pid_t child = fork();
	int status = 1;

	if (child == 0)
		_exit(!isolate());
	waitpid(child, &status, 0);
	return status ? "it may not have a network and mounts of its own" : NULL;
}

static int serve_at(int type, const char *host, uint16_t port)
{
	const int descriptor = socket(AF_INET, type, 0);
	struct vix_address address;

	ck_assert_int_eq(vix_address_ip(&address, host, port), VIX_OK);
	ck_assert_int_eq(bind(descriptor, (struct sockaddr *)&address.storage, address.size), 0);
	ck_assert(type == SOCK_DGRAM || listen(descriptor, 8) == 0);
	return descriptor;
}

/* many.test has 127.0.1.1 to 127.0.1.40, which only TCP has room for. No other name exists. */
static size_t answer(union packet *packet, size_t size, bool by_tcp)
{
	const bool exists = memmem(packet->bytes, size, "\4many\4test", sizeof("\4many\4test"));

	packet->header.qr = packet->header.ra = true;
	packet->header.rcode = exists ? server.code : NXDOMAIN;
	if (packet->header.rcode != NOERROR || packet->bytes[size - 3] != T_A)
		return size;
	packet->header.tc = !by_tcp;
	packet->header.ancount = htons(by_tcp ? ADDRESS_COUNT : 0);
	for (unsigned char i = 1; by_tcp && i <= ADDRESS_COUNT; i++) {
		const unsigned char record[] = {0xc0, 12, 0, 1, 0,   1, 0, 0,
						0,    9,  0, 4, 127, 0, 1, i};

		memcpy(packet->bytes + size, record, sizeof(record));
		size += sizeof(record);
	}
	return size;
}

static void serve_datagram(void)
{
	union packet packet;
	struct sockaddr_in client;
	socklen_t client_size = sizeof(client);
	const ssize_t size = recvfrom(server.datagrams, &packet, PACKETSZ, 0,
				      (struct sockaddr *)&client, &client_size);

	if (size > 0 && server.code != SILENT)
		sendto(server.datagrams, &packet, answer(&packet, (size_t)size, false), 0,
		       (struct sockaddr *)&client, client_size);
	server.questions++;
}

static void serve_stream(void)
{
	const int client = accept(server.listener, NULL, NULL);
	union packet packet;
	uint16_t size;

	while (recv(client, &size, sizeof(size), MSG_WAITALL) > 0 &&
	       recv(client, &packet, ntohs(size), MSG_WAITALL) > 0) {
		size = htons((uint16_t)answer(&packet, ntohs(size), true));
		send(client, &size, sizeof(size), MSG_MORE);
		send(client, &packet, ntohs(size), 0);
	}
	close(client);
}

static void *serve(void *unused)
{
	struct pollfd sockets[] = {{server.datagrams, POLLIN, 0}, {server.listener, POLLIN, 0}};

	while (poll(sockets, ARRAY_LENGTH(sockets), -1) > 0) {
		if (sockets[0].revents)
			serve_datagram();
		if (sockets[1].revents)
			serve_stream();
	}
	return unused;
}

static void start_server(int code)
{
	struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
	pthread_t thread;

	run("mkdir etc; cd etc; echo 'hosts: files dns' >nsswitch.conf; echo '127.0.0.9 Near' "
	    ">hosts;"
	    "printf 'nameserver 127.0.0.1\\nsearch lan\\noptions timeout:30 attempts:5\\n' "
	    ">resolv.conf");
	ck_assert(isolate() && mount("etc", "/etc", NULL, MS_BIND, NULL) == 0);
	ck_assert_int_eq(ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCSIFFLAGS, &loopback), 0);
	server.datagrams = serve_at(SOCK_DGRAM, "127.0.0.1", NAMESERVER_PORT);
	server.listener = serve_at(SOCK_STREAM, "127.0.0.1", NAMESERVER_PORT);
	server.code = code;
	ck_assert(thread_start(&thread, serve, NULL) == 0 && pthread_detach(thread) == 0);
}

static void await_questions(int count, const struct run *run)
{
	while (server.questions < count && run->done_count == 0)
		run_loop_for(MILLISECOND);
	ck_assert_int_eq(run->done_count, 0);
}

TEST(every_address_of_a_name_is_given_and_tried, .skip = unless_it_may_isolate)
{
	start_server(NOERROR);
	expect_result(begin("resolve", "near"), "127.0.0.9\n");
	expect_failure(begin("tcp-wait", "absent.test:80"), "'absent.test': no such name");

	struct run *all = begin("resolve", "many.test");

	expect_outcome(all, CALL_COMPLETED);
	for (int i = 1; i <= ADDRESS_COUNT; i++)
		expect_contains(text("%.*s", (int)all->call.result_size, all->call.result),
				text("127.0.1.%d\n", i));
	serve_at(SOCK_STREAM, "127.0.1.40", 80);
	expect_result(begin("tcp-wait", "many.test:80"), "");
}

TEST(a_failing_name_server_is_waited_out, .rounds = 2, .skip = unless_it_may_isolate)
{
	start_server(_i ? REFUSED : SERVFAIL);
	serve_at(SOCK_STREAM, "127.0.1.1", 80);
	expect_failure(begin("resolve", "many.test"), "its name servers failed");

	const int questions_per_lookup = server.questions;
	struct run *wait = begin("tcp-wait", "many.test:80");

	await_questions(4 * questions_per_lookup, wait);
	server.code = NOERROR;
	expect_result(wait, "");
}

TEST(a_silent_name_server_holds_up_no_other_name_and_no_shutdown, .skip = unless_it_may_isolate)
{
	static struct vix_op more[100];
	static struct vix_address found;

	start_server(SILENT);

	struct run *wait = begin("tcp-wait", "many.test:80");

	await_questions(1, wait);
	expect_result(begin("resolve", "near"), "127.0.0.9\n");
	call_cancel(&wait->call);
	expect_outcome(wait, CALL_CANCELLED);
	for (size_t i = 0; i < ARRAY_LENGTH(more); i++)
		ck_assert(!vix_resolve(the_context(), &more[i], "many.test", 0, &found, 1, NULL,
				       NULL));
	expect_result(begin("resolve", "127.0.0.7"), "127.0.0.7\n");
	ck_assert_int_eq(vix_context_shutdown(the_context(), FOREVER, NULL), VIX_OK);
	for (size_t i = 0; i < ARRAY_LENGTH(more); i++)
		ck_assert_int_eq(more[i].error, VIX_ERROR_STOPPED);
}

TEST(more_queries_than_threads_all_end, .skip = unless_it_may_isolate)
{
	static struct vix_op ops[200];
	static struct vix_address found;

	start_server(NOERROR);
	for (size_t i = 0; i < ARRAY_LENGTH(ops); i++)
		ck_assert(!vix_resolve(the_context(), &ops[i], "near", 0, &found, 1, NULL, NULL));
	for (size_t i = 0; i < ARRAY_LENGTH(ops); i += 2)
		vix_op_cancel(&ops[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(ops); i++) {
		while (vix_op_is_pending(&ops[i]))
			run_loop_for(MILLISECOND);
		ck_assert_int_eq(ops[i].error, i % 2 ? VIX_OK : VIX_ERROR_CANCELLED);
	}
}
