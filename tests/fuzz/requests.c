/*
 * Frames into a real server, scheduler and store. An input is a series of requests, each after one
 * byte of length; what follows a length of 255 is sent unframed. Every reply must be a Reply, the
 * shutdown must be clean, and so must a second life on the store that the first has left.
 *
 * The linker sends two functions here, so that no input can start a process, and none can reach a
 * handler but `echo` and `sleep`. Commands are accepted, and stay queued.
 */
#include <arpa/inet.h>
#include <assert.h>
#include <err.h>
#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "log/log.h"
#include "proto/bytes.h"
#include "rpc/server.h"
#include "tests/fuzz/target.h"

enum {
	UNFRAMED = 255,
	LONGEST_INPUT = 4096, /* so that the socket takes it all before a reply is read */
	BARRIER_TAG = 0x7e,
};

#define HELLO "\x08\x01"
#define LIST_AS_BARRIER "\x08\x7e\x2a\x02\x3a\x00"
#define SHUTDOWN_BY_INTERRUPT "\x08\x01\x2a\x04\x72\x02\x08\x04"
#define SEND(connection, literal) send_frame(connection, literal, sizeof(literal) - 1)

int refuse_spawn(void) __asm__("__wrap_posix_spawn");
__typeof__(registry_find) find_harmless __asm__("__wrap_registry_find");
__typeof__(registry_find) find_any __asm__("__real_registry_find");

int refuse_spawn(void)
{
	return EAGAIN;
}

const struct handler *find_harmless(const struct registry *registry, const void *name, size_t size)
{
	const bool harmless = bytes_equal(bytes_of(name, size), bytes_of_text("echo")) ||
			      bytes_equal(bytes_of(name, size), bytes_of_text("sleep"));

	return harmless ? find_any(registry, name, size) : NULL;
}

struct life {
	const char *directory;
	ProtobufCBinaryData input;
	int client;
	int warden; /* a second connection, which the input cannot spoil */
	struct vix_context *context;
	struct server *server;
};

/* ---- The client. The server may close a connection at any time. ---- */

static void send_frame(int connection, const void *body, size_t size)
{
	const uint32_t prefix = htonl((uint32_t)size);
	struct iovec parts[] = {{(void *)&prefix, sizeof(prefix)}, {(void *)body, size}};

	sendmsg(connection, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
}

static uint8_t *receive_frame(int connection, size_t *size)
{
	uint32_t prefix;

	if (recv(connection, &prefix, sizeof(prefix), MSG_WAITALL) != sizeof(prefix))
		return NULL;
	*size = ntohl(prefix);

	CLEANUP(free_scoped) uint8_t *body = malloc(*size);

	return recv(connection, body, *size, MSG_WAITALL) == (ssize_t)*size ? TAKE(body) : NULL;
}

static void read_replies(int connection, bool to_barrier)
{
	uint8_t *body;
	size_t size;

	for (bool done = false; !done && (body = receive_frame(connection, &size)); free(body)) {
		Vix__Reply *reply = vix__reply__unpack(NULL, size, body);

		assert(reply && (reply->tag || (reply->detail && reply->detail->error)));
		done = to_barrier && reply->tag == BARRIER_TAG;
		vix__reply__free_unpacked(reply, NULL);
	}
}

static void *play_client(void *data)
{
	const struct life *life = data;
	const uint8_t *next = life->input.data;
	const uint8_t *const end = next + life->input.len;
	size_t size;

	SEND(life->client, HELLO);
	free(receive_frame(life->client, &size));
	for (; next < end && *next < MIN(UNFRAMED, end - next); next += 1 + *next) {
		/* An empty request would only end the connection, so it stands for a pause. */
		if (*next > 0) {
			send_frame(life->client, next + 1, *next);
			continue;
		}
		SEND(life->client, LIST_AS_BARRIER);
		read_replies(life->client, true);
	}
	SEND(life->client, LIST_AS_BARRIER);
	if (next < end)
		send(life->client, next + 1, (size_t)(end - next - 1), MSG_NOSIGNAL);
	read_replies(life->client, true);
	SEND(life->warden, HELLO);
	SEND(life->warden, SHUTDOWN_BY_INTERRUPT);
	read_replies(life->client, false);
	return NULL;
}

/* ---- The daemon ---- */

static bool reload_nothing(void *data UNUSED, const char **keys UNUSED, struct problem *problem)
{
	return problem_set(problem, "there is no configuration");
}

static void ignore_change(void *data UNUSED)
{
}

static void stop_loop(void *data)
{
	vix_context_stop(((struct life *)data)->context);
}

static void close_server(void *data, bool clean)
{
	assert(clean);
	server_close(((struct life *)data)->server, true, stop_loop, data);
}

static int listen_and_connect(struct life *life)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	const int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", life->directory);
	life->client = socket(AF_UNIX, SOCK_STREAM, 0);
	life->warden = socket(AF_UNIX, SOCK_STREAM, 0);
	if (listener < 0 || life->client < 0 || life->warden < 0 ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, 2) < 0 ||
	    connect(life->client, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    connect(life->warden, (struct sockaddr *)&address, sizeof(address)) < 0)
		abort();
	unlink(address.sun_path);
	return listener;
}

static struct jobs *open_jobs(struct life *life, const struct registry *registry)
{
	static const struct job_settings settings = {
		.slots = 2,
		.drain = VIX__POLICY__POLICY_DRAIN,
		.drain_timeout = FOREVER,
		.drain_then = VIX__POLICY__POLICY_DETACH,
		.kill_grace = MINUTE,
		.max_queued = 20,
		.max_log = 1 << 20,
		.retention = {.history = 3, .keep_for = FOREVER, .max_log_total = 1 << 20},
	};
	const struct jobs_setup setup = {
		.context = life->context,
		.registry = registry,
		.state_directory = life->directory,
		.socket_path = "/nonexistent",
		.settings = &settings,
		.events = {ignore_change, close_server, reload_nothing, life},
	};
	struct problem problem;
	struct jobs *jobs = jobs_new(&setup, &problem);

	if (jobs)
		life->server = server_new(life->context, jobs, listen_and_connect(life), NO_GROUP,
					  &problem);
	if (!life->server)
		errx(EXIT_FAILURE, "%s", problem.text);
	return jobs;
}

static void close_sockets_from(int first)
{
	struct stat status;

	for (int descriptor = first; descriptor < first + 32; descriptor++)
		if (fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode))
			close(descriptor);
}

static void live(const char *directory, ProtobufCBinaryData input)
{
	struct life life = {.directory = directory, .input = input};
	struct problem problem;
	struct registry *registry = registry_new(&problem);
	const int first_free = dup(STDERR_FILENO);
	pthread_t client;

	close(first_free);
	if (!registry ||
	    vix_context_create(&(struct vix_context_options){.threads = 1}, &life.context))
		abort();

	struct jobs *jobs = open_jobs(&life, registry);

	if (pthread_create(&client, NULL, play_client, &life))
		abort();
	vix_context_run(life.context);
	shutdown(life.client, SHUT_RD);
	pthread_join(client, NULL);
	server_free(life.server);
	jobs_free(jobs);
	vix_context_destroy(life.context);
	registry_free(registry);
	/* Ours, and those that asked for the shutdown, which the server leaves to the exit. */
	close_sockets_from(first_free);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *place UNUSED)
{
	return remove(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char directory[] = "/dev/shm/vixd-fuzz-XXXXXX"; /* where a sync costs nothing */

	if (!mkdtemp(directory))
		err(EXIT_FAILURE, "%s", directory);
	log_set_level(LOG_LEVEL_ERROR);
	live(directory, bytes_of(data, MIN(size, LONGEST_INPUT)));
	live(directory, bytes_of(data, 0));
	nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	return 0;
}
