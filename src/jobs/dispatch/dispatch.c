#include "jobs/dispatch/dispatch.h"

#include "base/spin.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/requests/requests.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"
#include "log/log.h"

#define FIRST_REST (10 * MILLISECOND)
#define LONGEST_REST (2 * SECOND)

enum {
	SUBMIT_CALL_LANES = ALL_LANES & ~DURABLE_LANES & ~SUBMIT_LANE(KIND_COMMAND)
};

void dispatch_init(struct jobs *jobs)
{
	const int64_t seed = clock_wall();

	jobs->dispatch.threads = vix_pool_get_metrics(vix_context_pool(jobs->context)).worker_count;
	memcpy(jobs->dispatch.seed, &seed, sizeof(jobs->dispatch.seed));
}

void dispatch_release(struct jobs *jobs)
{
	vix_timer_cancel(&jobs->dispatch.rest_timer);
	spares_release(&jobs->dispatch.spare_runs);
}

/* ---- What running jobs hold ---- */

static bool can_crash_daemon(const struct jobs *jobs, const struct job *job)
{
	const struct handler *handler = job_handler(jobs, job);

	return handler && handler->plugin;
}

static struct window *window_of(struct jobs *jobs, const struct job *job)
{
	return &jobs->dispatch.windows[job_is_durable(job)];
}

static int64_t cost_of(const struct jobs *jobs, const struct job *job)
{
	return job_handler(jobs, job) ? jobs->handlers[job->handler].cost : 0;
}

/* Calls answer within a spin. Commands do not, and need the cores for themselves. */
static void spin_for(struct jobs *jobs, const struct job *job)
{
	if (jobs->dispatch.spinning == job_is_call(job) || !jobs->store)
		return;
	jobs->dispatch.spinning = job_is_call(job);
	vix_context_set_spin(jobs->context, jobs->dispatch.spinning ? SPIN_SYNC_LIMIT : 0);
	store_set_spinning(jobs->store, jobs->dispatch.spinning);
}

void dispatch_enter(struct run *run, bool with_slot)
{
	struct jobs *jobs = run->jobs;
	struct dispatch *dispatch = &jobs->dispatch;
	struct job *job = run->job;

	spin_for(jobs, job);
	job_move(jobs, job, STATE(RUNNING));
	run->has_slot = with_slot;
	if (with_slot)
		job_queue(jobs, job)->slots_taken++;
	else
		lookahead_add(&job_queue(jobs, job)->lookahead, run);
	LIST_INSERT_HEAD(&dispatch->runs[job->kind], run, link);
	dispatch->run_count++;
	if (job->kind == KIND_POOL_CALL) {
		run->cost = cost_of(jobs, job);
		window_of(jobs, job)->cost += run->cost;
		window_of(jobs, job)->length++;
	}
	run->in_plugin = can_crash_daemon(jobs, job);
	if (run->in_plugin) {
		dispatch->plugin_calls++;
		dispatch->trial = job->suspect;
	}
}

void dispatch_leave_plugin(struct run *run)
{
	struct dispatch *dispatch = &run->jobs->dispatch;

	if (!run->in_plugin)
		return;
	run->in_plugin = false;
	dispatch->plugin_calls--;
	dispatch->trial = false;
	scheduler_wake(run->jobs);
}

void dispatch_leave(struct run *run)
{
	struct jobs *jobs = run->jobs;
	struct dispatch *dispatch = &jobs->dispatch;
	struct job *job = run->job;

	run->stage = RUN_OVER;
	if (run->loans > 0)
		dispatch->lending_count--;
	else if (run->has_slot)
		job_queue(jobs, job)->slots_taken--;
	else
		lookahead_remove(&job_queue(jobs, job)->lookahead, run);
	LIST_REMOVE(run, link);
	dispatch->run_count--;
	if (job->kind == KIND_POOL_CALL) {
		window_of(jobs, job)->cost -= run->cost;
		window_of(jobs, job)->length--;
	}
	dispatch_leave_plugin(run);
}

void dispatch_learn_cost(const struct run *run)
{
	int64_t *cost = &run->jobs->handlers[run->job->handler].cost;
	const int64_t taken = run->attempt.finished_at - run->attempt.started_at;

	*cost += (MIN(MAX(taken, 0), WINDOW_TIME) - *cost) / 4;
}

static struct run *find_active_run(struct jobs *jobs, uint64_t id)
{
	const struct job *job = job_find(jobs, id);

	return job && job->run && job->run->stage == RUN_ACTIVE ? job->run : NULL;
}

uint32_t jobs_lend_slot(struct jobs *jobs, uint64_t id)
{
	struct run *run = find_active_run(jobs, id);

	if (!run)
		return 0;
	if (run->loans++ == 0) {
		job_queue(jobs, run->job)->slots_taken--;
		jobs->dispatch.lending_count++;
		scheduler_wake(jobs);
	}
	return run->attempt.number;
}

void jobs_reclaim_slot(struct jobs *jobs, uint64_t id, uint32_t attempt)
{
	struct run *run = find_active_run(jobs, id);

	if (run && run->attempt.number == attempt && run->loans > 0 && --run->loans == 0) {
		job_queue(jobs, run->job)->slots_taken++;
		jobs->dispatch.lending_count--;
	}
}

/* ---- Shortages ---- */

static void end_rest(struct vix_timer *timer)
{
	struct jobs *jobs = CONTAINER_OF(timer, struct jobs, dispatch.rest_timer);

	jobs->dispatch.resting_lanes = 0;
	scheduler_wake(jobs);
}

void dispatch_note_shortage(struct jobs *jobs, unsigned lanes, const char *cause)
{
	struct dispatch *dispatch = &jobs->dispatch;

	if (dispatch->rest == 0)
		log_warning("a job could not start, and stays queued: %s", cause);
	if (!dispatch->resting_lanes) {
		dispatch->rest = MIN(MAX(dispatch->rest * 2, FIRST_REST), LONGEST_REST);
		vix_timer_start(jobs->context, &dispatch->rest_timer, dispatch->rest, end_rest,
				NULL);
	}
	dispatch->resting_lanes |= lanes;
}

void dispatch_end_shortage(struct jobs *jobs)
{
	jobs->dispatch.rest = 0;
	jobs->dispatch.resting_lanes = 0;
	vix_timer_cancel(&jobs->dispatch.rest_timer);
}

/* ---- Choosing ---- */

static bool fits_window(struct jobs *jobs, const struct job *job)
{
	const struct window *window = window_of(jobs, job);
	const size_t threads = jobs->dispatch.threads;

	return window->length < threads ||
	       (window->length < WINDOW_LENGTH &&
		window->cost + cost_of(jobs, job) <= (int64_t)threads * WINDOW_TIME);
}

static bool is_held_back(struct jobs *jobs, const struct job *job)
{
	const struct dispatch *dispatch = &jobs->dispatch;

	if (job->kind == KIND_POOL_CALL && !fits_window(jobs, job))
		return true;
	if (dispatch->plugin_calls > 0 && (dispatch->trial || job->suspect) &&
	    can_crash_daemon(jobs, job))
		return true;
	return run_needs_record(jobs, job) && store_trouble(jobs->store);
}

/* Returns the lanes that must wait because of this job. */
static unsigned try_to_start(struct jobs *jobs, struct job *job)
{
	if (job->paged_out) {
		/* Nothing overtakes it but `submit` calls, which never wait for the disk. */
		work_page_in(jobs, job);
		return ALL_LANES & ~SUBMIT_CALL_LANES;
	}
	if (is_held_back(jobs, job))
		return job_lane(job);
	if (job_is_overdue(job))
		job_conclude(jobs, job, STATE(TIMED_OUT), CAUSE_DEADLINE);
	else if (!run_begin(jobs, job))
		dispatch_note_shortage(jobs, ALL_LANES, "out of memory");
	return jobs->dispatch.resting_lanes;
}

static void give_slot(struct queue *queue, struct run *run)
{
	lookahead_remove(&queue->lookahead, run);
	run->has_slot = true;
	queue->slots_taken++;
	if (run->stage == RUN_RECORDED)
		run_launch(run);
}

static unsigned open_lanes(const struct jobs *jobs)
{
	return drain_open_lanes(&jobs->drain) & ~jobs->dispatch.resting_lanes;
}

/* False if the runs were taken back instead, as they are when one of them meets a shortage. */
static bool give_slots(const struct jobs *jobs, struct queue *queue)
{
	while (lookahead_keeps_order(queue, open_lanes(jobs))) {
		if (queue->lookahead.count == 0 || !queue_has_room(queue))
			return true;
		give_slot(queue, queue->lookahead.runs[0]);
	}
	return false;
}

static void dispatch_queue(struct jobs *jobs, struct queue *queue)
{
	if (!give_slots(jobs, queue))
		return;

	const bool refills = lookahead_runs_low(&queue->lookahead);
	unsigned lanes = open_lanes(jobs);
	struct job *job;

	while ((job = queue_first(queue, lanes)) &&
	       (queue_has_room(queue) || (refills && lookahead_wants(queue, job))))
		lanes &= ~try_to_start(jobs, job);
}

void dispatch_all(struct jobs *jobs)
{
	struct dispatch *dispatch = &jobs->dispatch;
	const size_t count = jobs->queues.count;

	if (jobs->metrics.in_state[STATE(QUEUED)] == 0 && LIST_EMPTY(&dispatch->runs[KIND_COMMAND]))
		return;
	dispatch->now = clock_wall();
	/* The queues take turns at being first, since they share the window. */
	dispatch->first_queue = (dispatch->first_queue + 1) % count;
	for (size_t i = 0; i < count; i++) {
		struct queue *queue = jobs->queues.all[(dispatch->first_queue + i) % count];

		if (!queue->paused &&
		    (queue->in_state[STATE(QUEUED)] > 0 || queue->lookahead.count > 0))
			dispatch_queue(jobs, queue);
	}
}

bool dispatch_has_backlog(const struct jobs *jobs, unsigned lanes)
{
	for (size_t i = 0; i < jobs->queues.count; i++)
		if (!jobs->queues.all[i]->paused && queue_first(jobs->queues.all[i], lanes))
			return true;
	return false;
}
