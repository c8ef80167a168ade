#include "jobs/drain.h"

#include <inttypes.h>

#include "jobs/dispatch/dispatch.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/lifecycle/write.h"
#include "jobs/model/handlers.h"
#include "jobs/model/obstacle.h"
#include "jobs/model/settings.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/requests/retry.h"
#include "jobs/requests/wait.h"
#include "jobs/run/run.h"
#include "log/log.h"
#include "proto/bytes.h"
#include "proto/names.h"

#define KEEPERS_MARGIN (10 * SECOND)	/* after KILL, for a keeper to see that all are gone */
#define LEAST_GRACE (100 * MILLISECOND) /* for a handler to see its token */
#define COMMIT_TIME (30 * SECOND)

static struct model *model_of(const struct drain *drain)
{
	return drain->service->model;
}

static int64_t grace_of(const struct drain *drain)
{
	return MAX(model_of(drain)->settings->kill_grace, LEAST_GRACE);
}

int64_t drain_done_by(const struct drain *drain)
{
	if (drain->phase.stage == STOP_NONE)
		return FOREVER;
	if (drain->phase.stage == STOP_WAITING)
		return clock_add(drain->wait_end, grace_of(drain) + KEEPERS_MARGIN + COMMIT_TIME);
	return clock_add(drain->stage_end, KEEPERS_MARGIN + COMMIT_TIME);
}

/* ---- The stages ---- */

static void time_is_up(struct vix_timer *timer)
{
	model_wake(model_of(CONTAINER_OF(timer, struct drain, timer)));
}

static void wake_at(struct drain *drain, int64_t time)
{
	vix_timer_cancel(&drain->timer);
	if (time != FOREVER)
		vix_timer_start(model_of(drain)->context, &drain->timer,
				MAX(time - clock_monotonic(), 0), time_is_up, NULL);
}

static void enter(struct drain *drain, enum stop_stage stage, int64_t end)
{
	drain->phase.stage = stage;
	drain->stage_end = end;
	wake_at(drain, end);
	model_wake(model_of(drain));
	drain->events->changed(drain->events->data);
}

static bool must_end(const struct drain *drain, const struct run *run)
{
	if (drain->phase.stage == STOP_WAITING)
		return run->executor->pure_wait;
	return !run->executor->outlives_daemon || !job_is_durable(run->job) || drain->interrupting;
}

/* Applies the stage to every job. */
static void wind_down(struct drain *drain)
{
	struct job_index *index = &model_of(drain)->table->index;
	size_t position = index_position(index, 0);
	struct job *job;

	if (!phase_is_draining(&drain->phase))
		runs_take_back(drain->service->runs, NULL);
	while ((job = index_next(index, &position))) {
		if (job_is_new(job) || job->verdict)
			continue;
		if (!job->run && !job_is_durable(job))
			job_place(drain->service->lifecycle, job);
		else if (job->run && must_end(drain, job->run))
			run_interrupt(job->run);
	}
}

static void begin_ending(struct drain *drain)
{
	const Vix__Policy last = drain->phase.policy < POLICY(DETACH)
					 ? model_of(drain)->settings->drain_then
					 : drain->phase.policy;

	drain->interrupting = last == POLICY(INTERRUPT);
	enter(drain, STOP_ENDING, clock_add(clock_monotonic(), grace_of(drain)));
	wind_down(drain);
}

static bool has_work_to_wait_for(const struct drain *drain)
{
	const struct service *service = drain->service;
	struct store *store = service->model->store;
	const struct activity activity = runs_activity(service->runs);
	const unsigned lasting = OBSTACLE_BIT(PAUSE) | OBSTACLE_BIT(STOP) | OBSTACLE_BIT(STORE) |
				 OBSTACLE_BIT(WORKER_DOWN) |
				 (activity.suspended ? HELD_UP_BY_OTHERS : 0);

	if (activity.working || activity.lending ||
	    dispatch_has_backlog(service->dispatch, lasting))
		return true;
	store_hurry(store);
	/* A job that ends may release others. */
	return !service_is_settled(service) && !store_trouble(store);
}

static void advance_waiting(struct drain *drain)
{
	if (drain->phase.policy < POLICY(DETACH) && has_work_to_wait_for(drain)) {
		if (clock_monotonic() < drain->wait_end)
			return;
		log_warning("the wait has run out; running: %zu, queued: %" PRIu64,
			    drain->service->runs->holdings.count,
			    model_of(drain)->table->in_state[STATE(QUEUED)]);
	}
	begin_ending(drain);
}

/* Among the runs that outlive the daemon, or among those within it. */
static bool has_runs_to_end(const struct drain *drain, bool outliving)
{
	const struct runs *runs = drain->service->runs;
	const struct run *run;

	LIST_FOREACH(run, &runs->all, link)
		if (run->executor->outlives_daemon == outliving && must_end(drain, run))
			return true;
	return !outliving && runs->detached_count > 0;
}

static void advance_ending(struct drain *drain)
{
	const int64_t now = clock_monotonic();
	const int64_t keepers_end = clock_add(drain->stage_end, KEEPERS_MARGIN);

	if (now < drain->stage_end && has_runs_to_end(drain, false))
		return;
	if (now < keepers_end && has_runs_to_end(drain, true)) {
		wake_at(drain, now < drain->stage_end ? drain->stage_end : keepers_end);
		return;
	}
	if (drain->phase.exiting)
		store_abandon(model_of(drain)->store);
	drain->committed = false;
	enter(drain, STOP_COMMITTING, now + COMMIT_TIME);
}

static ProtobufCBinaryData name_of(const Vix__Job *work)
{
	return work->command && work->command->n_arguments > 0 ? work->command->arguments[0]
							       : work->handler;
}

static void log_left_behind(const struct drain *drain, const struct run *run)
{
	const struct job *job = run->job;
	const ProtobufCBinaryData packed = work_pieces(model_of(drain), job).description;
	SCRATCH(arena);
	const Vix__Job *work = vix__job__unpack(&arena.allocator, packed.len, packed.data);

	if (!run->executor->outlives_daemon)
		log_error("job %" PRIu64 " is left behind: its handler %s ignores its token",
			  job->id, job_handler(model_of(drain), job)->name);
	else if (work)
		log_info("job %" PRIu64 " (%.*s) is left running%s", job->id,
			 BYTES_FORMAT(name_of(work)),
			 drain->phase.exiting ? ", for the next vixd to adopt" : "");
}

static void answer_tickets(struct drain *drain, const char *refusal)
{
	struct watcher *watcher;

	while ((watcher = LIST_FIRST(&drain->tickets))) {
		struct ticket *ticket = CONTAINER_OF(watcher, struct ticket, watcher);

		LIST_REMOVE(watcher, link);
		if (refusal)
			ticket_refuse(ticket, ERROR_CODE(WRONG_STATE), "%s", refusal);
		else
			ticket_answer(ticket, NULL);
	}
}

static void finish(struct drain *drain)
{
	const struct run *run;

	LIST_FOREACH(run, &drain->service->runs->all, link)
		log_left_behind(drain, run);
	if (!drain->committed)
		log_error("the disk does not answer, so the last outcomes may not be on it");
	log_info("stopped; unfinished jobs: %zu", model_of(drain)->table->index.job_count);
	enter(drain, STOP_DONE, FOREVER);
	waits_check_idle(drain->service);
	answer_tickets(drain, NULL);
	if (drain->phase.exiting)
		drain->events->finished(drain->events->data,
					drain->committed &&
						!drain->service->lifecycle->writes->lost &&
						!has_runs_to_end(drain, false));
}

static void barrier_passed(struct store_task *task, const struct store_failure *failure)
{
	struct drain *drain = CONTAINER_OF(task, struct drain, barrier);

	drain->barrier_pending = false;
	drain->committed = failure || service_is_settled(drain->service) ||
			   drain->service->lifecycle->writes->lost;
	model_wake(model_of(drain));
}

static void advance_committing(struct drain *drain)
{
	if (drain->committed || clock_monotonic() >= drain->stage_end) {
		finish(drain);
	} else if (!drain->barrier_pending) {
		drain->barrier_pending = true;
		drain->barrier = (struct store_task){.mode = STORE_WRITE, .done = barrier_passed};
		store_submit(model_of(drain)->store, &drain->barrier);
	}
}

void drain_advance(struct drain *drain)
{
	if (drain->phase.stage == STOP_WAITING)
		advance_waiting(drain);
	else if (drain->phase.stage == STOP_ENDING)
		advance_ending(drain);
	else if (drain->phase.stage == STOP_COMMITTING)
		advance_committing(drain);
}

/* ---- Requests ---- */

static void log_policy(const struct drain *drain)
{
	log_info("%s by the policy %s; running: %zu, queued: %" PRIu64,
		 drain->phase.exiting ? "shutting down" : "stopping",
		 enum_name(&vix__policy__descriptor, (int)drain->phase.policy).text,
		 drain->service->runs->holdings.count,
		 model_of(drain)->table->in_state[STATE(QUEUED)]);
}

/* A stop that is under way only ever gets harsher and shorter. */
static void stop(struct drain *drain, Vix__Policy policy, int64_t timeout, bool exit)
{
	const bool afresh = drain->phase.stage == STOP_NONE || drain->phase.stage == STOP_DONE;
	const Vix__Policy mildest =
		drain->phase.stage == STOP_DONE ? POLICY(FINISH) : POLICY(DRAIN);
	const int64_t wait_end = clock_add(clock_monotonic(), timeout);

	if (drain->phase.exiting && drain->phase.stage == STOP_DONE)
		return;
	drain->phase.policy = MAX(policy, afresh ? mildest : drain->phase.policy);
	drain->wait_end = afresh ? wait_end : MIN(drain->wait_end, wait_end);
	drain->phase.exiting |= exit;
	log_policy(drain);
	if (exit && drain->phase.stage == STOP_COMMITTING) /* a stop got here without abandoning */
		store_abandon(model_of(drain)->store);
	if (afresh || drain->phase.stage == STOP_WAITING) {
		enter(drain, STOP_WAITING, drain->wait_end);
		wind_down(drain);
	} else if (drain->phase.policy == POLICY(INTERRUPT) && !drain->interrupting) {
		begin_ending(drain);
	} else {
		drain->events->changed(drain->events->data);
	}
}

void drain_shut_down(struct drain *drain, Vix__Policy policy)
{
	if (policy || !drain->phase.exiting)
		stop(drain, policy ?: model_of(drain)->settings->drain,
		     model_of(drain)->settings->drain_timeout, true);
}

static void release(struct ticket *ticket)
{
	LIST_REMOVE(&ticket->watcher, link);
	ticket_refuse_stopped(ticket);
}

void drain_request_stop(struct drain *drain, struct ticket *ticket, const Vix__Stop *request,
			bool exit)
{
	const bool under_way = phase_describe(&drain->phase) == VIX__PHASE__PHASE_STOPPING;
	/* What a second request leaves out stays as the first had it. */
	const Vix__Policy policy =
		under_way ? drain->phase.policy : model_of(drain)->settings->drain;
	const int64_t timeout = under_way ? FOREVER : model_of(drain)->settings->drain_timeout;

	if ((unsigned)request->policy > POLICY(INTERRUPT) || request->timeout < 0) {
		ticket_refuse(ticket, ERROR_CODE(INVALID_ARGUMENT),
			      "give a known policy, and no timeout below zero");
		return;
	}
	stop(drain, request->policy ?: policy, request->bound_case ? request->timeout : timeout,
	     exit);
	if (request->no_wait || drain->phase.stage == STOP_DONE) {
		ticket_answer(ticket, NULL);
		return;
	}
	LIST_INSERT_HEAD(&drain->tickets, &ticket->watcher, link);
	ticket_park(ticket, release, NULL, 0);
}

static void place_waiting_jobs(struct drain *drain)
{
	size_t position = index_position(&model_of(drain)->table->index, 0);
	struct job *job;

	while ((job = index_next(&model_of(drain)->table->index, &position)))
		if (job->state == STATE(WAITING))
			job_place(drain->service->lifecycle, job);
}

void drain_request_start(struct drain *drain, struct ticket *ticket)
{
	if (drain->phase.exiting) {
		ticket_refuse(
			ticket, ERROR_CODE(WRONG_STATE),
			"vixd is shutting down, which cannot be undone; run it again afterwards");
		return;
	}
	if (drain->phase.stage != STOP_NONE) {
		log_info("accepting jobs again");
		answer_tickets(drain, "'start' has undone the stop before it was done");
		enter(drain, STOP_NONE, FOREVER);
		place_waiting_jobs(drain);
	}
	ticket_answer(ticket, NULL);
}
