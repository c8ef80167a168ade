/*
 * Frames into a real server, scheduler and database, within the stand-ins of rig/. An input is a
 * series of requests, each after one byte of length, and of steps, which are the bytes below. Every
 * reply must be a Reply, every shutdown must be clean, and every start must accept the store.
 *
 * Each input meets a new scheduler, an empty store and the same time, and the input alone moves the
 * loop and the clocks. So a finding needs no earlier input to be repeated.
 */
#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "async/context.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "log/log.h"
#include "proto/arena.h"
#include "rpc/server.h"
#include "tests/fuzz/rig/rig.h"
#include "tests/fuzz/target.h"

/* Requests are gathered, and sent together at the next step. */
enum step {
	STEP_SETTLE = 0,      /* the daemon does all that it can */
	STEP_TURN = 251,      /* it takes one turn of its loop */
	STEP_RECONNECT = 252, /* the input's next frame is the Hello */
	STEP_SKIP = 253,      /* time passes until the next timer */
	STEP_RESTART = 254,   /* with commands detached */
	STEP_UNFRAMED = 255,  /* the rest of the input is sent as it is */
};

enum {
	LONGEST_INPUT = 4096, /* so that the socket takes it all at once */
	PREFIX_SIZE = sizeof(uint32_t),
	MOST_TURNS = 100,     /* of one settling, since a job may be retried without end */
	MOST_CONNECTIONS = 3, /* or inputs drift towards many restarts, which are slow */
	TURNS_TO_READ = 2,    /* one accepts, and the next reads */
	MOST_SKIPS = 10,      /* of one shutdown */
};

/* Version 1, and a client id, which resending needs. */
static const char hello[] = "\x08\x01\x49"
			    "12345678";

static struct vix_context *context;
static struct registry *registry;

struct life {
	const char *directory;
	struct jobs *jobs;
	struct server *server;
	struct sockaddr_un address;
	socklen_t address_size;
	int listener;
	bool over;

	int client;
	int connection_count;
	int turns_owed; /* until the daemon has seen what the client did */
	uint8_t *unsent;
	size_t unsent_size;
};

/* ---- The client. The server may close its connection at any time. ---- */

static void gather(struct life *life, const void *data, size_t size)
{
	memcpy(life->unsent + life->unsent_size, data, size);
	life->unsent_size += size;
}

static void gather_frame(struct life *life, const void *body, size_t size)
{
	gather(life, &(uint32_t){htonl((uint32_t)size)}, PREFIX_SIZE);
	gather(life, body, size);
}

static void send_gathered(struct life *life)
{
	if (life->unsent_size == 0)
		return;
	send(life->client, life->unsent, life->unsent_size, MSG_NOSIGNAL);
	life->turns_owed = TURNS_TO_READ;
	life->unsent_size = 0;
}

static void check_reply(const uint8_t *body, size_t size)
{
	SCRATCH(arena);
	const Vix__Reply *reply = vix__reply__unpack(&arena.allocator, size, body);

	assert(reply && (reply->tag || (reply->detail && reply->detail->error)));
}

/* The first frame is the Hello. The last may be cut short, since the socket was full. */
static void check_replies(const uint8_t *received, size_t size)
{
	uint32_t length;

	for (size_t offset = 0; offset + PREFIX_SIZE <= size; offset += PREFIX_SIZE + length) {
		memcpy(&length, received + offset, PREFIX_SIZE);
		length = ntohl(length);
		if (offset > 0 && length <= size - offset - PREFIX_SIZE)
			check_reply(received + offset + PREFIX_SIZE, length);
	}
}

/* Returns whether the server had closed its end. */
static bool disconnect(const struct life *life)
{
	static uint8_t received[1 << 20];
	size_t size = 0;
	ssize_t count;

	while ((count = recv(life->client, received + size, sizeof(received) - size, 0)) > 0)
		size += (size_t)count;

	const bool closed = count == 0 || errno != EAGAIN;

	check_replies(received, size);
	close(life->client);
	return closed;
}

/* It fails once the daemon has shut down. */
static void connect_client(struct life *life)
{
	life->client = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	assert(life->client >= 0);
	life->connection_count++;
	life->turns_owed = TURNS_TO_READ;
	if (!life->over &&
	    connect(life->client, (struct sockaddr *)&life->address, life->address_size) < 0)
		assert(errno == ECONNREFUSED);
}

/* ---- The daemon ---- */

static const struct job_settings settings = {
	.slots = 2,
	.queues = (struct queue_settings[]){{
		.name = "hooked",
		.slots = 1,
		.interval = -1,
		.hooks = {[HOOK_FAILURE] = (char *[]){"false", "/", NULL},
			  [HOOK_FINISH] = (char *[]){"true", "/", NULL}},
	}},
	.queue_count = 1,
	.memory = 1 << 30,
	.resources =
		(struct resource_settings[]){
			{.name = "gpu", .items = (char *[]){"0", "1", NULL}, .variable = "GPU"},
			{.name = "seat", .amount = 3},
		},
	.resource_count = 2,
	.drain = VIX__POLICY__POLICY_DRAIN,
	.drain_timeout = FOREVER,
	.drain_then = VIX__POLICY__POLICY_DETACH,
	.kill_grace = MINUTE,
	.max_queued = 20,
	.max_log = 1 << 20,
	.retention = {.history = 3, .keep_for = 10 * DAY, .max_log_total = 1 << 20},
};

static bool reload(void *life, const char **keys UNUSED, struct problem *problem)
{
	return jobs_reload(((struct life *)life)->jobs, &settings, problem);
}

static void ignore_change(void *life UNUSED)
{
}

static void note_end(void *life)
{
	((struct life *)life)->over = true;
}

static void close_server(void *life, bool clean)
{
	assert(clean);
	server_close(((struct life *)life)->server, true, note_end, life);
}

/* The pool's thread finishes before the next turn. Returns whether that turn has work. */
static bool take_turn(struct life *life)
{
	if (life->over)
		return false;
	vix_context_set_spin(context, 0);
	loop_turn(context, 0);
	vix_pool_wait_idle(vix_context_pool(context), FOREVER);
	life->turns_owed = MAX(life->turns_owed - 1, 0);
	return time_ring(context) || life->turns_owed > 0 || loop_has_work(&context->loop);
}

static void settle(struct life *life)
{
	for (int count = 0; take_turn(life) && count < MOST_TURNS; count++)
		continue;
}

/* Without a name, it is given an abstract one. */
static void open_listener(struct life *life)
{
	struct sockaddr *address = (struct sockaddr *)&life->address;

	life->address.sun_family = AF_UNIX;
	life->address_size = sizeof(life->address);
	life->listener = socket(AF_UNIX, SOCK_STREAM, 0);
	if (bind(life->listener, address, sizeof(sa_family_t)) < 0 ||
	    listen(life->listener, 8) < 0 ||
	    getsockname(life->listener, address, &life->address_size) < 0)
		abort();
}

static void begin_life(struct life *life)
{
	const struct jobs_setup setup = {
		.context = context,
		.registry = registry,
		.state_directory = life->directory,
		.socket_path = "/nonexistent",
		.settings = &settings,
		.events = {ignore_change, close_server, reload, life},
	};
	struct problem problem;

	life->over = false;
	open_listener(life);
	if (!(life->jobs = jobs_new(&setup, &problem)) ||
	    !(life->server = server_new(context, life->jobs, life->listener, NO_GROUP, &problem))) {
		log_error("%s", problem.text);
		abort();
	}
	connect_client(life);
	gather_frame(life, hello, sizeof(hello) - 1);
}

/* The server leaves it to the exit to close a connection that has asked for the shutdown. */
static void close_sockets_from(int first)
{
	struct stat status;

	for (int descriptor = first; descriptor < first + 16; descriptor++)
		if (fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode))
			close(descriptor);
}

static void end_life(struct life *life, Vix__Policy policy)
{
	if (!life->over)
		jobs_shut_down(life->jobs, policy);
	for (int count = 0; settle(life), !life->over; count++) {
		assert(count < MOST_SKIPS);
		time_skip(context);
	}
	server_free(life->server);
	jobs_free(life->jobs);
	if (!disconnect(life))
		close_sockets_from(life->listener);
	while (loop_has_work(&context->loop))
		loop_turn(context, 0);
}

/* ---- The input ---- */

static void take_step(struct life *life, enum step step)
{
	const bool may_connect = life->connection_count < MOST_CONNECTIONS;

	send_gathered(life);
	if (step == STEP_TURN) {
		take_turn(life);
		return;
	}
	settle(life);
	if (step == STEP_SKIP) {
		time_skip(context);
		time_ring(context);
		settle(life);
	} else if (step == STEP_RECONNECT && may_connect) {
		disconnect(life);
		connect_client(life);
	} else if (step == STEP_RESTART && may_connect) {
		end_life(life, VIX__POLICY__POLICY_DETACH);
		begin_life(life);
	}
}

/* A length that passes the end of the input counts as STEP_UNFRAMED. */
static void play(struct life *life, const uint8_t *next, const uint8_t *end)
{
	while (next < end) {
		const uint8_t code = *next++;

		if (code == STEP_SETTLE || (code >= STEP_TURN && code < STEP_UNFRAMED)) {
			take_step(life, code);
		} else if (code != STEP_UNFRAMED && code <= end - next) {
			gather_frame(life, next, code);
			next += code;
		} else {
			gather(life, next, (size_t)(end - next));
			break;
		}
	}
	take_step(life, STEP_SETTLE);
}

/* These two hold nothing of one life for the next. */
static void prepare_once(void)
{
	struct problem problem;

	if (context)
		return;
	log_set_level(LOG_LEVEL_ERROR);
	registry = registry_new(&problem);
	if (!registry || vix_context_create(&(struct vix_context_options){.threads = 1}, &context))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t unsent[PREFIX_SIZE * LONGEST_INPUT];

	prepare_once();

	struct life life = {.directory = storage_reset(), .unsent = unsent};

	time_freeze();
	begin_life(&life);
	play(&life, data, data + MIN(size, LONGEST_INPUT));
	end_life(&life, VIX__POLICY__POLICY_INTERRUPT);
	time_thaw();
	return 0;
}
