#include "jobs/verdict.h"

#include "jobs/scheduler.h"
#include "jobs/timing.h"

static bool has_retry_left(const struct job *job, Vix__State state)
{
	return (state == STATE(FAILED) || state == STATE(TIMED_OUT)) && job->extra &&
	       job->extra->retries_used < job->extra->retries;
}

/* The state in which the job would run again, or else the attempt's own. */
static Vix__State plan_next(struct jobs *jobs, struct job *job, const Vix__Attempt *attempt)
{
	struct job_extra *extra = job->extra;

	if (attempt->unconfirmed)
		return attempt->state;
	if (attempt->state == STATE(INTERRUPTED) && job_is_repeatable(jobs, job))
		return STATE(QUEUED);
	if (extra && extra->every) {
		extra->due_at = timing_next_tick(extra->due_at, extra->every, attempt->started_at,
						 clock_wall());
		return STATE(WAITING);
	}
	if (!has_retry_left(job, attempt->state))
		return attempt->state;

	const double chance = erand48(jobs->dispatch.seed);

	extra->retries_used++;
	extra->due_at = clock_add(attempt->finished_at,
				  timing_backoff(extra->backoff, extra->retries_used, chance));
	return STATE(WAITING);
}

void verdict_reach(struct jobs *jobs, struct job *job, const Vix__Attempt *attempt)
{
	if (job->extra && job->extra->crashes >= MOST_CRASHES) {
		job_conclude(jobs, job, STATE(FAILED), CAUSE_CRASHES);
		return;
	}

	const Vix__State next = plan_next(jobs, job, attempt);
	const bool ran_its_course = state_is_final(next) && next != STATE(CANCELLED) &&
				    next != STATE(INTERRUPTED) &&
				    !(job->extra && job->extra->every);

	if (job->cancelled && !ran_its_course)
		job_conclude(jobs, job, STATE(CANCELLED), job->cause);
	else
		job_conclude(jobs, job, next, CAUSE_NONE);
}
