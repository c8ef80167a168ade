#include "jobs/lifecycle/verdict.h"

#include "jobs/lifecycle/hooks.h"
#include "jobs/lifecycle/periodic.h"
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

static bool has_fatal_code(const struct job_extra *extra, const Vix__Attempt *attempt)
{
	return attempt->state == STATE(FAILED) &&
	       attempt->ending_case == VIX__ATTEMPT__ENDING_EXIT_CODE &&
	       attempt->exit_code <= MAX_EXIT_CODE && isset(extra->fatal_codes, attempt->exit_code);
}

/* FOREVER if there is to be none. */
static int64_t time_of_retry(struct lifecycle *lifecycle, const struct job *job)
{
	const Vix__Attempt *attempt = &job->run->attempt;
	const struct job_extra *extra = job->extra;

	if (attempt->state == STATE(COMPLETED) || attempt->state == STATE(CANCELLED) ||
	    attempt->fatal || !extra || extra->retries_used >= extra->retries ||
	    was_interrupted_from_outside(lifecycle->model, job->run))
		return FOREVER;
	return clock_add(
		attempt->finished_at,
		timing_backoff(extra->backoff, extra->retries_used + 1, erand48(lifecycle->seed)));
}

static Vix__State plan_retry(struct job_extra *extra, int64_t time)
{
	extra->retries_used++;
	job_set_due_at(extra, time);
	return STATE(WAITING);
}

static Vix__State plan_periodic(struct job *job, int64_t retry_at)
{
	struct job_extra *extra = job->extra;
	const int64_t earliest = periodic_next_round(extra, job->run->attempt.started_at);
	int64_t tick = earliest;
	struct problem ignored;

	extra->extra_run = false;
	if (retry_at != FOREVER && periodic_align(extra, &tick, &ignored) &&
	    MAX(retry_at, clock_wall()) < tick) {
		extra->next_round_at = tick;
		return plan_retry(extra, retry_at);
	}
	job->run->ends_round = true;
	extra->retries_used = 0;
	extra->next_round_at = 0;
	job_set_due_at(extra, earliest);
	return STATE(WAITING);
}

/* A periodic job's round stays open, so that a cancel now ends it, with its hooks. */
static Vix__State plan_repeat(struct job *job)
{
	struct job_extra *extra = job->extra;

	if (job_is_periodic(job)) {
		const int64_t due_at = job_due_at(extra);

		extra->next_round_at =
			job_next_round_at(extra)
				?: periodic_next_round(extra, job->run->attempt.started_at);
		job_set_due_at(extra, due_at);
	}
	return STATE(QUEUED);
}

/* The state in which the job would run again, or else the attempt's own. */
static Vix__State plan_next(struct lifecycle *lifecycle, struct job *job)
{
	const Vix__Attempt *attempt = &job->run->attempt;

	if (attempt->unconfirmed) {
		job->run->ends_round = job_is_periodic(job);
		return attempt->state;
	}
	if (was_interrupted_from_outside(lifecycle->model, job->run) &&
	    job_is_repeatable(lifecycle->model, job))
		return plan_repeat(job);

	const int64_t retry_at = time_of_retry(lifecycle, job);

	if (job_is_periodic(job))
		return plan_periodic(job, retry_at);
	return retry_at == FOREVER ? attempt->state : plan_retry(job->extra, retry_at);
}

void verdict_reach(struct lifecycle *lifecycle, struct job *job)
{
	struct model *model = lifecycle->model;

	if (job->extra) {
		job->extra->first_at = 0;
		job->run->attempt.fatal |= has_fatal_code(job->extra, &job->run->attempt);
	}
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
	hooks_note_unwatched(model, job);
}
