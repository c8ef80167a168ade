#include "jobs/lifecycle/placement.h"

#include "jobs/model/keys.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"

static bool needs_extra(const Vix__Options *options)
{
	return options->timeout || options->deadline || options->delay || options->at ||
	       options->every || options->retries || options->key.len > 0;
}

bool job_apply_options(struct jobs *jobs, struct job *job, const struct queue *queue,
		       const Vix__Options *options)
{
	job->queue = queue->number;
	job->rank = (unsigned)(HIGHEST_PRIORITY - (options ? options->priority : 0)) & 7;
	if (!options || !needs_extra(options))
		return true;

	struct job_extra *extra = job_extra(jobs, job);

	if (!extra)
		return false;
	extra->timeout = options->timeout;
	extra->deadline = options->deadline;
	extra->every = options->every;
	extra->backoff = options->backoff;
	extra->retries = options->retries;
	extra->at = options->at;
	if (options->at)
		extra->due_at = options->at;
	else if (options->delay || options->every)
		extra->due_at = clock_add(job->submitted_at, options->delay);
	return options->key.len == 0 || (extra->key = keys_add(&jobs->keys, options->key, job));
}

bool job_is_overdue(const struct job *job)
{
	return job->extra && job->extra->deadline && clock_wall() >= job->extra->deadline;
}

bool job_sits_out_stop(const struct jobs *jobs, const struct job *job)
{
	return job->extra && job->extra->every && job->state != STATE(QUEUED) &&
	       jobs->drain.stage != DRAIN_NONE;
}

static bool must_wait(const struct jobs *jobs, const struct job *job)
{
	const struct job_extra *extra = job->extra;

	if (job_is_call(job) && job->handler == HANDLER_MISSING)
		return true;
	return extra &&
	       (extra->early || !LIST_EMPTY(&extra->dependencies) || job_sits_out_stop(jobs, job));
}

void job_place(struct jobs *jobs, struct job *job)
{
	if (job->verdict || job->run)
		return;

	const Vix__State state = must_wait(jobs, job) ? STATE(WAITING) : STATE(QUEUED);

	if (state != job->state) {
		if (job->extra)
			job->extra->queued_at = clock_wall();
		job_move(jobs, job, state);
	}
	if (job->cancelled)
		job_conclude(jobs, job, STATE(CANCELLED), job->cause);
	else if (job->extra && job->extra->failed_dependency)
		job_conclude(jobs, job, STATE(SKIPPED), CAUSE_DEPENDENCY);
	else if (job_is_overdue(job))
		job_conclude(jobs, job, STATE(TIMED_OUT), CAUSE_DEADLINE);
	else if (drain_shuts_out(&jobs->drain, job))
		job_conclude(jobs, job, STATE(INTERRUPTED), CAUSE_STOP);
	else
		work_page_out(jobs, job);
	scheduler_wake(jobs);
}

static void become_due(struct vix_timer *timer)
{
	struct job_extra *extra = CONTAINER_OF(timer, struct job_extra, due_timer);

	extra->early = false;
	job_place(extra->jobs, extra->job);
}

static void meet_deadline(struct vix_timer *timer)
{
	struct job_extra *extra = CONTAINER_OF(timer, struct job_extra, deadline_timer);

	if (extra->job->run)
		run_take_back(extra->job->run);
	else
		job_place(extra->jobs, extra->job);
}

/* A wall-clock timer takes a descriptor on first use; short of one, the monotonic clock serves. */
static void start_at(struct jobs *jobs, struct vix_timer *timer, int64_t time,
		     vix_timer_function *fire)
{
	if (vix_timer_start_at(jobs->context, timer, time, fire, NULL) != VIX_OK)
		vix_timer_start(jobs->context, timer, MAX(time - clock_wall(), 0), fire, NULL);
}

static void start_timers(struct jobs *jobs, struct job_extra *extra)
{
	const int64_t wait = extra->due_at ? extra->due_at - clock_wall() : 0;

	/* A time that was asked for follows the wall clock. A duration does not. */
	extra->early = wait > 0;
	if (extra->early && extra->due_at == extra->at)
		start_at(jobs, &extra->due_timer, extra->at, become_due);
	else if (extra->early)
		vix_timer_start(jobs->context, &extra->due_timer, wait, become_due, NULL);
	if (extra->deadline)
		start_at(jobs, &extra->deadline_timer, extra->deadline, meet_deadline);
}

void job_schedule(struct jobs *jobs, struct job *job)
{
	if (job->extra)
		start_timers(jobs, job->extra);
	job_place(jobs, job);
}
