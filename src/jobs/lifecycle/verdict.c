#include "jobs/lifecycle/verdict.h"

#include "jobs/lifecycle/timing.h"
#include "jobs/model/handlers.h"
#include "jobs/model/phase.h"
#include "jobs/model/table.h"
#include "jobs/run/run.h"

enum {
	MOST_CRASHES = 2
};

/* Otherwise the job itself may be the cause, as when it kills its keeper, and that costs a retry.
 */
static bool was_interrupted_from_outside(const struct model *model, const struct run *run)
{
	return run->attempt.state == STATE(INTERRUPTED) &&
	       (run->adopted || run->met_stop || !run->executor->outlives_daemon ||
		!phase_is_running(model->phase));
}

static bool has_retry_left(const struct job *job, const Vix__Attempt *attempt)
{
	return attempt->state != STATE(COMPLETED) && attempt->state != STATE(CANCELLED) &&
	       !attempt->fatal && job->extra && job->extra->retries_used < job->extra->retries;
}

/* The state in which the job would run again, or else the attempt's own. */
static Vix__State plan_next(struct lifecycle *lifecycle, struct job *job)
{
	const Vix__Attempt *attempt = &job->run->attempt;

	if (attempt->unconfirmed)
		return attempt->state;
	if (was_interrupted_from_outside(lifecycle->model, job->run) &&
	    job_is_repeatable(lifecycle->model, job))
		return STATE(QUEUED);

	struct job_extra *extra = job->extra;

	if (job_is_periodic(job) && extra->extra_run) {
		extra->extra_run = false;
		if (job_due_at(extra) > attempt->started_at)
			return STATE(WAITING);
	}
	if (job_is_periodic(job)) {
		job_set_due_at(extra, timing_next_tick(job_due_at(extra), extra->every,
						       attempt->started_at, clock_wall()));
		return STATE(WAITING);
	}
	if (!has_retry_left(job, attempt) ||
	    was_interrupted_from_outside(lifecycle->model, job->run))
		return attempt->state;

	const int64_t backoff =
		timing_backoff(extra->backoff, ++extra->retries_used, erand48(lifecycle->seed));

	job_set_due_at(extra, clock_add(attempt->finished_at, backoff));
	return STATE(WAITING);
}

void verdict_reach(struct lifecycle *lifecycle, struct job *job)
{
	struct model *model = lifecycle->model;

	if (job->extra)
		job->extra->first_at = 0;
	if (job->extra && job->extra->crashes >= MOST_CRASHES) {
		job_conclude(model, job, STATE(FAILED), CAUSE_CRASHES);
		return;
	}

	const Vix__State next = plan_next(lifecycle, job);
	const bool ran_its_course = state_is_final(next) && next != STATE(CANCELLED) &&
				    next != STATE(INTERRUPTED) && !job_is_periodic(job);

	if (job->cancel_requested && !ran_its_course)
		job_conclude(model, job, STATE(CANCELLED), job->cause);
	else
		job_conclude(model, job, next, CAUSE_NONE);
}
