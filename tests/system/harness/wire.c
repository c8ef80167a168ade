/* A blocking client that shares no framing code with the daemon. */
#include <arpa/inet.h>
#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "proto/limits.h"
#include "tests/system/harness/internal.h"

static void *arena_allocate(void *data UNUSED, size_t size)
{
	return allocate(size);
}

static void arena_keep(void *data UNUSED, void *pointer UNUSED)
{
}

static int try_connect(void)
{
	CLEANUP(close_scoped) int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct timeval limit = {.tv_sec = PATIENCE / SECOND};
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", getenv("VIX_SOCKET"));
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	if (connect(connection, (struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	return take_descriptor(&connection);
}

int wire_connect(void)
{
	int connection = try_connect();

	ck_assert_msg(connection >= 0, "cannot connect: %s", strerror(errno));
	return connection;
}

/* If the daemon has closed the connection, the next receive says so. */
void wire_send_bytes(int connection, const void *data, size_t size)
{
	for (size_t sent = 0; sent < size;) {
		ssize_t count =
			send(connection, (const char *)data + sent, size - sent, MSG_NOSIGNAL);

		if (count < 0 && (errno == EPIPE || errno == ECONNRESET))
			return;
		if (count < 0)
			ck_abort_msg("cannot send: %s", strerror(errno));
		sent += (size_t)count;
	}
}

void wire_send_frame(int connection, const void *body, size_t size)
{
	uint32_t prefix = htonl((uint32_t)size);

	wire_send_bytes(connection, &prefix, sizeof(prefix));
	wire_send_bytes(connection, body, size);
}

void wire_send(int connection, const ProtobufCMessage *message)
{
	uint8_t *body = allocate(protobuf_c_message_get_packed_size(message));

	wire_send_frame(connection, body, protobuf_c_message_pack(message, body));
}

static bool receive_bytes(int connection, void *data, size_t size)
{
	for (size_t received = 0; received < size;) {
		ssize_t count = recv(connection, (char *)data + received, size - received, 0);

		if (count == 0 || (count < 0 && errno == ECONNRESET))
			return false;
		if (count < 0)
			ck_abort_msg("no answer from the daemon: %s", strerror(errno));
		received += (size_t)count;
	}
	return true;
}

static void *receive(int connection, const ProtobufCMessageDescriptor *type)
{
	ProtobufCAllocator allocator = {.alloc = arena_allocate, .free = arena_keep};
	uint32_t prefix;

	if (!receive_bytes(connection, &prefix, sizeof(prefix)))
		return NULL;

	size_t size = ntohl(prefix);
	uint8_t *body = allocate(size);
	ProtobufCMessage *message = NULL;

	if (receive_bytes(connection, body, size))
		message = protobuf_c_message_unpack(type, &allocator, size, body);
	if (!message)
		ck_abort_msg("the daemon sent a broken %s", type->short_name);
	return message;
}

Vix__Hello *wire_receive_hello(int connection)
{
	return receive(connection, &vix__hello__descriptor);
}

Vix__Reply *wire_receive(int connection)
{
	return receive(connection, &vix__reply__descriptor);
}

int wire_try_open(void)
{
	CLEANUP(close_scoped) int connection = try_connect();
	Vix__Hello greeting = VIX__HELLO__INIT;

	if (connection < 0)
		return -1;
	greeting.version = PROTOCOL_VERSION;
	wire_send(connection, &greeting.base);

	const Vix__Hello *answer = wire_receive_hello(connection);

	return answer && !answer->error ? take_descriptor(&connection) : -1;
}

int wire_open(void)
{
	int connection = wire_try_open();

	ck_assert_msg(connection >= 0, "no daemon answers");
	return connection;
}

Vix__Reply *wire_control(Vix__Control *control)
{
	CLEANUP(close_scoped) int connection = wire_open();
	Vix__Request request = VIX__REQUEST__INIT;

	request.tag = 1;
	request.kind_case = VIX__REQUEST__KIND_CONTROL;
	request.control = control;
	wire_send(connection, &request.base);

	Vix__Reply *reply = wire_receive(connection);

	ck_assert_msg(reply, "the daemon closed the connection without a reply");
	return reply;
}
