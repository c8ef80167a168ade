/* The requests that show queues, pause, resume or remove them, or choose their limits. */
#include "jobs/requests/queues.h"

#include "base/cleanup.h"
#include "base/units.h"
#include "jobs/lifecycle/ending.h"
#include "jobs/model/queue_setup.h"
#include "jobs/model/resource.h"
#include "jobs/model/table.h"
#include "jobs/requests/checks.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/resources.h"
#include "jobs/run/run.h"
#include "proto/bytes.h"

static Vix__Queue *describe(const struct queue *queue, struct arena *arena)
{
	Vix__Queue *message = arena_message(arena, &vix__queue__descriptor);
	size_t words = 0;

	while (queue->launcher && queue->launcher[words])
		words++;
	if (!message ||
	    !(message->launcher = arena_zeroed(arena, words, sizeof(ProtobufCBinaryData))))
		return NULL;
	for (; message->n_launcher < words; message->n_launcher++)
		message->launcher[message->n_launcher] =
			bytes_of_text(queue->launcher[message->n_launcher]);
	message->name = bytes_of_text(queue->name);
	message->slots = queue_slots(queue);
	message->slots_taken = queue->stock.taken;
	message->start_interval = queue->rate.interval;
	message->paused = queue->paused;
	message->waiting = queue->in_state[STATE(WAITING)];
	message->queued = queue->in_state[STATE(QUEUED)];
	message->running = queue->in_state[STATE(RUNNING)];
	message->completed = queue->in_state[STATE(COMPLETED)];
	message->failed = queue->in_state[STATE(FAILED)];
	message->timed_out = queue->in_state[STATE(TIMED_OUT)];
	message->cancelled = queue->in_state[STATE(CANCELLED)];
	message->skipped = queue->in_state[STATE(SKIPPED)];
	message->interrupted = queue->in_state[STATE(INTERRUPTED)];
	message->failed_rounds = queue->failed_rounds;
	return message;
}

static void count_unbegun_as_queued(const struct service *service, Vix__Queue *const *messages)
{
	const struct run *run;

	LIST_FOREACH(run, &service->runs->all, link) {
		Vix__Queue *message = messages[job_queue(service->model, run->job)->number];
		const bool unbegun = run->receipt.granted && !run_has_begun(run);

		message->running -= unbegun;
		message->queued += unbegun;
	}
}

Vix__Queue **queues_describe(const struct service *service, struct arena *arena, size_t *count)
{
	const struct queues *queues = service->model->queues;
	Vix__Queue **messages = arena_zeroed(arena, queues->count, sizeof(Vix__Queue *));

	for (size_t i = 0; messages && i < queues->count; i++)
		if (!(messages[i] = describe(queues->all[i], arena)))
			return NULL;
	if (!messages)
		return NULL;
	count_unbegun_as_queued(service, messages);
	*count = 0;
	for (size_t i = 0; i < queues->count; i++)
		if (!queues->all[i]->retired)
			messages[(*count)++] = messages[i];
	return messages;
}

void jobs_list_queues(struct ticket *ticket)
{
	Vix__Detail detail = VIX__DETAIL__INIT;
	SCRATCH(arena);

	detail.queues = queues_describe(ticket->service, &arena, &detail.n_queues);
	detail.resources = resources_describe(ticket->service->model, &arena, &detail.n_resources);
	if (detail.queues && detail.resources)
		ticket_answer(ticket, &detail);
	else
		ticket_refuse_memory(ticket);
}

/* A change takes effect once it is on disk. */
struct change {
	struct store_task task;
	struct ticket *ticket;
	enum queue_limit which; /* QUEUE_LIMIT_COUNT for the pause */
	size_t count;
	struct changed_queue {
		struct queue *queue;
		struct stored_queue stored;
	} queues[];
};

static bool write_change(struct store_task *task, struct database *database,
			 struct problem *problem)
{
	struct change *change = CONTAINER_OF(task, struct change, task);

	for (size_t i = 0; i < change->count; i++)
		if (!queue_store_change(database, &change->queues[i].stored, change->which,
					problem))
			return false;
	return true;
}

static void change_written(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct change *change = CONTAINER_OF(task, struct change, task);
	struct service *service = change->ticket->service;
	const bool of_limit = change->which != QUEUE_LIMIT_COUNT;

	if (of_limit)
		change->queues[0].queue->arriving = false;
	if (failure) {
		ticket_refuse_storage(change->ticket, failure);
		return;
	}
	for (size_t i = 0; i < change->count; i++) {
		struct queue *queue = change->queues[i].queue;

		if (of_limit)
			queue_choose(queue, &change->queues[i].stored, change->which);
		queue->paused = change->queues[i].stored.paused;
		queue->retired &= !of_limit;
		if (queue->paused || change->which == LIMIT_INTERVAL)
			runs_take_back(service->runs, queue);
	}
	service->model->resources->changed |= change->which == LIMIT_SLOTS;
	endings_flush(service->lifecycle);
	model_wake(service->model);
	jobs_list_queues(change->ticket);
}

static bool has_room_for(const struct queues *queues, ProtobufCBinaryData name)
{
	const struct queue *queue = queues_find(queues, name);
	size_t count = 0;

	for (size_t i = 0; i < queues->count; i++)
		count += !queues->all[i]->retired || queues->all[i]->arriving;
	return (queue && (!queue->retired || queue->arriving)) || count < MAX_QUEUES;
}

static enum queue_limit limit_of(const Vix__ChangeQueue *request)
{
	if (request->change_case == VIX__CHANGE_QUEUE__CHANGE_SLOTS)
		return LIMIT_SLOTS;
	return request->change_case == VIX__CHANGE_QUEUE__CHANGE_START_INTERVAL ? LIMIT_INTERVAL
										: QUEUE_LIMIT_COUNT;
}

static bool check_limit(const Vix__ChangeQueue *request, struct refusal *refusal)
{
	switch (limit_of(request)) {
	case LIMIT_SLOTS:
		return request->slots <= MAX_SLOTS ||
		       refusal_set(refusal, ERROR_CODE(LIMIT),
				   "a queue has at most %d slots; give 0 for no limit", MAX_SLOTS);
	case LIMIT_INTERVAL:
		return request->start_interval == 0 ||
		       (request->start_interval >= SHORTEST_RATE_INTERVAL &&
			request->start_interval <= LONGEST_DURATION) ||
		       refusal_set(refusal, ERROR_CODE(LIMIT),
				   "starts can be from %s to 100 years apart; give 0 for no limit",
				   duration_format(SHORTEST_RATE_INTERVAL).text);
	default:
		return refusal_invalid(refusal, "nothing is to change; give 'slots' or 'paused'");
	}
}

static struct stored_queue as_changed(const struct queue *queue, const Vix__ChangeQueue *request)
{
	const enum queue_limit which = limit_of(request);
	struct stored_queue stored = {queue->name, .paused = queue->paused};

	for (size_t i = 0; i < QUEUE_LIMIT_COUNT; i++)
		stored.choices[i] = (struct stored_choice){queue->limits[i].chosen,
							   queue->limits[i].configured};
	if (which == QUEUE_LIMIT_COUNT)
		stored.paused = request->paused;
	else
		stored.choices[which].value =
			which == LIMIT_SLOTS ? request->slots : request->start_interval;
	return stored;
}

static bool check_change(struct model *model, const Vix__ChangeQueue *request, struct queue **named,
			 struct refusal *refusal)
{
	struct problem problem;

	if (request->change_case == VIX__CHANGE_QUEUE__CHANGE_PAUSED)
		return request->name.len == 0 ||
		       (*named = check_queue(model, request->name, refusal));
	if (!check_limit(request, refusal))
		return false;
	if (!queue_name_check(request->name.data, request->name.len, &problem))
		return refusal_invalid(refusal, "%s", problem.text);
	if (!has_room_for(model->queues, request->name))
		return refusal_set(refusal, ERROR_CODE(LIMIT),
				   "there are %d queues, which is the limit; use one of them",
				   MAX_QUEUES);
	*named = queues_obtain(model->queues, request->name, &problem);
	return *named || refusal_limit(refusal, &problem);
}

static void change_queues(struct ticket *ticket, const Vix__ChangeQueue *request)
{
	struct model *model = ticket->service->model;
	const struct queues *queues = model->queues;
	struct queue *named = NULL;
	struct refusal refusal;

	if (!check_change(model, request, &named, &refusal)) {
		ticket_refuse_with(ticket, &refusal.error);
		return;
	}

	struct change *change = malloc(sizeof(*change) + queues->count * sizeof(*change->queues));

	if (!change) {
		ticket_refuse_memory(ticket);
		return;
	}
	*change = (struct change){
		.task = {.mode = STORE_WRITE, .run = write_change, .done = change_written},
		.ticket = ticket,
		.which = limit_of(request),
	};
	for (size_t i = 0; i < queues->count; i++) {
		struct queue *queue = queues->all[i];

		if (named ? queue == named : !queue->retired)
			change->queues[change->count++] =
				(struct changed_queue){queue, as_changed(queue, request)};
	}
	if (change->which != QUEUE_LIMIT_COUNT && named)
		named->arriving = true;
	store_submit(model->store, &change->task);
}

/* ---- Removing one. It is retired at once, so that it gets no job meanwhile. ---- */

struct removal {
	struct store_task task;
	struct ticket *ticket;
	struct queue *queue;
};

static bool write_removal(struct store_task *task, struct database *database,
			  struct problem *problem)
{
	return database_remove_queue(
		database, CONTAINER_OF(task, struct removal, task)->queue->name, problem);
}

static void removal_written(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct removal *removal = CONTAINER_OF(task, struct removal, task);
	struct queue *queue = removal->queue;

	if (failure) {
		queue->retired = false;
		ticket_refuse_storage(removal->ticket, failure);
		return;
	}
	queue_drop_limits(queue);
	if (queue->retired) { /* unless a reload or a retry has brought it back */
		queue->configured = queue->paused = false;
		free(TAKE(queue->launcher));
	}
	jobs_list_queues(removal->ticket);
}

static bool has_new_job(const struct model *model, const struct queue *queue)
{
	size_t position = 0;

	for (const struct job *job;
	     model->table->unsettled > 0 && (job = index_next(&model->table->index, &position));)
		if (job_is_new(job) && job_queue(model, job) == queue)
			return true;
	return false;
}

static bool check_removal(const struct model *model, const struct queue *queue,
			  struct refusal *refusal)
{
	if (queue->in_configuration)
		return refusal_set(refusal, ERROR_CODE(WRONG_STATE),
				   "the queue %s is built in or configured; a configured one goes "
				   "once it has left the configuration and vixd has reloaded that",
				   queue->name);
	if (queue_is_in_use(queue) || queue->arriving || has_new_job(model, queue))
		return refusal_set(refusal, ERROR_CODE(WRONG_STATE),
				   "the queue %s has unfinished jobs; wait for them, or run "
				   "'vixctl cancel --queue %s'",
				   queue->name, queue->name);
	return true;
}

static void remove_queue(struct ticket *ticket, ProtobufCBinaryData name)
{
	const struct model *model = ticket->service->model;
	struct refusal refusal;
	struct queue *queue = check_queue(model, name, &refusal);

	if (!queue || !check_removal(model, queue, &refusal)) {
		ticket_refuse_with(ticket, &refusal.error);
		return;
	}

	struct removal *removal = malloc(sizeof(*removal));

	if (!removal) {
		ticket_refuse_memory(ticket);
		return;
	}
	*removal = (struct removal){
		.task = {.mode = STORE_WRITE, .run = write_removal, .done = removal_written},
		.ticket = ticket,
		.queue = queue,
	};
	queue->retired = true;
	store_submit(model->store, &removal->task);
}

void jobs_change_queue(struct ticket *ticket, const Vix__ChangeQueue *request)
{
	if (request->change_case == VIX__CHANGE_QUEUE__CHANGE_REMOVE)
		remove_queue(ticket, request->name);
	else
		change_queues(ticket, request);
}
