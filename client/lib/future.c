#include "client/lib/future.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "client/lib/client.h"
#include "client/lib/fork.h"
#include "client/lib/transcript.h"

/* A spare keeps its empty arena. */
static struct vixc_future *allocate(struct vixc_client *client)
{
	struct vixc_future *future = spares_pop(&client->spares, sizeof(*future));

	if (future)
		return future;
	future = malloc(sizeof(*future));
	if (future)
		arena_init(&future->arena, SIZE_MAX);
	return future;
}

struct vixc_future *future_create(struct vixc_client *client, unsigned traits)
{
	struct vixc_future *future = allocate(client);

	client->live_count++;
	if (!future)
		return &client->out_of_memory;
	memset(future, 0, offsetof(struct vixc_future, arena));
	future->client = client;
	future->serial = client->made_count++;
	future->reply.error.message = "";
	future->reply.payload.data = "";
	future_set_traits(future, traits);
	client->pending_count++;
	return future;
}

static void recycle(struct vixc_future *future)
{
	struct vixc_client *client = future->client;

	client->live_count--;
	if (future == &client->out_of_memory)
		return;
	if (future->transcript)
		transcript_release(future->transcript);
	if (future->arena.blocks)
		arena_release(&future->arena);
	spares_give(&client->spares, future, sizeof(*future));
}

static size_t held_size(const struct vixc_future *future)
{
	return sizeof(*future) + future->packed_size;
}

static void leave_stage(struct vixc_future *future)
{
	struct vixc_client *client = future->client;

	if (future->stage == STAGE_HELD || future->stage == STAGE_DEFERRED) {
		TAILQ_REMOVE(future->stage == STAGE_HELD ? &client->held : &client->deferred,
			     future, link);
		client->held_size -= held_size(future);
	} else if (future->stage == STAGE_SENT) {
		TAILQ_REMOVE(&client->sent, future, link);
		if (future->tag)
			tags_find(&client->tags, future->tag)->future = NULL;
		future->tag = 0;
	}
}

static void insert_by_serial(struct future_list *list, struct vixc_future *future)
{
	struct vixc_future *earlier = TAILQ_LAST(list, future_list);

	while (earlier && earlier->serial > future->serial)
		earlier = TAILQ_PREV(earlier, future_list, link);
	if (earlier)
		TAILQ_INSERT_AFTER(list, earlier, future, link);
	else
		TAILQ_INSERT_HEAD(list, future, link);
}

void future_move(struct vixc_future *future, enum stage stage)
{
	struct vixc_client *client = future->client;

	leave_stage(future);
	future->stage = stage;
	if (stage == STAGE_SENT) {
		TAILQ_INSERT_TAIL(&client->sent, future, link);
	} else if (stage == STAGE_HELD) {
		TAILQ_INSERT_TAIL(&client->held, future, link);
		client->held_size += held_size(future);
	} else if (stage == STAGE_DEFERRED) {
		insert_by_serial(&client->deferred, future);
		client->held_size += held_size(future);
	}
}

void future_hold_first(struct vixc_future *future)
{
	future_move(future, STAGE_HELD);
	TAILQ_REMOVE(&future->client->held, future, link);
	TAILQ_INSERT_HEAD(&future->client->held, future, link);
}

void future_set_traits(struct vixc_future *future, unsigned traits)
{
	struct vixc_client *client = future->client;

	if (future->traits & TRAIT_DURABLE) {
		client->durable_count--;
		client->durable_size -= future->packed_size;
	}
	if (traits & TRAIT_DURABLE) {
		client->durable_count++;
		client->durable_size += future->packed_size;
	}
	future->traits = traits;
}

/* Not while it is HELD or DEFERRED. */
static void replace_packed(struct vixc_future *future, uint8_t *packed, size_t size)
{
	if (future->traits & TRAIT_DURABLE)
		future->client->durable_size += size - future->packed_size;
	free(future->packed);
	future->packed = packed;
	future->packed_size = size;
}

bool future_keep_request(struct vixc_future *future, const Vix__Request *request)
{
	const size_t size = vix__request__get_packed_size(request);
	uint8_t *packed = malloc(size);

	if (!packed)
		return false;
	vix__request__pack(request, packed);
	replace_packed(future, packed, size);
	return true;
}

Vix__Request *future_unpack_request(const struct vixc_future *future, struct arena *arena)
{
	return vix__request__unpack(&arena->allocator, future->packed_size, future->packed);
}

void future_drop_request(struct vixc_future *future)
{
	if (future->packed)
		replace_packed(future, NULL, 0);
	parcel_release(TAKE(future->parcel));
}

void future_start_patience(struct vixc_future *future)
{
	if (!future->give_up_at)
		future->give_up_at = clock_after(future->client->patience);
}

bool future_keep_control(struct vixc_future *future, Vix__Control *control)
{
	Vix__Request request = VIX__REQUEST__INIT;

	request.kind_case = VIX__REQUEST__KIND_CONTROL;
	request.control = control;
	return future_keep_request(future, &request);
}

/* An ended future that was handed over. */
static void dispose(struct vixc_future *future)
{
	struct vixc_client *client = future->client;

	if (!future->on_end.function) {
		recycle(future);
		return;
	}
	future->stage = STAGE_DUE;
	TAILQ_INSERT_TAIL(&client->due, future, link);
	client->pending_count++;
}

void future_end(struct vixc_future *future)
{
	leave_stage(future);
	future_set_traits(future, 0);
	future_drop_request(future);
	future->stage = STAGE_ENDED;
	future->client->pending_count--;
	if (future->handed_over)
		dispose(future);
}

void future_fail(struct vixc_future *future, enum vixc_code code, const char *format, ...)
{
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (future->in_doubt && code != VIXC_ERROR_OUTCOME_UNKNOWN) {
		const size_t cause = strcspn(text, ";");

		code = VIXC_ERROR_OUTCOME_UNKNOWN;
		snprintf(text + cause, sizeof(text) - cause,
			 ", so the outcome is unknown; look at the list of jobs");
	}

	const char *message = arena_copy(&future->arena, text, strlen(text));

	future->reply.error.code = code;
	future->reply.error.message = message ? message : "no memory was left to say why";
	future_end(future);
}

void future_fail_for_memory(struct vixc_future *future)
{
	if (future->stage == STAGE_SENT && future->traits & TRAIT_CHANGES)
		future_fail(future, VIXC_ERROR_OUTCOME_UNKNOWN,
			    "out of memory for the reply, so the outcome is unknown");
	else
		future_fail(future, VIXC_ERROR_NO_MEMORY, "out of memory");
}

void future_fail_to_encode(struct vixc_future *future, const struct problem *problem)
{
	future_fail(future,
		    problem->number == ENOMEM ? VIXC_ERROR_NO_MEMORY : VIXC_ERROR_INVALID_ARGUMENT,
		    "%s", problem->text);
}

static void call(struct vixc_client *client, struct callback callback,
		 const struct vixc_reply *reply)
{
	bool was_in_callback = client->in_callback;

	client->in_callback = true;
	callback.function(callback.context, reply);
	client->in_callback = was_in_callback;
}

void future_show_progress(struct vixc_future *future, const struct vixc_reply *reply)
{
	if (future->on_progress.function && !future_is_discarded(future))
		call(future->client, future->on_progress, reply);
}

void futures_run_callbacks(struct vixc_client *client)
{
	struct vixc_future *future = TAILQ_FIRST(&client->due);

	TAILQ_INIT(&client->due);
	while (future) {
		struct vixc_future *next = TAILQ_NEXT(future, link);

		call(client, future->on_end, &future->reply);
		client->pending_count--;
		recycle(future);
		future = next;
	}
}

void futures_wind_up(struct vixc_client *client)
{
	if (!client->closed || client->in_callback)
		return;
	while (!TAILQ_EMPTY(&client->due))
		futures_run_callbacks(client);
	if (client->live_count > 0)
		return;
	spares_release(&client->spares);
	free(client);
}

void vixc_then(struct vixc_future *future, vixc_callback *callback, void *context)
{
	struct vixc_client *client = future->client;

	/* It stands for many requests, so it cannot join a list. */
	if (future == &client->out_of_memory) {
		if (callback)
			call(client, (struct callback){callback, context}, &future->reply);
		vixc_reply_free(&future->reply);
		return;
	}
	fork_check(client);
	future->on_end = (struct callback){callback, context};
	future->handed_over = true;
	if (future->stage == STAGE_ENDED) {
		dispose(future);
		watch_update(client);
		futures_wind_up(client);
	}
}

void vixc_discard(struct vixc_future *future)
{
	vixc_then(future, NULL, NULL);
}

void vixc_on_progress(struct vixc_future *future, vixc_callback *callback, void *context)
{
	future->on_progress = (struct callback){callback, context};
}

void vixc_reply_free(struct vixc_reply *reply)
{
	if (!reply)
		return;

	struct vixc_future *future = CONTAINER_OF(reply, struct vixc_future, reply);
	struct vixc_client *client = future->client;

	recycle(future);
	futures_wind_up(client);
}
