/* The request that pauses or resumes queues, or chooses their slots. */
#include "jobs/requests/requests.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"

/* A change takes effect once it is on disk. */
struct change {
	struct store_task task;
	struct ticket *ticket;
	bool of_slots;
	size_t count;
	struct changed_queue {
		struct queue *queue;
		struct stored_queue stored;
	} queues[];
};

struct merge {
	struct stored_queue *stored;
	bool of_slots;
};

/* Keeps the half that another change, still on its way, may have written. */
static bool merge_stored(void *data, const struct stored_queue *old)
{
	const struct merge *merge = data;

	if (strcmp(old->name, merge->stored->name) != 0)
		return true;
	if (merge->of_slots) {
		merge->stored->paused = old->paused;
	} else {
		merge->stored->slots = old->slots;
		merge->stored->configured_slots = old->configured_slots;
	}
	return false;
}

static bool write_change(struct store_task *task, struct database *database,
			 struct problem *problem)
{
	struct change *change = CONTAINER_OF(task, struct change, task);

	for (size_t i = 0; i < change->count; i++) {
		struct merge merge = {&change->queues[i].stored, change->of_slots};

		if (!database_visit_queues(database, merge_stored, &merge, problem) ||
		    !database_set_queue(database, merge.stored, problem))
			return false;
	}
	return true;
}

static void change_written(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct change *change = CONTAINER_OF(task, struct change, task);
	struct jobs *jobs = change->ticket->jobs;

	if (failure) {
		ticket_refuse_storage(change->ticket, failure);
		return;
	}
	for (size_t i = 0; i < change->count; i++) {
		struct queue *queue = change->queues[i].queue;

		if (change->of_slots)
			queue->chosen_slots = change->queues[i].stored.slots;
		queue->paused = change->queues[i].stored.paused;
		queue->retired = false;
		if (queue->paused)
			runs_take_back(jobs, queue, NULL, NULL);
	}
	endings_flush(jobs);
	scheduler_wake(jobs);
	jobs_list_queues(change->ticket);
}

static bool check_change(struct queues *queues, const Vix__ChangeQueue *request,
			 struct queue **named, struct refusal *refusal)
{
	struct problem problem;

	if (request->change_case == VIX__CHANGE_QUEUE__CHANGE_PAUSED)
		return request->name.len == 0 ||
		       (*named = queues_find(queues, request->name, refusal));
	if (request->change_case != VIX__CHANGE_QUEUE__CHANGE_SLOTS)
		return refusal_invalid(refusal, "nothing is to change; give 'slots' or 'paused'");
	if (request->slots > MAX_SLOTS)
		return refusal_set(refusal, ERROR_CODE(LIMIT),
				   "a queue has at most %d slots; give 0 for no limit", MAX_SLOTS);
	if (!queue_name_check(request->name.data, request->name.len, &problem))
		return refusal_invalid(refusal, "%s", problem.text);
	*named = queues_obtain(queues, request->name, &problem);
	return *named || refusal_set(refusal, ERROR_CODE(LIMIT), "%s", problem.text);
}

void jobs_change_queue(struct ticket *ticket, const Vix__ChangeQueue *request)
{
	struct queues *queues = &ticket->jobs->queues;
	const bool of_slots = request->change_case == VIX__CHANGE_QUEUE__CHANGE_SLOTS;
	struct queue *named = NULL;
	struct refusal refusal;

	if (!check_change(queues, request, &named, &refusal)) {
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
		.of_slots = of_slots,
	};
	for (size_t i = 0; i < queues->count; i++) {
		struct queue *queue = queues->all[i];

		if (named ? queue == named : !queue->retired)
			change->queues[change->count++] = (struct changed_queue){
				queue,
				{queue->name, of_slots ? request->slots : queue->chosen_slots,
				 queue->configured_slots,
				 of_slots ? queue->paused : request->paused},
			};
	}
	store_submit(ticket->jobs->store, &change->task);
}
