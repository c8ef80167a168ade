#include "tests/system/limits/support.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "tests/system/harness/internal.h"

enum {
	LONGEST_TAG = 10,
	MOST_DESCRIPTORS = 64,
};

ProtobufCBinaryData repeated(char byte, size_t size)
{
	return bytes_of(memset(allocate(size), byte, size), size);
}

ProtobufCBinaryData noise(uint64_t seed, size_t size)
{
	uint8_t *data = allocate(size);

	for (size_t i = 0; i < size; i++)
		data[i] = (uint8_t)test_random(&seed, 256);
	return bytes_of(data, size);
}

uint64_t *copies_of(uint64_t id, size_t count)
{
	uint64_t *ids = allocate(count * sizeof(*ids));

	while (count-- > 0)
		ids[count] = id;
	return ids;
}

Vix__Job *call_of(const char *handler, ProtobufCBinaryData payload)
{
	Vix__Job *job = allocate(sizeof(*job));

	vix__job__init(job);
	job->handler = bytes_of_text(handler);
	job->payload = payload;
	job->options = allocate(sizeof(*job->options));
	vix__options__init(job->options);
	return job;
}

Vix__Job *command_of(const char *line)
{
	const ProtobufCBinaryData words[] = {bytes_of_text("/bin/sh"), bytes_of_text("-c"),
					     bytes_of_text(line)};
	char *environment = text("PATH=%s\nHOME=%s", getenv("PATH"), getenv("HOME"));
	Vix__Job *job = call_of(NULL, bytes_of(NULL, 0));
	Vix__Command *command = job->command = allocate(sizeof(*command));

	vix__command__init(command);
	command->n_arguments = ARRAY_LENGTH(words);
	command->arguments = memcpy(allocate(sizeof(words)), words, sizeof(words));
	command->directory = bytes_of_text(getenv("HOME"));
	command->environment = bytes_of(environment, strlen(environment) + 1);
	*strchr(environment, '\n') = '\0';
	return job;
}

static Vix__Request *request_of(Vix__Request__KindCase kind, Vix__Job *job)
{
	Vix__Request *request = allocate(sizeof(*request));

	vix__request__init(request);
	request->tag = 1;
	request->kind_case = kind;
	request->post = job; /* the three verbs share a union */
	return request;
}

Vix__Request *post(Vix__Job *job)
{
	return request_of(VIX__REQUEST__KIND_POST, job);
}

Vix__Request *submit(Vix__Job *job)
{
	return request_of(VIX__REQUEST__KIND_SUBMIT, job);
}

Vix__Request *handle(Vix__Job *job)
{
	return request_of(VIX__REQUEST__KIND_HANDLE, job);
}

Vix__Request *control(Vix__Control *control)
{
	Vix__Request *request = request_of(VIX__REQUEST__KIND_CONTROL, NULL);

	request->control = control;
	return request;
}

ProtobufCBinaryData frames_of(const Vix__Request *request, size_t count)
{
	Vix__Request copy = *request;
	uint32_t prefix;
	uint8_t *data = allocate(
		count * (sizeof(prefix) + vix__request__get_packed_size(request) + LONGEST_TAG));
	size_t size = 0;

	for (; count > 0; count--, copy.tag++) {
		size_t length = vix__request__pack(&copy, data + size + sizeof(prefix));

		prefix = htonl((uint32_t)length);
		memcpy(data + size, &prefix, sizeof(prefix));
		size += sizeof(prefix) + length;
	}
	return bytes_of(data, size);
}

void send_many(int connection, const Vix__Request *request, size_t count)
{
	const ProtobufCBinaryData frames = frames_of(request, count);

	wire_send_bytes(connection, frames.data, frames.len);
}

void send_with_descriptors(int connection, ProtobufCBinaryData bytes, const int *descriptors,
			   size_t count)
{
	_Alignas(struct cmsghdr) char space[CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))] = {0};
	struct iovec data = {bytes.data, bytes.len};
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = space,
		.msg_controllen = CMSG_SPACE(count * sizeof(int)),
	};
	struct cmsghdr *header = (struct cmsghdr *)space;

	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	header->cmsg_len = CMSG_LEN(count * sizeof(int));
	memcpy(CMSG_DATA(header), descriptors, count * sizeof(int));
	ck_assert_int_eq(sendmsg(connection, &message, MSG_NOSIGNAL), bytes.len);
}

/* Each exchange on another connection takes turns of the loop in which this one could be read. */
static bool becomes_writable(int connection)
{
	struct pollfd watch = {.fd = connection, .events = POLLOUT};

	for (int turn = 0; turn < 20; turn++) {
		if (poll(&watch, 1, 0) == 1)
			return true;
		daemon_metrics();
	}
	return false;
}

size_t send_until_held_up(int connection, ProtobufCBinaryData bytes, size_t most)
{
	size_t sent = 0;

	while (sent < most && becomes_writable(connection)) {
		const size_t offset = sent % bytes.len;
		ssize_t count = send(connection, bytes.data + offset, bytes.len - offset,
				     MSG_NOSIGNAL | MSG_DONTWAIT);

		ck_assert_msg(count > 0, "cannot send: %s", strerror(errno));
		sent += (size_t)count;
	}
	return sent;
}

Vix__Reply *receive(int connection)
{
	Vix__Reply *reply = wire_receive(connection);

	if (!reply)
		ck_abort_msg("the daemon closed the connection");
	else if (reply->detail && reply->detail->error)
		ck_abort_msg("the daemon says: %.*s", BYTES_FORMAT(reply->detail->error->message));
	return reply;
}

Vix__Reply *ask(int connection, const Vix__Request *request)
{
	wire_send(connection, &request->base);
	return receive(connection);
}

void expect_error(const Vix__Reply *reply, Vix__ErrorCode code, const char *words)
{
	ck_assert_msg(reply && reply->detail && reply->detail->error, "no refusal with \"%s\"",
		      words);
	expect_contains(text("%.*s", BYTES_FORMAT(reply->detail->error->message)), words);
	ck_assert_int_eq(reply->detail->error->code, code);
}

void expect_refused(int connection, const Vix__Request *request, Vix__ErrorCode code,
		    const char *words)
{
	wire_send(connection, &request->base);
	expect_error(wire_receive(connection), code, words);
}

size_t daemon_memory(const char *field)
{
	const char *line = strstr(file_read(text("/proc/%d/status", daemon_id())), field);

	ck_assert_ptr_nonnull(line);
	return strtoul(strchr(line, ':') + 1, NULL, 10) * 1024;
}

int daemon_descriptor_count(void)
{
	CLEANUP(globfree) glob_t found = {0};

	ck_assert_int_eq(glob(text("/proc/%d/fd/*", daemon_id()), GLOB_NOSORT, NULL, &found), 0);
	return (int)found.gl_pathc;
}

rlim_t daemon_limit(int resource, rlim_t limit)
{
	struct rlimit old;

	ck_assert_int_eq(prlimit(daemon_id(), resource, NULL, &old), 0);
	ck_assert_int_eq(
		prlimit(daemon_id(), resource, &(struct rlimit){limit, old.rlim_max}, NULL), 0);
	return old.rlim_cur;
}

const char *if_sanitized(void)
{
	return strstr(COMPILER, "-fsanitize") ? "a sanitizer's own memory would count" : NULL;
}

void daemon_cap_memory(size_t growth)
{
	if (!if_sanitized())
		daemon_limit(RLIMIT_DATA, daemon_memory("VmData") + growth);
}

int start_capped(const char *flags, size_t mebibytes)
{
	daemon_start(flags);
	daemon_cap_memory(mebibytes * MEBIBYTE);
	return wire_open();
}
