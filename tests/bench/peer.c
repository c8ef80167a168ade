#include "tests/bench/peer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/spin.h"
#include "tests/bench/process.h"
#include "tests/bench/trial.h"

enum {
	READ_SIZE = 64 << 10,
	LINE_SIZE = 256,
};

struct buffer {
	char *bytes;
	size_t start;
	size_t end;
	size_t room;
};

struct link {
	int socket;
	struct buffer input;
	struct buffer output;
	struct spin spin;
};

static uint16_t server_port;
static bool blocking; /* as the shape says, once the worker has been started */
static _Atomic uint64_t *finished;

static struct sockaddr_in loopback(uint16_t port)
{
	return (struct sockaddr_in){.sin_family = AF_INET,
				    .sin_port = htons(port),
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

uint16_t peer_free_port(void)
{
	CLEANUP(close_scoped) int probe = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in address = loopback(0);
	socklen_t size = sizeof(address);

	if (probe < 0 || bind(probe, (struct sockaddr *)&address, size) < 0 ||
	    getsockname(probe, (struct sockaddr *)&address, &size) < 0)
		err(EXIT_FAILURE, "cannot find a free port");
	return ntohs(address.sin_port);
}

/* -1 if nothing listens. */
static int dial(void)
{
	struct sockaddr_un local = {AF_UNIX, PEER_SOCKET};
	struct sockaddr_in remote = loopback(server_port);
	CLEANUP(close_scoped)
	int handle = socket(server_port ? AF_INET : AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (handle < 0 || (server_port && setsockopt(handle, IPPROTO_TCP, TCP_NODELAY, &(int){1},
						     sizeof(int)) < 0))
		err(EXIT_FAILURE, "socket");
	if (server_port ? connect(handle, (struct sockaddr *)&remote, sizeof(remote))
			: connect(handle, (struct sockaddr *)&local, sizeof(local)))
		return -1;
	return take_descriptor(&handle);
}

pid_t peer_start(const char *const *arguments, uint16_t port)
{
	pid_t server = process_start(arguments);
	int probe;

	server_port = port;
	finished = allocate_shared(sizeof(*finished));
	while ((probe = dial()) < 0) {
		process_expect_alive(server);
		nap();
	}
	close(probe);
	return server;
}

static void end_trial(void)
{
	kill(getppid(), SIGTERM);
}

void peer_start_worker(void (*work)(struct link *link, const struct shape *shape),
		       const struct shape *shape)
{
	struct link *link = link_connect();

	blocking = shape->blocking;
	if (process_fork() != 0)
		return;
	atexit(end_trial);
	work(link, shape);
}

void peer_count_finished(uint64_t jobs)
{
	atomic_store_explicit(finished, *finished + jobs, memory_order_release);
}

void peer_settle(uint64_t jobs)
{
	while (*finished < jobs)
		nap();
	expect_count("finished jobs", *finished, jobs);
}

struct link *link_connect(void)
{
	struct link *link = allocate(1, sizeof(*link));

	link->spin.limit = SPIN_SYNC_LIMIT;
	link->socket = dial();
	if (link->socket < 0)
		err(EXIT_FAILURE, "connect");
	return link;
}

/* Returns where so many more bytes can go. */
static char *reserve(struct buffer *buffer, size_t size)
{
	if (buffer->start == buffer->end)
		buffer->start = buffer->end = 0;
	if (buffer->start > 0 && buffer->end + size > buffer->room) {
		buffer->end -= buffer->start;
		memmove(buffer->bytes, buffer->bytes + buffer->start, buffer->end);
		buffer->start = 0;
	}
	if (!buffer->bytes || buffer->end + size > buffer->room) {
		buffer->room = 2 * (buffer->end + size) + 1;
		buffer->bytes = realloc(buffer->bytes, buffer->room);
		if (!buffer->bytes)
			err(EXIT_FAILURE, "realloc");
	}
	return buffer->bytes + buffer->end;
}

void link_write(struct link *link, const void *data, size_t size)
{
	memcpy(reserve(&link->output, size), data, size);
	link->output.end += size;
}

void link_print(struct link *link, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	int size = vsnprintf(reserve(&link->output, LINE_SIZE), LINE_SIZE, format, arguments);

	va_end(arguments);
	if (size < 0 || size >= LINE_SIZE)
		errx(EXIT_FAILURE, "a request is too long");
	link->output.end += (size_t)size;
}

/* Stops early if there is something to read: a server may not read on until that is taken. */
static void flush(struct link *link)
{
	struct buffer *output = &link->output;
	struct pollfd watch = {link->socket, POLLIN | POLLOUT, 0};

	while (output->start < output->end && (watch.revents & ~POLLOUT) == 0) {
		ssize_t size = send(link->socket, output->bytes + output->start,
				    output->end - output->start, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (size > 0)
			output->start += (size_t)size;
		else if (poll(&watch, 1, -1) < 0)
			err(EXIT_FAILURE, "poll");
	}
}

static bool receive(struct link *link, int flags)
{
	ssize_t size = recv(link->socket, reserve(&link->input, READ_SIZE), READ_SIZE, flags);

	if (size > 0)
		link->input.end += (size_t)size;
	return size > 0;
}

static bool has_received(void *link)
{
	return receive(link, MSG_DONTWAIT);
}

/* It spins before it sleeps, as libvixclient and the threads of vixd do. */
static void fill(struct link *link)
{
	flush(link);
	if ((blocking || !spin_until(&link->spin, has_received, link)) && !receive(link, 0))
		errx(EXIT_FAILURE, "the server hung up");
}

const char *link_read(struct link *link, size_t size)
{
	struct buffer *input = &link->input;

	while (input->end - input->start < size)
		fill(link);
	input->start += size;
	return input->bytes + input->start - size;
}

const char *link_read_line(struct link *link)
{
	struct buffer *input = &link->input;

	for (;; fill(link)) {
		if (!link_has_input(link))
			continue;

		char *line = input->bytes + input->start;
		char *end = memchr(line, '\n', input->end - input->start);

		if (end) {
			end[end > line ? -1 : 0] = '\0';
			return link_read(link, (size_t)(end + 1 - line));
		}
	}
}

bool link_has_input(const struct link *link)
{
	return link->input.start < link->input.end;
}
