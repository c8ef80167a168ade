/* A client's life, and the one place where it waits. */
#include "client/lib/client.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "client/lib/fork.h"
#include "client/lib/sending.h"
#include "client/lib/session.h"
#include "client/lib/timeouts.h"
#include "proto/address.h"

#define DEFAULT_PATIENCE (30 * SECOND)

enum {
	/* Small enough that the daemon works on one batch while the caller makes the next. */
	BATCH_SIZE = 8 << 10,

	/* Past these a new request waits. */
	MAX_BACKLOG_SIZE = 1 << 20,
	MAX_UNSENT_PARCELS = 16,
	MAX_UNACKNOWLEDGED_JOBS = 16384,
	MAX_UNACKNOWLEDGED_SIZE = 32 << 20,

	/* Past this it first takes in the replies that have come. */
	MAX_REQUESTS_BETWEEN_READS = 4096,

	/* A program that makes a request or two is better off leaving the core to the daemon. */
	WAITS_BEFORE_SPINNING = 8,

	REPLY_BUDGET = 10 * MAX_FRAME_SIZE,
};

static bool choose_socket(struct vixc_client *client, const struct vixc_config *config)
{
	const char *path = config->socket;

	if (!path && config->system) {
		client->socket_kind = SOCKET_OF_SYSTEM;
		path = SYSTEM_SOCKET;
	}
	if (!path && !(path = address_from_environment())) {
		client->socket_kind = SOCKET_OF_USER;
		return true;
	}
	client->path = strdup(path);
	return client->path;
}

struct vixc_client *vixc_open(const struct vixc_config *config)
{
	static const struct vixc_config defaults;
	struct vixc_client *client = calloc(1, sizeof(*client));

	if (!config)
		config = &defaults;
	if (!client)
		return NULL;
	if (!(client->is_ours = fork_flag_create()) || !choose_socket(client, config)) {
		fork_flag_destroy(client->is_ours);
		free(client);
		return NULL;
	}
	client->patience = config->patience > 0 ? config->patience : DEFAULT_PATIENCE;
	client->waits_for_daemon = config->wait_for_daemon;
	client->watch = (struct watch){.set = -1, .timer = -1};
	client->out_of_memory = (struct vixc_future){
		.reply = {.error = {VIXC_ERROR_NO_MEMORY, "out of memory", 0}, .payload = {"", 0}},
		.client = client,
		.stage = STAGE_ENDED,
	};
	client->spin = (struct spin){.limit = SPIN_SYNC_LIMIT, .skips = WAITS_BEFORE_SPINNING};
	wire_init(&client->wire);
	TAILQ_INIT(&client->held);
	TAILQ_INIT(&client->sent);
	TAILQ_INIT(&client->deferred);
	TAILQ_INIT(&client->due);
	arena_init(&client->incoming, REPLY_BUDGET);
	arena_init(&client->outgoing, SIZE_MAX);
	return client;
}

void vixc_close(struct vixc_client *client)
{
	if (!client)
		return;
	fork_check(client);
	client->closed = true;
	fork_flag_destroy(client->is_ours);
	session_close(client);
	watch_close(&client->watch);
	arena_release(&client->incoming);
	arena_release(&client->outgoing);
	free(client->path);
	futures_wind_up(client);
}

void vixc_set_wait_for_daemon(struct vixc_client *client, bool wait_for_daemon)
{
	client->waits_for_daemon = wait_for_daemon;
}

void vixc_flush(struct vixc_client *client)
{
	fork_check(client);
	wire_flush(&client->wire);
	watch_update(client);
}

size_t vixc_pending(const struct vixc_client *client)
{
	return client->pending_count;
}

bool vixc_busy(const struct vixc_client *client)
{
	return frame_output_pending(&client->wire.output) + client->held_size >= MAX_BACKLOG_SIZE ||
	       client->wire.parcel_count >= MAX_UNSENT_PARCELS ||
	       client->durable_count >= MAX_UNACKNOWLEDGED_JOBS ||
	       client->durable_size >= MAX_UNACKNOWLEDGED_SIZE;
}

static bool has_received(void *client)
{
	return session_receive(client);
}

/* It reads even while it cannot write, since a daemon whose replies pile up stops reading. */
static void sleep_for_daemon(struct vixc_client *client, int64_t timeout)
{
	bool has_output = frame_output_pending(&client->wire.output) > 0;
	struct pollfd socket = {client->wire.descriptor, POLLIN | (has_output ? POLLOUT : 0), 0};

	if (!has_output && wire_is_open(&client->wire) &&
	    spin_until(&client->spin, has_received, client))
		return;
	if (client_alarm(client))
		timeout = MIN(timeout, MAX(client_alarm(client) - clock_monotonic(), 0));

	struct timespec limit = clock_timespec(timeout);

	ppoll(&socket, 1, timeout == FOREVER ? NULL : &limit, NULL);
	session_receive(client);
}

static void take_turn(struct vixc_client *client, int64_t timeout)
{
	client->made_since_read = 0;
	if (timeout > 0 && TAILQ_EMPTY(&client->due))
		sleep_for_daemon(client, timeout);
	else
		session_receive(client);
	session_tick(client);
	if (client->timeouts_due_at && clock_monotonic() >= client->timeouts_due_at)
		timeouts_check(client, clock_monotonic());
	futures_run_callbacks(client);
	vixc_flush(client);
}

void vixc_process(struct vixc_client *client, int64_t timeout)
{
	if (client->in_callback)
		return;
	fork_check(client);
	wire_flush(&client->wire);
	take_turn(client, client->pending_count > 0 ? timeout : 0);
}

/* A negative timeout is as good as zero. The clock is read only if there is a limit. */
static int64_t deadline_after(int64_t timeout)
{
	return timeout == FOREVER ? FOREVER : clock_add(clock_monotonic(), MAX(timeout, 0));
}

static int64_t time_until(int64_t deadline)
{
	return deadline == FOREVER ? FOREVER : MAX(deadline - clock_monotonic(), 0);
}

bool vixc_ready(struct vixc_future *future, int64_t timeout)
{
	if (future->stage == STAGE_ENDED || future->client->in_callback)
		return future->stage == STAGE_ENDED;

	int64_t deadline = deadline_after(timeout);

	do
		vixc_process(future->client, timeout);
	while (future->stage != STAGE_ENDED && (timeout = time_until(deadline)) > 0);
	return future->stage == STAGE_ENDED;
}

struct vixc_reply *vixc_await(struct vixc_future *future, int64_t timeout)
{
	if (vixc_ready(future, timeout))
		return &future->reply;

	struct unit_text waited = duration_format(MAX(timeout, 0));

	if (future->stage == STAGE_SENT && future->traits & TRAIT_CHANGES && !future->reply.id)
		future_fail(future, VIXC_ERROR_OUTCOME_UNKNOWN,
			    "vixd did not answer within %s, so the outcome is unknown",
			    waited.text);
	else
		future_fail(future, VIXC_ERROR_TIMED_OUT, "the wait timed out after %s",
			    waited.text);
	return &future->reply;
}

/* False at the limit, or if the daemon took nothing for as long as the client's patience. */
static bool wait_for_room(struct vixc_client *client, int64_t limit)
{
	int64_t deadline = MIN(deadline_after(client->patience), limit);

	for (vixc_flush(client); vixc_busy(client);) {
		uint64_t sent = frame_output_sent(&client->wire.output);

		take_turn(client, time_until(deadline));
		if (frame_output_sent(&client->wire.output) != sent)
			deadline = MIN(deadline_after(client->patience), limit);
		else if (vixc_busy(client) && time_until(deadline) == 0)
			return false;
	}
	return true;
}

struct vixc_future *client_begin_timed(struct vixc_client *client, unsigned traits, int64_t timeout)
{
	const int64_t limit = deadline_after(timeout);

	fork_check(client);
	if (++client->made_since_read > MAX_REQUESTS_BETWEEN_READS)
		vixc_process(client, 0);

	bool has_room = !vixc_busy(client) || client->in_callback || wait_for_room(client, limit);
	struct vixc_future *future = future_create(client, traits);

	if (future->stage != STAGE_NEW)
		return future;
	if (client->closed)
		future_fail(future, VIXC_ERROR_DISCONNECTED, "the client was closed");
	else if (!has_room && time_until(limit) == 0)
		timeout_expire(future);
	else if (!has_room)
		future_fail(future, VIXC_ERROR_QUEUE_FULL,
			    "vixd has taken no request for %s, so this one was not sent; try later",
			    duration_format(client->patience).text);
	else if (limit != FOREVER)
		timeout_start_wait(future, time_until(limit));
	return future;
}

struct vixc_future *client_begin(struct vixc_client *client, unsigned traits)
{
	return client_begin_timed(client, traits, FOREVER);
}

struct vixc_future *client_probe(struct vixc_client *client)
{
	struct vixc_future *future = future_create(client, WANTS_METRICS);
	Vix__Request request = VIX__REQUEST__INIT;
	Vix__Control control = VIX__CONTROL__INIT;
	Vix__Empty empty = VIX__EMPTY__INIT;

	control.kind_case = VIX__CONTROL__KIND_METRICS;
	control.metrics = &empty;
	request.kind_case = VIX__REQUEST__KIND_CONTROL;
	request.control = &control;
	if (future->stage != STAGE_NEW)
		return future;
	timeout_start_wait(future, client->patience);
	sending_begin(future, &request);
	return future;
}

/* The daemon left while the client was idle, and has seen nothing of this request. */
static bool met_stale_connection(const struct vixc_future *future)
{
	const struct vixc_client *client = future->client;

	return client->wire.write_error && client->greeted && !client->in_callback &&
	       future->stage == STAGE_SENT &&
	       future->offset == frame_output_sent(&client->wire.output);
}

struct vixc_future *client_send(struct vixc_future *future, Vix__Request *request)
{
	struct vixc_client *client = future->client;
	bool is_alone = client->pending_count == 1;

	timeout_start_work(future, request);
	session_start(future, request);
	if (is_alone || client->wire.unflushed >= BATCH_SIZE || client->wire.parcel_count > 0)
		wire_flush(&client->wire);
	if (is_alone && met_stale_connection(future)) {
		session_start_over(future, request);
		wire_flush(&client->wire);
	}
	watch_update(client);
	return future;
}
