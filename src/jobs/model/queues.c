#include "jobs/model/queues.h"

#include "jobs/requests/requests.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"
#include "log/log.h"
#include "proto/bytes.h"

static struct queue *find_even_retired(const struct queues *queues, ProtobufCBinaryData name)
{
	for (size_t i = 0; i < queues->count; i++)
		if (bytes_equal(bytes_of_text(queues->all[i]->name), name))
			return queues->all[i];
	return NULL;
}

struct queue *queues_obtain(struct queues *queues, ProtobufCBinaryData name,
			    struct problem *problem)
{
	struct queue *queue = find_even_retired(queues, name);

	if (queue)
		return queue;
	if (queues->count == MAX_QUEUES) {
		problem_set(problem, "there are %d queues, which is the limit; use one of them",
			    MAX_QUEUES);
		return NULL;
	}
	queue = queue_new(name, (uint16_t)queues->count);
	if (!queue) {
		problem_no_memory(problem);
		return NULL;
	}
	queue->retired = true;
	return queues->all[queues->count++] = queue;
}

struct queue *queues_find(const struct queues *queues, ProtobufCBinaryData name,
			  struct refusal *refusal)
{
	struct queue *queue = find_even_retired(queues, name);
	char names[512] = "";
	size_t used = 0;

	if (queue && !queue->retired)
		return queue;
	for (size_t i = 0; i < queues->count && used < sizeof(names); i++)
		if (!queues->all[i]->retired)
			used += (size_t)snprintf(names + used, sizeof(names) - used, "%s%s",
						 used ? ", " : "", queues->all[i]->name);
	name.len = MIN(name.len, (size_t)MAX_NAME_SIZE);
	refusal_invalid(refusal,
			"there is no queue '%.*s' (the queues are %s%s); make it with "
			"'vixctl queue NAME --slots N'",
			BYTES_FORMAT(name), names, used < sizeof(names) ? "" : "...");
	return NULL;
}

struct queue *queues_restore(struct queues *queues, ProtobufCBinaryData name,
			     struct problem *problem)
{
	struct queue *queue = queues_obtain(queues, name, problem);

	/* Paused, since its jobs may have been meant for a launcher. */
	if (queue && queue->retired) {
		log_warning("the queue %s has jobs but is no longer configured, so it is paused; "
			    "configure it, or run 'vixctl resume %s'",
			    queue->name, queue->name);
		queue->retired = false;
		queue->paused = true;
	}
	return queue;
}

void queues_release(struct queues *queues)
{
	while (queues->count > 0) {
		struct queue *queue = queues->all[--queues->count];

		vix_timer_cancel(&queue->lookahead.patience);
		queue_free(queue);
	}
}

/* ---- The configuration ---- */

static char **copy_words(char *const *words)
{
	size_t count = 0;
	size_t size = 0;

	for (; words[count]; count++)
		size += strlen(words[count]) + 1;

	char **copy = malloc((count + 1) * sizeof(*copy) + size);

	if (!copy)
		return NULL;

	char *text = (char *)&copy[count + 1];

	for (size_t i = 0; i < count; i++) {
		copy[i] = text;
		text = stpcpy(text, words[i]) + 1;
	}
	copy[count] = NULL;
	return copy;
}

/* What a configuration says of each queue, by number. */
struct plan {
	struct planned_queue {
		bool named;
		int64_t slots;
		char **launcher;
	} queues[MAX_QUEUES];
};

static void plan_release(struct plan *plan)
{
	for (size_t i = 0; i < MAX_QUEUES; i++)
		free(plan->queues[i].launcher);
}

static bool plan_queue(struct plan *plan, struct queues *queues,
		       const struct queue_settings *settings, struct problem *problem)
{
	const struct queue *queue = queues_obtain(queues, bytes_of_text(settings->name), problem);

	if (!queue)
		return false;

	struct planned_queue *planned = &plan->queues[queue->number];

	if (settings->slots >= 0 || !planned->named)
		planned->slots = settings->slots >= 0 ? settings->slots : 1;
	planned->named = true;
	if (!settings->launcher)
		return true;
	free(planned->launcher);
	planned->launcher = copy_words(settings->launcher);
	return planned->launcher || problem_no_memory(problem);
}

static bool is_in_use(const struct queue *queue)
{
	return queue->in_state[STATE(WAITING)] || queue->in_state[STATE(QUEUED)] ||
	       queue->in_state[STATE(RUNNING)];
}

static void apply(struct queue *queue, struct planned_queue *planned, bool quiet)
{
	if (!planned->named) {
		/* One that still has jobs goes on as it was. */
		if (queue->configured_slots >= 0 && queue->chosen_slots < 0 && quiet)
			queue->retired = !is_in_use(queue);
		return;
	}
	if (queue->configured_slots != planned->slots)
		queue->chosen_slots = -1;
	queue->configured_slots = planned->slots;
	queue->retired = false;
	free(queue->launcher);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of the plan's array. */
	queue->launcher = TAKE(planned->launcher);
}

bool queues_configure(struct jobs *jobs, const struct job_settings *settings,
		      struct problem *problem)
{
	const struct queue_settings built_in[] = {
		[COMMAND_QUEUE_NUMBER] = {.name = COMMAND_QUEUE, .slots = settings->slots},
		[CALL_QUEUE_NUMBER] = {.name = CALL_QUEUE},
	};
	struct queues *queues = &jobs->queues;
	struct plan plan = {0};
	bool planned = true;

	for (size_t i = 0; planned && i < ARRAY_LENGTH(built_in); i++)
		planned = plan_queue(&plan, queues, &built_in[i], problem);
	for (size_t i = 0; planned && i < settings->queue_count; i++)
		planned = plan_queue(&plan, queues, &settings->queues[i], problem);
	for (size_t i = 0; planned && i < queues->count; i++)
		apply(queues->all[i], &plan.queues[i], jobs->unsettled == 0);
	plan_release(&plan);
	return planned;
}

struct recovery {
	struct queues *queues;
	struct problem *problem;
	bool failed;
};

static bool recover_queue(void *data, const struct stored_queue *stored)
{
	struct recovery *recovery = data;
	struct queue *queue =
		queues_obtain(recovery->queues, bytes_of_text(stored->name), recovery->problem);

	if (!queue) {
		recovery->failed = true;
		return false;
	}
	if (queue->configured_slots == stored->configured_slots && stored->slots >= 0) {
		queue->chosen_slots = stored->slots;
		queue->retired = false;
	}
	queue->paused = stored->paused;
	return true;
}

bool queues_recover(struct jobs *jobs, struct problem *problem)
{
	struct recovery recovery = {&jobs->queues, problem, false};

	return database_visit_queues(jobs->database, recover_queue, &recovery, problem) &&
	       !recovery.failed;
}

/* ---- What clients see ---- */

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
	message->paused = queue->paused;
	message->waiting = queue->in_state[STATE(WAITING)];
	message->queued = queue->in_state[STATE(QUEUED)];
	message->running = queue->in_state[STATE(RUNNING)];
	return message;
}

static void count_unbegun_as_queued(const struct jobs *jobs, Vix__Queue *const *messages)
{
	const struct run *run;

	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		LIST_FOREACH(run, &jobs->dispatch.runs[kind], link) {
			messages[run->job->queue]->running -= !run_has_begun(run);
			messages[run->job->queue]->queued += !run_has_begun(run);
		}
}

Vix__Queue **queues_describe(const struct jobs *jobs, struct arena *arena, size_t *count)
{
	const struct queues *queues = &jobs->queues;
	Vix__Queue **messages = arena_zeroed(arena, queues->count, sizeof(Vix__Queue *));

	for (size_t i = 0; messages && i < queues->count; i++)
		if (!(messages[i] = describe(queues->all[i], arena)))
			return NULL;
	if (!messages)
		return NULL;
	count_unbegun_as_queued(jobs, messages);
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

	detail.queues = queues_describe(ticket->jobs, &arena, &detail.n_queues);
	if (detail.queues)
		ticket_answer(ticket, &detail);
	else
		ticket_refuse_memory(ticket);
}
