#include "jobs/lifecycle/cancel.h"

#include "jobs/lifecycle/write.h"
#include "jobs/model/keys.h"
#include "jobs/model/table.h"
#include "jobs/run/run.h"

static bool store_request(struct lifecycle *lifecycle, const struct job *job)
{
	SCRATCH(arena);
	const Vix__Progress *progress = progress_of(job, &job->run->attempt, &arena);
	struct write *write =
		progress ? write_new(lifecycle, job, WRITE_PROGRESS, progress, 0) : NULL;

	if (write)
		store_submit(lifecycle->model->store, &write->task);
	return write != NULL;
}

bool job_cancel(struct lifecycle *lifecycle, struct job *job, struct cancellation how)
{
	if (state_is_final(job->verdict))
		return true;
	if (job->run)
		run_take_back(job->run);
	if (!job_is_new(job) && (job->verdict || !job->run)) {
		(how.in_bulk ? job_conclude_in_bulk : job_conclude)(lifecycle->model, job,
								    STATE(CANCELLED), how.cause);
		return true;
	}
	job->cancel_requested = true;
	job->cause = how.cause;
	if (!job->run)
		return true;
	job->run->executor->end(job->run, STATE(CANCELLED), how.force);
	return !job_is_durable(job) || store_request(lifecycle, job);
}

static bool was_retried_since(const struct job *job, int64_t time)
{
	SCRATCH(arena);
	const Vix__Progress *progress = progress_unpack(job->extra->progress, &arena);

	return progress && progress->retried_at > time;
}

/* With `once` the older job was retried. If it runs, it may yet make the successor needless. */
static bool replaces(const struct job *job, const struct job *older, bool at_start_up)
{
	if (job->extra->once)
		return older->extra->once && !older->run;
	return !(at_start_up && was_retried_since(older, job->submitted_at));
}

void job_replace_older(struct lifecycle *lifecycle, const struct job *job, bool at_start_up)
{
	const struct key *key = job_key(job);

	if (!key || !(job->extra->replaces || job->extra->once))
		return;
	for (struct job *other = key_next_job(key, NULL); other; other = key_next_job(key, other))
		if (other->id < job->id && !other->cancel_requested &&
		    replaces(job, other, at_start_up))
			job_cancel(lifecycle, other,
				   (struct cancellation){.cause = CAUSE_REPLACED});
}
