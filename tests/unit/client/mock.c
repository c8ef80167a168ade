#include "tests/unit/client/mock.h"

#include <endian.h>
#include <ftw.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "proto/address.h"
#include "proto/arena.h"
#include "proto/frame.h"

struct vixc_client *client;
char mock_path[100];
int mock_descriptors[STANDARD_DESCRIPTORS];
const struct vixc_job echo = {.handler = "echo", .payload = {"hello", 5}};

static char directory[] = "/tmp/vixd-client-XXXXXX";
static int listener = -1, connection = -1;
static struct arena arena;
static struct vixc_reply *replies[64];
static size_t reply_count;
static pthread_t echoer;
static bool is_echoing;

void client_reopen(struct vixc_config config)
{
	vixc_close(client);
	client = vixc_open(&config);
	ck_assert_ptr_nonnull(client);
}

const struct vixc_reply *expect(enum vixc_code code, struct vixc_future *future)
{
	struct vixc_reply *reply = vixc_await(future, 30 * SECOND);

	ck_assert_uint_lt(reply_count, ARRAY_LENGTH(replies));
	replies[reply_count++] = reply;
	ck_assert_msg(reply->error.code == code, "code %d, not %d: %s", reply->error.code, code,
		      reply->error.message);
	return reply;
}

void expect_words(enum vixc_code code, const char *words, struct vixc_future *future)
{
	const char *message = expect(code, future)->error.message;

	ck_assert_msg(strstr(message, words), "'%s' is not in '%s'", words, message);
}

void mock_drive_until_ready(struct vixc_future *future)
{
	while (!vixc_ready(future, 0))
		poll(&(struct pollfd){vixc_descriptor(client), POLLIN, 0}, 1, -1);
}

void mock_listen(const char *path)
{
	struct problem problem;

	close_scoped(&listener);
	unlink(path);
	listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	ck_assert(address_bind(listener, path, &problem) && listen(listener, 0) == 0);
}

void mock_stop_listening(void)
{
	close_scoped(&listener);
}

void test_setup(void)
{
	ck_assert(mkdtemp(directory) && chdir(directory) == 0);
	snprintf(mock_path, sizeof(mock_path), "%s/socket", directory);
	setenv("HOME", directory, 1);
	setenv("VIX_SOCKET", mock_path, 1);
	unsetenv("VIX_JOB_ID");
	arena_init(&arena, SIZE_MAX);
	mock_listen(mock_path);
	client_reopen((struct vixc_config){0});
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *place UNUSED)
{
	return remove(path);
}

/* The replies outlive their client, as they may. */
void test_teardown(void)
{
	vixc_close(TAKE(client));
	while (reply_count > 0)
		vixc_reply_free(replies[--reply_count]);
	shutdown(listener, SHUT_RD); /* for an echoer that has had no connection */
	if (is_echoing)
		pthread_join(echoer, NULL);
	arena_release(&arena);
	ck_assert(nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static void await_readable(int descriptor)
{
	struct pollfd both[] = {{descriptor, POLLIN, 0}, {vixc_descriptor(client), POLLIN, 0}};

	while (poll(both, 2, -1) > 0 && !both[0].revents)
		vixc_process(client, 0);
}

static void receive_exactly(void *data, size_t size)
{
	char control[CMSG_SPACE(sizeof(mock_descriptors))] __attribute__((aligned));

	for (struct iovec rest = {data, size}; rest.iov_len > 0;) {
		struct msghdr message = {NULL, 0, &rest, 1, control, sizeof(control), 0};

		await_readable(connection);

		ssize_t received = recvmsg(connection, &message, 0);

		ck_assert_msg(received > 0, "the client hung up");
		if (CMSG_FIRSTHDR(&message))
			memcpy(mock_descriptors, CMSG_DATA(CMSG_FIRSTHDR(&message)),
			       sizeof(mock_descriptors));
		rest = (struct iovec){(char *)rest.iov_base + received, rest.iov_len - received};
	}
}

static const void *receive(const ProtobufCMessageDescriptor *type)
{
	uint32_t prefix;

	memset(mock_descriptors, -1, sizeof(mock_descriptors));
	receive_exactly(&prefix, sizeof(prefix));

	size_t size = be32toh(prefix);
	uint8_t *data = arena_allocate(&arena, size);

	receive_exactly(data, size);

	const void *message = protobuf_c_message_unpack(type, &arena.allocator, size, data);

	ck_assert_ptr_nonnull(message);
	return message;
}

const Vix__Hello *mock_accept(void)
{
	mock_hang_up();
	await_readable(listener);
	connection = accept(listener, NULL, NULL);
	return receive(&vix__hello__descriptor);
}

void mock_send_hello(uint32_t user, uint64_t store)
{
	mock_send(
		HELLO(PROTOCOL_VERSION, bytes_of_text("mock"), .user_id = user, .store_id = store));
}

void mock_accept_as_old_daemon(void)
{
	ck_assert_uint_eq(mock_accept()->version, PROTOCOL_VERSION);
	mock_send(HELLO(FIRST_PROTOCOL_VERSION, .error = ERROR(VERSION, "another version")));

	const Vix__Hello *hello = mock_accept();

	ck_assert_uint_eq(hello->version, FIRST_PROTOCOL_VERSION);
	ck_assert_uint_eq(hello->highest_version, PROTOCOL_VERSION);
	vixc_flush(client);
	ck_assert(mock_is_quiet());
	mock_send(HELLO(FIRST_PROTOCOL_VERSION, .user_id = geteuid(), .store_id = MOCK_STORE));
}

const Vix__Request *mock_receive(void)
{
	if (connection < 0) {
		mock_accept();
		mock_send_hello(geteuid(), MOCK_STORE);
	}
	return receive(&vix__request__descriptor);
}

bool mock_is_quiet(void)
{
	return poll(&(struct pollfd){connection < 0 ? listener : connection, POLLIN, 0}, 1, 0) == 0;
}

void mock_send_bytes(const void *data, size_t size)
{
	ck_assert(send(connection, data, size, MSG_NOSIGNAL) == (ssize_t)size);
}

void mock_send(const void *message)
{
	CLEANUP(frame_output_release) struct frame_output output = {0};

	ck_assert(frame_output_append(&output, message));
	mock_send_bytes(frame_output_data(&output), frame_output_pending(&output));
}

void mock_reply(const Vix__Request *request, Vix__Reply *reply)
{
	reply->tag = request->tag;
	mock_send(reply);
}

void mock_hang_up(void)
{
	close_scoped(&connection);
}

int mock_set_aside(void)
{
	return take_descriptor(&connection);
}

void mock_take_up(int aside)
{
	mock_hang_up();
	connection = aside;
}

static void echo_frame(const struct frame *frame, struct frame_output *output)
{
	const Vix__Request *request =
		vix__request__unpack(&arena.allocator, frame->size, frame->data);

	if (frame->offset == 0)
		frame_output_append(output, &HELLO(PROTOCOL_VERSION, .user_id = geteuid())->base);
	else
		frame_output_append(output, &REPLY(request->tag, frame->offset, STATE(COMPLETED),
						   request->submit->payload)
						     ->base);
	arena_reset(&arena);
}

static void *run_echoer(void *unused UNUSED)
{
	CLEANUP(close_scoped) int peer = accept(listener, NULL, NULL);
	CLEANUP(frame_input_release) struct frame_input input = {0};
	CLEANUP(frame_output_release) struct frame_output output = {0};
	struct frame frame;

	for (;;) {
		size_t room;
		void *space = frame_input_space(&input, &room);
		ssize_t size = recv(peer, space, room, 0);

		if (size <= 0)
			return NULL;
		frame_input_commit(&input, (size_t)size);
		while (frame_input_next(&input, &frame) == FRAME_READY)
			echo_frame(&frame, &output);
		if (frame_output_pending(&output) > 0)
			send(peer, frame_output_data(&output), frame_output_pending(&output),
			     MSG_NOSIGNAL);
		frame_output_consume(&output, frame_output_pending(&output));
	}
}

void mock_start_echoing(void)
{
	is_echoing = pthread_create(&echoer, NULL, run_echoer, NULL) == 0;
	ck_assert(is_echoing);
}
