#include "jobs/lifecycle/ending.h"

#include "base/cleanup.h"
#include "jobs/lifecycle/finish.h"
#include "jobs/lifecycle/hooks.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/lifecycle/write.h"
#include "jobs/model/keys.h"
#include "jobs/model/observer.h"
#include "jobs/model/table.h"
#include "jobs/run/run.h"

/* ---- Each kind of verdict. On a lack of memory they return false, and have done nothing. ---- */

static uint32_t stale_attempt_of(const struct job *job, const Vix__Progress *progress)
{
	if (!job->run || !job->run->executor->has_output)
		return 0;
	return progress->attempt_count - (uint32_t)progress->n_attempts;
}

DEFINE_CLEANUP(struct write *, write_discard)

static bool save_progress(struct lifecycle *lifecycle, struct job *job)
{
	SCRATCH(arena);
	const Vix__Progress *progress = progress_of(job, job_attempt(job), &arena);
	CLEANUP(write_discard_scoped) struct write *write = NULL;

	if (!progress ||
	    (job_is_durable(job) &&
	     !(write = write_new(lifecycle, job, WRITE_PROGRESS, progress, 0))) ||
	    (job->run && !progress_keep(job, progress)))
		return false;
	if (job->run)
		OBSERVE(lifecycle->model, attempted, job);
	if (!write) {
		run_free(TAKE(job->run));
		return true;
	}
	write->stale_attempt = stale_attempt_of(job, progress);
	write->run = TAKE(job->run);
	store_submit(lifecycle->model->store, &TAKE(write)->task);
	return true;
}

static bool carry_on(struct lifecycle *lifecycle, struct job *job)
{
	const bool survived_trial = job->run && job->run->attempt.state != STATE(INTERRUPTED);

	if ((job->run || job->start_recorded) && !save_progress(lifecycle, job))
		return false;
	if (survived_trial)
		job->suspect = false;
	job->start_recorded = false;
	job_clear_verdict(lifecycle->model, job);
	job_schedule(lifecycle, job);
	watchers_tell(&(struct job_news){.event = JOB_CHANGED, .job = job});
	return true;
}

static bool end_unstored(struct lifecycle *lifecycle, struct job *job)
{
	if (job->needed || hooks_may_fire(lifecycle->model, job)) {
		struct write *write = write_new(lifecycle, job, WRITE_NOTHING, NULL, 0);

		if (!write)
			return false;
		store_submit(lifecycle->model->store, &write->task);
	}
	finish_into_history(lifecycle, job);
	return true;
}

static bool end_without_record(struct lifecycle *lifecycle, struct job *job)
{
	struct write *write = write_new(lifecycle, job, WRITE_DROP, NULL, 0);

	if (write)
		write_and_finish(lifecycle, job, write);
	return write != NULL;
}

static bool end_with_record(struct lifecycle *lifecycle, struct job *job)
{
	struct write *write = write_new_record(lifecycle, job);

	if (!write)
		return false;
	lifecycle->model->pruning_due = true;
	if (!job_is_durable(job)) {
		finish_and_write(lifecycle, job, write);
		return true;
	}
	write_and_finish(lifecycle, job, write);
	if (job->verdict != STATE(COMPLETED))
		watchers_tell(&(struct job_news){.event = JOB_DOOMED, .job = job});
	return true;
}

/* Output needs a record that owns it. A call has one only if it has printed. */
static bool leaves_output(const struct lifecycle *lifecycle, const struct job *job)
{
	const Vix__Attempt *last = job_attempt(job);

	if (!job_executor(lifecycle->runs, job)->returns_bytes ||
	    (last && (last->stored_bytes > 0 || last->missing_bytes > 0)))
		return true;
	if (!job->extra || job->extra->attempt_count == 0)
		return false;

	SCRATCH(arena);
	const Vix__Progress *earlier = progress_of(job, NULL, &arena);

	return !earlier || progress_output_bytes(earlier) > 0;
}

static bool carry_out(struct lifecycle *lifecycle, struct job *job)
{
	if (!state_is_final(job->verdict))
		return carry_on(lifecycle, job);

	const bool has_output = leaves_output(lifecycle, job);

	lifecycle->model->pruning_due |= job->needed; /* it removes the rest of many dependencies */
	if (!has_output && job->verb == VERB(SUBMIT))
		return end_unstored(lifecycle, job);
	/* With a key it has a record, for `--once` to find. */
	if (!has_output && job->verb == VERB(POST) && job->verdict == STATE(COMPLETED) &&
	    !job_key(job))
		return end_without_record(lifecycle, job);
	return end_with_record(lifecycle, job);
}

/* ---- Working through the lists ---- */

static void try_again(struct vix_timer *timer)
{
	model_wake(CONTAINER_OF(timer, struct endings, backoff)->model);
}

static bool carry_out_first(struct lifecycle *lifecycle, struct job_list *list)
{
	struct job *job = TAILQ_FIRST(list);

	if (!job || job->changing)
		return false;
	TAILQ_REMOVE(list, job, link);
	if (carry_out(lifecycle, job))
		return true;
	TAILQ_INSERT_HEAD(list, job, link);
	vix_timer_start(lifecycle->model->context, &lifecycle->endings->backoff, 100 * MILLISECOND,
			try_again, NULL);
	return false;
}

static void begin_step(struct store_task *task, const struct store_failure *failure UNUSED)
{
	struct endings *endings = CONTAINER_OF(task, struct endings, barrier);

	endings->step_length = 0;
	model_wake(endings->model);
}

static bool carry_out_first_of_bulk(struct lifecycle *lifecycle)
{
	struct endings *endings = lifecycle->endings;

	if (endings->step_length == BULK_STEP ||
	    !carry_out_first(lifecycle, &lifecycle->model->table->concluded_in_bulk))
		return false;
	if (++endings->step_length == BULK_STEP) {
		endings->barrier = (struct store_task){.mode = STORE_READ, .done = begin_step};
		store_submit(lifecycle->model->store, &endings->barrier);
	}
	return true;
}

void endings_flush(struct lifecycle *lifecycle)
{
	const struct model *model = lifecycle->model;

	if (model->closed || !model->store)
		return;
	while (carry_out_first(lifecycle, &model->table->concluded) ||
	       carry_out_first_of_bulk(lifecycle))
		continue;
}

void endings_await(struct lifecycle *lifecycle, struct ending_waiter *waiter)
{
	if (lifecycle->model->closed) {
		waiter->resume(waiter, false);
		return;
	}
	LIST_INSERT_HEAD(&lifecycle->endings->waiters, waiter, link);
	model_wake(lifecycle->model);
}

void endings_resume_waiters(struct lifecycle *lifecycle)
{
	const struct model *model = lifecycle->model;
	struct ending_waiter *next;

	for (struct ending_waiter *waiter = LIST_FIRST(&lifecycle->endings->waiters); waiter;
	     waiter = next) {
		const bool flushed =
			TAILQ_EMPTY(&model->table->concluded) &&
			(!waiter->for_bulk || TAILQ_EMPTY(&model->table->concluded_in_bulk));

		next = LIST_NEXT(waiter, link);
		if (flushed || model->closed) {
			LIST_REMOVE(waiter, link);
			waiter->resume(waiter, flushed);
		}
	}
}
