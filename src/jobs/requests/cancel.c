#include "jobs/requests/cancel.h"

#include "jobs/requests/requests.h"
#include "jobs/requests/tally.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"

bool job_cancel(struct jobs *jobs, struct job *job, enum job_cause cause, bool force)
{
	if (state_is_final(job->verdict))
		return true;
	if (job->run)
		run_take_back(job->run);
	if (!job_is_new(job) && (job->verdict || !job->run)) {
		job_conclude(jobs, job, STATE(CANCELLED), cause);
		return true;
	}
	job->cancelled = true;
	job->cause = cause;
	if (!job->run)
		return true;
	run_ask_to_end(job->run, STATE(CANCELLED), force);
	return !job_is_durable(job) || ending_write_wish(jobs, job);
}

static bool look_up_rest(struct store_task *task, struct database *database,
			 struct problem *problem)
{
	struct tally *tally = CONTAINER_OF(task, struct tally, task);

	for (size_t i = 0; i < tally->entry_count; i++)
		if (!tally->entries[i].done &&
		    !tally_look_up(&tally->entries[i], database, problem))
			return false;
	return true;
}

/* A refusal would be a lie: the cancellations have taken effect, and their writes insist. */
static void answer_unwritten(struct tally *tally, const struct store_failure *failure)
{
	ticket_refuse(tally->ticket, ERROR_CODE(OUTCOME_UNKNOWN),
		      "%s; the cancellation holds while this vixd runs, but is not on disk until "
		      "that is mended",
		      failure->problem.text);
	arena_release(&tally->arena);
}

static void answer(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct tally *tally = CONTAINER_OF(task, struct tally, task);

	if (failure && tally->message.count > 0) {
		answer_unwritten(tally, failure);
		return;
	}
	for (size_t i = 0; !failure && i < tally->entry_count; i++)
		if (!tally->entries[i].done)
			tally_refuse(tally, &tally->entries[i],
				     "has already finished; there is nothing to cancel");
	tally_answer(tally, failure);
}

static struct tally *tally_new(struct ticket *ticket, const uint64_t *ids, size_t count)
{
	CLEANUP(free_scoped) struct tally *tally = malloc(sizeof(*tally));

	if (!tally)
		ticket_refuse_memory(ticket);
	return tally && tally_init(tally, ticket, ids, count) ? TAKE(tally) : NULL;
}

/* The answer follows the cancellations to the disk. */
static void commit_and_answer(struct tally *tally, bool needs_store)
{
	struct jobs *jobs = tally->ticket->jobs;

	endings_flush(jobs);
	if (!TAILQ_EMPTY(&jobs->endings.list))
		tally->arena.exhausted = true;
	tally->task = (struct store_task){.mode = STORE_WRITE, .run = look_up_rest, .done = answer};
	if (needs_store)
		store_submit(jobs->store, &tally->task);
	else
		answer(&tally->task, NULL);
}

void jobs_cancel(struct ticket *ticket, const Vix__Cancel *request)
{
	struct jobs *jobs = ticket->jobs;
	struct tally *tally = tally_new(ticket, request->ids, request->n_ids);
	bool needs_store = false;

	if (!tally)
		return;
	for (size_t i = 0; i < tally->entry_count; i++) {
		struct job *job = job_find(jobs, tally->entries[i].id);

		needs_store |= !job || job_is_durable(job);
		if (!job || (state_is_final(job->verdict) && job->verdict != STATE(CANCELLED)))
			continue;
		tally->arena.exhausted |= !job_cancel(jobs, job, CAUSE_CANCEL, request->force);
		tally->entries[i].done = true;
		tally->message.count++;
	}
	commit_and_answer(tally, needs_store);
}

struct clearing {
	struct tally *tally;
	bool waiting;
};

/* A periodic job counts as waiting, so that its fate does not hang on the moment. */
static void clear_job(void *data, struct job *job)
{
	const struct clearing *clearing = data;

	if (!clearing->waiting &&
	    (job->state == STATE(WAITING) || (job->extra && job->extra->every)))
		return;
	job_conclude(clearing->tally->ticket->jobs, job, STATE(CANCELLED), CAUSE_CLEAR);
	clearing->tally->message.count++;
}

void jobs_clear(struct ticket *ticket, const Vix__Clear *request)
{
	struct jobs *jobs = ticket->jobs;
	const struct queue *queue = NULL;
	struct refusal refusal;

	if (request->queue.len > 0 &&
	    !(queue = queues_find(&jobs->queues, request->queue, &refusal))) {
		ticket_refuse_with(ticket, &refusal.error);
		return;
	}

	struct clearing clearing = {tally_new(ticket, NULL, 0), request->waiting};

	if (!clearing.tally)
		return;
	endings_flush(jobs); /* jobs that were just taken back are queued by it */
	runs_take_back(jobs, queue, clear_job, &clearing);

	size_t position = index_position(&jobs->index, 0);
	struct job *job;

	while ((job = index_next(&jobs->index, &position)))
		if (!job_is_new(job) && !job->run && !job->verdict &&
		    (!queue || queue->number == job->queue))
			clear_job(&clearing, job);
	commit_and_answer(clearing.tally, true);
}
