#include "jobs/lifecycle/placement.h"

#include <inttypes.h>

#include "jobs/lifecycle/periodic.h"
#include "jobs/model/demand.h"
#include "jobs/model/handlers.h"
#include "jobs/model/keys.h"
#include "jobs/model/phase.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/run/run.h"
#include "log/log.h"

#define CALENDAR_BACKOFF (5 * SECOND)
#define CALENDAR_REVIEW HOUR /* by then, a clock that was wrong at boot has been set */

bool job_is_overdue(const struct job *job)
{
	return job->extra && job->extra->deadline && clock_wall() >= job->extra->deadline;
}

static bool is_possible(const struct model *model, const struct job *job)
{
	struct problem ignored;

	return demand_is_possible(job_demand(job), job_queue(model, job), &ignored);
}

enum obstacle job_own_obstacle(const struct model *model, const struct job *job)
{
	const struct job_extra *extra = job->extra;

	if (job->held)
		return OBSTACLE_HOLD;
	if (job_lacks_handler(model, job))
		return OBSTACLE_HANDLER;
	if (!extra)
		return OBSTACLE_NONE;
	if (extra->unmet_count > 0)
		return OBSTACLE_DEPENDENCY;
	/* A periodic job that overruns its period would never let a drain end. */
	if (job_is_periodic(job) && job->state != STATE(QUEUED) && !phase_is_running(model->phase))
		return OBSTACLE_STOP;
	if (extra->early)
		return OBSTACLE_TIME;
	if (extra->key && key_owner(extra->key) && key_owner(extra->key) != job)
		return OBSTACLE_KEY;
	if (extra->demand && !is_possible(model, job))
		return OBSTACLE_DEMAND;
	return OBSTACLE_NONE;
}

/* A `submit` job that a stop keeps from starting cannot wait for the next daemon. */
static bool is_shut_out(const struct lifecycle *lifecycle, const struct job *job)
{
	return !job_is_durable(job) && !phase_starts(lifecycle->model->phase,
						     job_executor(lifecycle->runs, job)->pure_wait);
}

/* Concludes a job that is never to start, and says whether it did. */
static bool end_unstarted(struct lifecycle *lifecycle, struct job *job)
{
	struct model *model = lifecycle->model;

	if (job->cancel_requested)
		job_conclude(model, job, STATE(CANCELLED), job->cause);
	else if (job->changing) /* which may take the cause away */
		return false;
	else if (job->extra && job->extra->failed_count > 0 && lifecycle->revivals > 0)
		lifecycle->skips_put_off = true;
	else if (job->extra && job->extra->failed_count > 0)
		job_conclude_in_bulk(model, job, STATE(SKIPPED), CAUSE_DEPENDENCY);
	else if (job_is_overdue(job))
		job_conclude_in_bulk(model, job, STATE(TIMED_OUT), CAUSE_DEADLINE);
	else if (is_shut_out(lifecycle, job))
		job_conclude(model, job, STATE(INTERRUPTED), CAUSE_STOP);
	return job->verdict;
}

void job_pass_key_on(struct lifecycle *lifecycle, struct job *job)
{
	struct key *key = job_key(job);

	if (!key || key_owner(key) != job)
		return;
	key_release(key);
	for (struct job *other = key_next_job(key, NULL); other && !key_owner(key);
	     other = key_next_job(key, other))
		if (other != job && !job_is_new(other))
			job_place(lifecycle, other);
}

void job_place(struct lifecycle *lifecycle, struct job *job)
{
	struct model *model = lifecycle->model;
	const Vix__State state = job_own_obstacle(model, job) ? STATE(WAITING) : STATE(QUEUED);

	if (job->run && (state == STATE(WAITING) || job_is_overdue(job)))
		run_take_back(job->run);
	if (job->verdict || job->run)
		return;
	if (state != job->state) {
		if (job->extra)
			job->extra->queued_at = clock_wall();
		job_move(model, job, state);
	}
	if (state == STATE(WAITING))
		job_pass_key_on(lifecycle, job);
	else if (job_key(job))
		key_set_owner(job_key(job), job);
	if (!end_unstarted(lifecycle, job))
		work_page_out(model, job);
	model_wake(model);
}

static void become_due(struct vix_timer *timer)
{
	struct job_extra *extra = CONTAINER_OF(timer, struct job_extra, due_timer);

	extra->early = false;
	job_place(extra->lifecycle, extra->job);
}

static void meet_deadline(struct vix_timer *timer)
{
	struct job_extra *extra = CONTAINER_OF(timer, struct job_extra, deadline_timer);

	job_place(extra->lifecycle, extra->job);
}

static void read_calendar_again(struct vix_timer *timer)
{
	struct job_extra *extra = CONTAINER_OF(timer, struct job_extra, due_timer);

	job_schedule(extra->lifecycle, extra->job);
}

static void review_calendar(struct vix_timer *timer)
{
	struct job_extra *extra = CONTAINER_OF(timer, struct calendar, review)->owner;

	if (!extra->early)
		return;
	periodic_correct(extra);
	job_schedule(extra->lifecycle, extra->job);
}

static void move_to_tick(struct job_extra *extra)
{
	struct problem problem;
	const bool dated = extra->next_round_at || periodic_align(extra, &extra->due_at, &problem);

	if (!dated && !extra->undated)
		log_error("job %" PRIu64 " has no time: %s", extra->job->id, problem.text);
	extra->undated = !dated;
}

static void start_timers(struct vix_context *context, struct job_extra *extra)
{
	move_to_tick(extra);

	const int64_t due_at = job_due_at(extra);
	const int64_t wait = due_at && !extra->extra_run ? due_at - clock_wall() : 0;

	extra->early = wait > 0 || (extra->undated && !extra->extra_run);
	if (extra->early && extra->undated)
		vix_timer_start(context, &extra->due_timer, CALENDAR_BACKOFF, read_calendar_again,
				NULL);
	else if (extra->early && job_follows_wall_clock(extra))
		vix_timer_start_at(context, &extra->due_timer, due_at, become_due, NULL);
	else if (extra->early)
		vix_timer_start_at_boottime(context, &extra->due_timer,
					    clock_add(clock_boottime(), wait), become_due, NULL);
	if (extra->early && extra->calendar)
		vix_timer_start_at_boottime(context, &extra->calendar->review,
					    clock_boottime() + CALENDAR_REVIEW, review_calendar,
					    NULL);
	if (extra->deadline)
		vix_timer_start_at(context, &extra->deadline_timer, extra->deadline, meet_deadline,
				   NULL);
}

void job_schedule(struct lifecycle *lifecycle, struct job *job)
{
	if (job->extra) {
		job->extra->lifecycle = lifecycle;
		start_timers(lifecycle->model->context, job->extra);
	}
	job_place(lifecycle, job);
}
