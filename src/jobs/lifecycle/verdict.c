#include "jobs/lifecycle/verdict.h"

#include "jobs/lifecycle/timing.h"
#include "jobs/scheduler.h"

static bool has_retry_left(const struct job *job, Vix__State state)
{
	return (state == STATE(FAILED) || state == STATE(TIMED_OUT)) && job->extra &&
	       job->extra->retries_used < job->extra->retries;
}

static Vix__State back_off(struct jobs *jobs, struct job_extra *extra, uint32_t round, int64_t from)
{
	const double chance = erand48(jobs->dispatch.seed);

	extra->due_at = clock_add(from, timing_backoff(extra->backoff, round, chance));
	return STATE(WAITING);
}

/* What kills a keeper may do so every time, so only the first such interruption costs no pause. */
static Vix__State plan_repeat(struct jobs *jobs, struct job *job)
{
	struct job_extra *extra = job->extra;

	if (!extra || job_is_call(job) || jobs->drain.stage != DRAIN_NONE ||
	    extra->interruptions++ == 0)
		return STATE(QUEUED);
	return back_off(jobs, extra, extra->interruptions - 1, clock_wall());
}

/* The state in which the job would run again, or else the attempt's own. */
static Vix__State plan_next(struct jobs *jobs, struct job *job, const Vix__Attempt *attempt)
{
	struct job_extra *extra = job->extra;

	if (attempt->unconfirmed)
		return attempt->state;
	if (attempt->state == STATE(INTERRUPTED) && job_is_repeatable(jobs, job))
		return plan_repeat(jobs, job);
	if (extra && extra->every) {
		extra->due_at = timing_next_tick(extra->due_at, extra->every, attempt->started_at,
						 clock_wall());
		return STATE(WAITING);
	}
	if (!has_retry_left(job, attempt->state))
		return attempt->state;
	extra->interruptions = 0;
	return back_off(jobs, extra, ++extra->retries_used, attempt->finished_at);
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
