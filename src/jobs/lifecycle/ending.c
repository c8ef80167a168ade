#include "jobs/lifecycle/ending.h"

#include "jobs/lifecycle/finish.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/lifecycle/write.h"
#include "jobs/model/progress.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"

void job_conclude(struct jobs *jobs, struct job *job, Vix__State verdict, enum job_cause cause)
{
	if (state_is_final(job->verdict))
		return;
	if (!job->verdict) {
		if (job->state == STATE(QUEUED))
			queue_withdraw(job_queue(jobs, job), job);
		TAILQ_INSERT_TAIL(&jobs->endings.list, job, link);
		jobs->unsettled++;
	}
	job->verdict = verdict & 0xf;
	job->cause = cause;
	scheduler_wake(jobs);
}

bool ending_write_wish(struct jobs *jobs, const struct job *job)
{
	SCRATCH(arena);
	const Vix__Progress *progress = progress_of(job, job_attempt(job), &arena);
	struct write *write = progress ? write_new(jobs, job, WRITE_PROGRESS, progress, 0) : NULL;

	if (write)
		store_submit(jobs->store, &write->task);
	return write != NULL;
}

/* ---- Each kind of verdict. On a lack of memory they return false, and have done nothing. ---- */

static uint32_t stale_attempt_of(const struct job *job, const Vix__Progress *progress)
{
	if (!job->run || job_is_call(job))
		return 0;
	return progress->attempt_count - (uint32_t)progress->n_attempts;
}

static bool save_progress(struct jobs *jobs, struct job *job)
{
	SCRATCH(arena);
	const Vix__Progress *progress = progress_of(job, job_attempt(job), &arena);
	CLEANUP(free_scoped) struct write *write = NULL;

	if (!progress ||
	    (job_is_durable(job) && !(write = write_new(jobs, job, WRITE_PROGRESS, progress, 0))) ||
	    (job->run && !progress_keep(jobs, job, progress)))
		return false;
	if (!write) {
		run_free(TAKE(job->run));
		return true;
	}
	write->stale_attempt = stale_attempt_of(job, progress);
	write->run = TAKE(job->run);
	store_submit(jobs->store, &TAKE(write)->task);
	return true;
}

static bool carry_on(struct jobs *jobs, struct job *job)
{
	const bool survived_trial = job->run && job->run->attempt.state != STATE(INTERRUPTED);

	if ((job->run || job->start_recorded) && !save_progress(jobs, job))
		return false;
	if (survived_trial)
		job->suspect = false;
	job->start_recorded = false;
	job->verdict = STATE(UNSPECIFIED);
	jobs->unsettled--;
	job_schedule(jobs, job);
	watchers_tell(&(struct job_news){.event = JOB_CHANGED, .job = job});
	return true;
}

static bool end_submitted_call(struct jobs *jobs, struct job *job)
{
	if (job->needed) {
		struct write *write = write_new(jobs, job, WRITE_NOTHING, NULL, 0);

		if (!write)
			return false;
		store_submit(jobs->store, &write->task);
	}
	finish_into_history(jobs, job);
	return true;
}

static bool end_posted_call(struct jobs *jobs, struct job *job)
{
	struct write *write = write_new(jobs, job, WRITE_DROP, NULL, 0);

	if (write)
		write_and_finish(jobs, job, write);
	return write != NULL;
}

static bool end_with_record(struct jobs *jobs, struct job *job)
{
	struct write *write = write_new_record(jobs, job);

	if (!write)
		return false;
	retention_note_due(jobs);
	if (!job_is_durable(job)) {
		finish_and_write(jobs, job, write);
		return true;
	}
	write_and_finish(jobs, job, write);
	if (job->verdict != STATE(COMPLETED))
		watchers_tell(&(struct job_news){.event = JOB_DOOMED, .job = job});
	return true;
}

static bool carry_out(struct jobs *jobs, struct job *job)
{
	if (!state_is_final(job->verdict))
		return carry_on(jobs, job);
	if (job_is_call(job) && job->verb == VERB(SUBMIT))
		return end_submitted_call(jobs, job);
	if (job_is_call(job) && job->verb == VERB(POST) && job->verdict == STATE(COMPLETED))
		return end_posted_call(jobs, job);
	return end_with_record(jobs, job);
}

static void try_again(struct vix_timer *timer)
{
	scheduler_wake(CONTAINER_OF(timer, struct jobs, endings.retry));
}

void endings_flush(struct jobs *jobs)
{
	struct endings *endings = &jobs->endings;
	struct job *job;

	while (!jobs->closed && (job = TAILQ_FIRST(&endings->list))) {
		TAILQ_REMOVE(&endings->list, job, link);
		if (!carry_out(jobs, job)) {
			TAILQ_INSERT_HEAD(&endings->list, job, link);
			vix_timer_start(jobs->context, &endings->retry, 100 * MILLISECOND,
					try_again, NULL);
			return;
		}
	}
}
