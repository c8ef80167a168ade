/* Addresses, datagrams, and names against a server that is itself built on datagrams. */
#include "support.h"

static struct vix_op op;
static struct vix_address found[4];

TEST(addresses_keep_their_host_and_port)
{
	const char *hosts[] = {"127.0.0.1", "::1", "2001:db8::7"};
	struct vix_address address;

	for (size_t i = 0; i < ARRAY_LENGTH(hosts); i++) {
		OK(vix_address_ip(&address, hosts[i], 65535));
		ck_assert_uint_eq(vix_address_port(&address), 65535);
		ck_assert(strcmp(vix_address_host(&address).text, hosts[i]) == 0);
	}
	FAILS(vix_address_ip(&address, "localhost", 1), INVALID_ARGUMENT);
	FAILS(vix_address_ip(&address, "", 1), INVALID_ARGUMENT);
}

TEST(a_unix_path_may_have_107_bytes)
{
	struct vix_address address;
	char path[109] = "";

	FAILS(vix_address_unix(&address, path), INVALID_ARGUMENT);
	memset(path, 'p', 107);
	OK(vix_address_unix(&address, path));
	ck_assert(strcmp(vix_address_host(&address).text, path) == 0);
	path[107] = 'p';
	ck_assert_int_eq(vix_address_unix(&address, path), -ENAMETOOLONG);
}

TEST(datagrams_keep_their_bounds_and_name_their_sender)
{
	struct vix_socket *sender = make_udp(), *receiver = make_udp();
	struct vix_address to = address_of(receiver), mine = address_of(sender), from;
	const size_t sizes[] = {3, 0, 8};
	char buffer[4];

	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		OK(vix_send_to(sender, &op, "datagram", sizes[i], &to, NULL, note));
		ENDS(&op, VIX_OK);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		OK(vix_receive_from(receiver, &op, buffer, sizeof buffer, &from, NULL, note));
		ENDS(&op, sizes[i] > sizeof buffer ? -EMSGSIZE : VIX_OK);
		ck_assert_uint_eq(op.result.size, MIN(sizes[i], sizeof buffer));
		ck_assert_mem_eq(buffer, "data", op.result.size);
		ck_assert_uint_eq(vix_address_port(&from), vix_address_port(&mine));
	}
}

enum reply {
	REPLY_ADDRESSES = 0,
	REPLY_NO_SUCH_NAME = 3,
	REPLY_REFUSED = 5,
};

static struct {
	struct vix_socket *socket;
	enum reply reply;
	struct vix_op op;
	struct vix_address client;
	unsigned char packet[512];
} server;

static void serve_next(struct vix_op *unused, enum vix_error error);

/* A question for IPv4 addresses gets 192.0.2.1 and 192.0.2.2; any other gets none. */
static void answer(struct vix_op *question, enum vix_error error)
{
	size_t size = question->result.size;

	if (error)
		return;

	unsigned char count =
		server.reply == REPLY_ADDRESSES && server.packet[size - 3] == 1 ? 2 : 0;

	server.packet[2] = 0x81;
	server.packet[3] = 0x80 | server.reply;
	server.packet[7] = count;
	for (unsigned char i = 1; i <= count; i++) {
		const unsigned char record[] = {0xc0, 12, 0, 1, 0,   1, 0, 0,
						0,    9,  0, 4, 192, 0, 2, i};

		memcpy(server.packet + size, record, sizeof record);
		size += sizeof record;
	}
	vix_send_to(server.socket, question, server.packet, size, &server.client, NULL, serve_next);
}

static void serve_next(struct vix_op *unused UNUSED, enum vix_error error UNUSED)
{
	vix_receive_from(server.socket, &server.op, server.packet, 400, &server.client, NULL,
			 answer);
}

static void serve(enum reply reply)
{
	server.socket = make_name_server();
	server.reply = reply;
	serve_next(NULL, VIX_OK);
}

static enum vix_error resolve(const char *host, size_t capacity)
{
	OK(vix_resolve(context, &op, host, 443, found, capacity, NULL, note));
	ck_assert_int_eq(times_noted(&op), 0);
	return await(&op);
}

TEST(a_name_resolves_to_as_many_addresses_as_there_is_room_for)
{
	serve(REPLY_ADDRESSES);
	OK(resolve("two.test", 4));
	ck_assert_uint_eq(op.result.count, 2);
	ck_assert(strcmp(vix_address_host(&found[1]).text, "192.0.2.2") == 0);
	ck_assert_uint_eq(vix_address_port(&found[1]), 443);
	OK(resolve("two.test", 1));
	ck_assert_uint_eq(op.result.count, 1);
}

TEST(a_missing_name_and_a_failing_server_are_told_apart, .rounds = 2)
{
	serve(_i ? REPLY_REFUSED : REPLY_NO_SUCH_NAME);
	ck_assert_int_eq(resolve("missing.test", 4), _i ? -EREMOTEIO : VIX_ERROR_NOT_FOUND);
	ck_assert_uint_eq(op.result.count, 0);
}

TEST(a_numeric_host_needs_no_answer_and_still_completes_on_the_loop)
{
	make_name_server();
	OK(resolve("192.0.2.9", 4));
	ck_assert_uint_eq(op.result.count, 1);
	ck_assert(strcmp(vix_address_host(&found[0]).text, "192.0.2.9") == 0);
}

TEST(a_name_that_is_empty_too_long_or_malformed_is_an_error)
{
	char name[300] = "";

	serve(REPLY_ADDRESSES);
	FAILS(vix_resolve(context, &op, name, 0, found, 4, NULL, note), INVALID_ARGUMENT);
	memset(name, 'n', 100);
	ck_assert_int_ne(resolve(name, 4), VIX_OK);
	memset(name, 'n', sizeof name - 1);
	FAILS(vix_resolve(context, &op, name, 0, found, 4, NULL, note), INVALID_ARGUMENT);
}

TEST(hundreds_of_queries_each_end_once_when_answered_cancelled_or_stopped, .rounds = 2)
{
	static struct vix_op ops[200];

	serve(REPLY_ADDRESSES);
	for (size_t i = 0; i < ARRAY_LENGTH(ops); i++)
		OK(vix_resolve(context, &ops[i], "many.test", 0, found, 4, NULL, note));
	FAILS(vix_resolve_use_servers(context, found, 1), BUSY);
	for (size_t i = 0; i < ARRAY_LENGTH(ops); i += 2)
		vix_op_cancel(&ops[i]);
	if (_i)
		vix_context_stop_service(context, VIX_SERVICE_NETWORK);
	for (size_t i = 0; i < ARRAY_LENGTH(ops); i += 2) {
		ENDS(&ops[i], VIX_ERROR_CANCELLED);
		ENDS(&ops[i + 1], _i ? VIX_ERROR_STOPPED : VIX_OK);
	}
}
