/* `cancel` and `clear`. The answer follows the cancellations to the disk. */
#include "jobs/lifecycle/cancel.h"

#include "base/cleanup.h"
#include "jobs/lifecycle/ending.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/requests/checks.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/search.h"
#include "jobs/requests/tally.h"
#include "jobs/run/run.h"

enum {
	SELECTED_IN_A_STEP = 8192
};

struct cancelling {
	struct tally tally;
	struct search search;
	bool force;
	struct ending_waiter waiter;
	bool needs_store;
};

static bool look_up_rest(struct store_task *task, struct database *database,
			 struct problem *problem)
{
	struct tally *tally = CONTAINER_OF(task, struct tally, task);

	for (size_t i = tally->step_start; i < tally->step_end; i++)
		if (!tally->entries[i].done &&
		    !tally_look_up(&tally->entries[i], database, problem))
			return false;
	return true;
}

/* A refusal would be a lie: the cancellations have taken effect, and their writes are retried. */
static void answer_unwritten(struct tally *tally, const char *cause)
{
	ticket_refuse(tally->ticket, ERROR_CODE(OUTCOME_UNKNOWN),
		      "%s; the cancellation holds while this vixd runs, but is not on disk until "
		      "that is mended",
		      cause);
	arena_release(&tally->arena);
}

static void step_taken(struct store_task *task, const struct store_failure *failure)
{
	struct cancelling *cancelling = CONTAINER_OF(task, struct cancelling, tally.task);
	struct tally *tally = &cancelling->tally;

	for (size_t i = tally->step_start; !failure && i < tally->step_end; i++)
		if (!tally->entries[i].done)
			tally_refuse(tally, &tally->entries[i],
				     "has already finished; there is nothing to cancel");
	if (!failure && tally_next_step(tally)) {
		store_submit(tally->ticket->service->model->store, task);
		return;
	}
	if (failure && tally->message.count > 0)
		answer_unwritten(tally, failure->problem.text);
	else
		tally_answer(tally, failure);
	free(cancelling);
}

static void commit(struct ending_waiter *waiter, bool flushed)
{
	struct cancelling *cancelling = CONTAINER_OF(waiter, struct cancelling, waiter);
	struct tally *tally = &cancelling->tally;

	tally->task =
		(struct store_task){.mode = STORE_WRITE, .run = look_up_rest, .done = step_taken};
	tally->cut_short |= !flushed;
	if (cancelling->needs_store || tally->entry_count > TALLY_STEP)
		store_submit(tally->ticket->service->model->store, &tally->task);
	else
		step_taken(&tally->task, NULL);
}

static struct cancelling *cancelling_new(struct ticket *ticket, const Vix__Cancel *request)
{
	CLEANUP(free_scoped) struct cancelling *cancelling = malloc(sizeof(*cancelling));

	if (!cancelling) {
		ticket_refuse_memory(ticket);
		return NULL;
	}
	*cancelling = (struct cancelling){.force = request->force, .waiter = {.resume = commit}};
	if (!tally_init(&cancelling->tally, ticket, request->ids, request->n_ids,
			request->selection))
		return NULL;
	return TAKE(cancelling);
}

/* Returns whether it was still to be had. */
static bool cancel_job(struct cancelling *cancelling, uint64_t id, bool in_bulk)
{
	const struct cancellation how = {CAUSE_CANCEL, cancelling->force, in_bulk};
	struct service *service = cancelling->tally.ticket->service;
	struct job *job = job_find(service->model, id);

	cancelling->needs_store |= !job || job_is_durable(job);
	if (!job || (state_is_final(job->verdict) && job->verdict != STATE(CANCELLED)))
		return false;
	cancelling->waiter.for_bulk |= in_bulk || state_is_final(job->verdict);
	cancelling->tally.cut_short |= !job_cancel(service->lifecycle, job, how);
	cancelling->tally.message.count++;
	return true;
}

/*
 * The newest go first, so that between two steps none of the jobs starts in a slot that another has
 * left, or is skipped for another. Within a step ids rise, which lets jobs share their writes.
 */
static void cancel_selected(struct store_task *task, const struct store_failure *failure UNUSED)
{
	struct cancelling *cancelling = CONTAINER_OF(task, struct cancelling, tally.task);
	struct service *service = cancelling->tally.ticket->service;
	uint64_t ids[SELECTED_IN_A_STEP];
	size_t count = 0;

	for (const struct job *job; count < SELECTED_IN_A_STEP && !service->model->closed &&
				    (job = search_next(&cancelling->search));)
		ids[count++] = job->id;

	const bool in_bulk = cancelling->tally.message.count + count > BULK_STEP;

	while (count > 0)
		cancel_job(cancelling, ids[--count], in_bulk);
	if (cancelling->search.position.at_end || service->model->closed) {
		endings_await(service->lifecycle, &cancelling->waiter);
		return;
	}
	*task = (struct store_task){.mode = STORE_READ, .done = cancel_selected};
	store_submit(service->model->store, task);
}

void jobs_cancel(struct ticket *ticket, const Vix__Cancel *request)
{
	struct cancelling *cancelling = cancelling_new(ticket, request);

	if (!cancelling)
		return;

	struct tally *tally = &cancelling->tally;

	if (tally->selects) {
		search_begin(&cancelling->search, ticket->service, &tally->selection,
			     &tally->arena);
		cancelling->search.newest_first = true;
		cancel_selected(&tally->task, NULL);
		return;
	}
	for (size_t i = 0; i < tally->entry_count; i++)
		tally->entries[i].done = cancel_job(cancelling, tally->entries[i].id,
						    tally->entry_count > BULK_STEP);
	endings_await(ticket->service->lifecycle, &cancelling->waiter);
}

/* A periodic job counts as waiting, so that its fate does not hang on the moment. */
static bool is_cleared(const struct job *job, bool also_waiting)
{
	return !job_is_new(job) && !job->run && !state_is_final(job->verdict) &&
	       (also_waiting || (job->state != STATE(WAITING) && job->verdict != STATE(WAITING) &&
				 !job_is_periodic(job)));
}

/* All get their verdict at once, so that none of them starts while the others are written. */
void jobs_clear(struct ticket *ticket, const Vix__Clear *request)
{
	struct model *model = ticket->service->model;
	const struct queue *queue = NULL;
	struct refusal refusal;

	if (request->queue.len > 0 && !(queue = check_queue(model, request->queue, &refusal))) {
		ticket_refuse_with(ticket, &refusal.error);
		return;
	}

	struct cancelling *cancelling = cancelling_new(ticket, &(Vix__Cancel)VIX__CANCEL__INIT);
	size_t position = index_position(&model->table->index, 0);
	struct job *job;

	if (!cancelling)
		return;
	runs_take_back(ticket->service->runs, queue);
	while ((job = index_next(&model->table->index, &position))) {
		if (is_cleared(job, request->waiting) &&
		    (!queue || queue == job_queue(model, job))) {
			job_conclude_in_bulk(model, job, STATE(CANCELLED), CAUSE_CLEAR);
			cancelling->tally.message.count++;
		}
	}
	cancelling->needs_store = cancelling->waiter.for_bulk = true;
	endings_await(ticket->service->lifecycle, &cancelling->waiter);
}
