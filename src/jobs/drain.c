#include "jobs/drain.h"

#include <inttypes.h>

#include "jobs/lifecycle/placement.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/wait.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"
#include "log/log.h"
#include "proto/bytes.h"
#include "proto/names.h"

#define POLICY(name) VIX__POLICY__POLICY_##name
#define KEEPERS_MARGIN (10 * SECOND)	/* after KILL, for a keeper to see that all are gone */
#define LEAST_GRACE (100 * MILLISECOND) /* for a handler to see its token */
#define COMMIT_TIME (30 * SECOND)

Vix__Phase drain_phase(const struct drain *drain)
{
	if (drain->stage == DRAIN_NONE)
		return VIX__PHASE__PHASE_RUNNING;
	return drain->stage == DRAIN_DONE ? VIX__PHASE__PHASE_STOPPED : VIX__PHASE__PHASE_STOPPING;
}

static bool is_draining(const struct drain *drain)
{
	return drain->stage == DRAIN_WAITING && drain->policy == POLICY(DRAIN);
}

bool drain_admits(const struct drain *drain, bool allow_after_stop, struct refusal *refusal)
{
	if (drain->stage == DRAIN_NONE || (allow_after_stop && is_draining(drain)))
		return true;
	return refusal_set(refusal, ERROR_CODE(REJECTED), "rejected: %s",
			   drain->exiting ? "vixd is shutting down; try again once it is back"
					  : "vixd has been stopped; run 'vixctl start'");
}

unsigned drain_open_lanes(const struct drain *drain)
{
	if (drain->stage == DRAIN_NONE)
		return ALL_LANES;
	return is_draining(drain) ? ALL_LANES & ~LANES_OF(KIND_PURE_WAIT) : 0;
}

bool drain_shuts_out(const struct drain *drain, const struct job *job)
{
	return !job_is_durable(job) && !(drain_open_lanes(drain) & job_lane(job));
}

static int64_t grace_of(const struct jobs *jobs)
{
	return MAX(jobs->settings.kill_grace, LEAST_GRACE);
}

int64_t drain_done_by(const struct jobs *jobs)
{
	const struct drain *drain = &jobs->drain;

	if (drain->stage == DRAIN_NONE)
		return FOREVER;
	if (drain->stage == DRAIN_WAITING)
		return clock_add(drain->wait_end, grace_of(jobs) + KEEPERS_MARGIN + COMMIT_TIME);
	return clock_add(drain->stage_end, KEEPERS_MARGIN + COMMIT_TIME);
}

/* ---- The stages ---- */

static void time_is_up(struct vix_timer *timer)
{
	scheduler_wake(CONTAINER_OF(timer, struct jobs, drain.timer));
}

static void wake_at(struct jobs *jobs, int64_t time)
{
	vix_timer_cancel(&jobs->drain.timer);
	if (time != FOREVER)
		vix_timer_start(jobs->context, &jobs->drain.timer, MAX(time - clock_monotonic(), 0),
				time_is_up, NULL);
}

static void enter(struct jobs *jobs, enum drain_stage stage, int64_t end)
{
	jobs->drain.stage = stage;
	jobs->drain.stage_end = end;
	wake_at(jobs, end);
	scheduler_wake(jobs);
	jobs->events.changed(jobs->events.data);
}

static bool must_end(const struct drain *drain, const struct job *job)
{
	if (drain->stage == DRAIN_WAITING)
		return job->kind == KIND_PURE_WAIT;
	return job_is_call(job) || !job_is_durable(job) || drain->interrupting;
}

/* Applies the stage to every job. */
static void wind_down(struct jobs *jobs)
{
	const struct drain *drain = &jobs->drain;
	size_t position = index_position(&jobs->index, 0);
	struct job *job;

	if (!is_draining(drain))
		runs_take_back(jobs, NULL, NULL, NULL);
	while ((job = index_next(&jobs->index, &position))) {
		if (job_is_new(job) || job->verdict)
			continue;
		if (!job->run && !job_is_durable(job))
			job_place(jobs, job);
		else if (job->run && must_end(drain, job) && !run_take_back(job->run))
			run_ask_to_end(job->run, STATE(INTERRUPTED), false);
	}
}

static void begin_ending(struct jobs *jobs)
{
	struct drain *drain = &jobs->drain;
	const Vix__Policy last =
		drain->policy < POLICY(DETACH) ? jobs->settings.drain_then : drain->policy;

	drain->interrupting = last == POLICY(INTERRUPT);
	enter(jobs, DRAIN_ENDING, clock_add(clock_monotonic(), grace_of(jobs)));
	wind_down(jobs);
}

static bool has_work_to_wait_for(struct jobs *jobs)
{
	const bool trouble = store_trouble(jobs->store);
	const unsigned lanes = drain_open_lanes(&jobs->drain) & ~(trouble ? DURABLE_LANES : 0U);

	if (jobs->dispatch.run_count > 0 || dispatch_has_backlog(jobs, lanes))
		return true;
	store_hurry(jobs->store);
	return jobs->unsettled > 0 && !trouble; /* a job that ends may release others */
}

static void advance_waiting(struct jobs *jobs)
{
	const struct drain *drain = &jobs->drain;

	if (drain->policy < POLICY(DETACH) && has_work_to_wait_for(jobs)) {
		if (clock_monotonic() < drain->wait_end)
			return;
		log_warning("the wait has run out; running: %zu, queued: %" PRIu64,
			    jobs->dispatch.run_count, jobs->metrics.in_state[STATE(QUEUED)]);
	}
	begin_ending(jobs);
}

static bool has_calls(const struct dispatch *dispatch)
{
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		if (kind != KIND_COMMAND && !LIST_EMPTY(&dispatch->runs[kind]))
			return true;
	return dispatch->lingering > 0;
}

static bool has_commands_to_end(const struct jobs *jobs)
{
	const struct run *run;

	LIST_FOREACH(run, &jobs->dispatch.runs[KIND_COMMAND], link)
		if (must_end(&jobs->drain, run->job))
			return true;
	return false;
}

static void advance_ending(struct jobs *jobs)
{
	struct drain *drain = &jobs->drain;
	const int64_t now = clock_monotonic();
	const int64_t keepers_end = clock_add(drain->stage_end, KEEPERS_MARGIN);

	if (now < drain->stage_end && has_calls(&jobs->dispatch))
		return;
	if (now < keepers_end && has_commands_to_end(jobs)) {
		wake_at(jobs, now < drain->stage_end ? drain->stage_end : keepers_end);
		return;
	}
	if (drain->exiting)
		store_abandon(jobs->store);
	drain->committed = false;
	enter(jobs, DRAIN_COMMITTING, now + COMMIT_TIME);
}

static void log_left_behind(const struct jobs *jobs, const struct run *run)
{
	const struct job *job = run->job;
	const ProtobufCBinaryData packed = work_pieces(jobs, job).description;
	SCRATCH(arena);
	const Vix__Job *work = vix__job__unpack(&arena.allocator, packed.len, packed.data);

	if (job_is_call(job))
		log_error("job %" PRIu64 " is left behind: its handler %s ignores its token",
			  job->id, job_handler(jobs, job)->name);
	else if (work && work->command->n_arguments > 0)
		log_info("job %" PRIu64 " (%.*s) is left running%s", job->id,
			 BYTES_FORMAT(work->command->arguments[0]),
			 jobs->drain.exiting ? ", for the next vixd to adopt" : "");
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

static void finish(struct jobs *jobs)
{
	struct drain *drain = &jobs->drain;
	const struct run *run;

	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		LIST_FOREACH(run, &jobs->dispatch.runs[kind], link)
			log_left_behind(jobs, run);
	if (!drain->committed)
		log_error("the disk does not answer, so the last outcomes may not be on it");
	log_info("stopped; unfinished jobs that are kept: %zu", jobs->index.job_count);
	enter(jobs, DRAIN_DONE, FOREVER);
	waits_check_idle(jobs);
	answer_tickets(drain, NULL);
	if (drain->exiting)
		jobs->events.finished(jobs->events.data, drain->committed && !jobs->endings.lost &&
								 !has_calls(&jobs->dispatch));
}

static void barrier_passed(struct store_task *task, const struct store_failure *failure)
{
	struct jobs *jobs = CONTAINER_OF(task, struct jobs, drain.barrier);

	jobs->drain.barrier_pending = false;
	jobs->drain.committed = failure || jobs->unsettled == 0 || jobs->endings.lost;
	scheduler_wake(jobs);
}

static void advance_committing(struct jobs *jobs)
{
	struct drain *drain = &jobs->drain;

	if (drain->committed || clock_monotonic() >= drain->stage_end) {
		finish(jobs);
	} else if (!drain->barrier_pending) {
		drain->barrier_pending = true;
		drain->barrier = (struct store_task){.mode = STORE_WRITE, .done = barrier_passed};
		store_submit(jobs->store, &drain->barrier);
	}
}

void drain_advance(struct jobs *jobs)
{
	if (jobs->drain.stage == DRAIN_WAITING)
		advance_waiting(jobs);
	else if (jobs->drain.stage == DRAIN_ENDING)
		advance_ending(jobs);
	else if (jobs->drain.stage == DRAIN_COMMITTING)
		advance_committing(jobs);
}

/* ---- Requests ---- */

static void log_policy(const struct jobs *jobs)
{
	const struct drain *drain = &jobs->drain;

	log_info("%s by the policy %s; running: %zu, queued: %" PRIu64,
		 drain->exiting ? "shutting down" : "stopping",
		 enum_name(&vix__policy__descriptor, (int)drain->policy).text,
		 jobs->dispatch.run_count, jobs->metrics.in_state[STATE(QUEUED)]);
}

/* A stop that is under way only ever gets harsher and shorter. */
static void stop(struct jobs *jobs, Vix__Policy policy, int64_t timeout, bool exit)
{
	struct drain *drain = &jobs->drain;
	const bool afresh = drain->stage == DRAIN_NONE || drain->stage == DRAIN_DONE;
	const Vix__Policy mildest = drain->stage == DRAIN_DONE ? POLICY(FINISH) : POLICY(DRAIN);
	const int64_t wait_end = clock_add(clock_monotonic(), timeout);

	if (drain->exiting && drain->stage == DRAIN_DONE)
		return;
	drain->policy = MAX(policy, afresh ? mildest : drain->policy);
	drain->wait_end = afresh ? wait_end : MIN(drain->wait_end, wait_end);
	drain->exiting |= exit;
	log_policy(jobs);
	if (exit && drain->stage == DRAIN_COMMITTING) /* a stop got here without abandoning */
		store_abandon(jobs->store);
	if (afresh || drain->stage == DRAIN_WAITING) {
		enter(jobs, DRAIN_WAITING, drain->wait_end);
		wind_down(jobs);
	} else if (drain->policy == POLICY(INTERRUPT) && !drain->interrupting) {
		begin_ending(jobs);
	} else {
		jobs->events.changed(jobs->events.data);
	}
}

void jobs_shut_down(struct jobs *jobs, Vix__Policy policy)
{
	if (policy || !jobs->drain.exiting)
		stop(jobs, policy ?: jobs->settings.drain, jobs->settings.drain_timeout, true);
}

static void release(struct ticket *ticket)
{
	LIST_REMOVE(&ticket->watcher, link);
	ticket_refuse_stopped(ticket);
}

void jobs_stop(struct ticket *ticket, const Vix__Stop *request, bool exit)
{
	struct jobs *jobs = ticket->jobs;
	struct drain *drain = &jobs->drain;
	const bool under_way = drain_phase(drain) == VIX__PHASE__PHASE_STOPPING;
	/* What a second request leaves out stays as the first had it. */
	const Vix__Policy policy = under_way ? drain->policy : jobs->settings.drain;
	const int64_t timeout = under_way ? FOREVER : jobs->settings.drain_timeout;

	if ((unsigned)request->policy > POLICY(INTERRUPT) || request->timeout < 0) {
		ticket_refuse(ticket, ERROR_CODE(INVALID_ARGUMENT),
			      "give a known policy, and no timeout below zero");
		return;
	}
	stop(jobs, request->policy ?: policy, request->bound_case ? request->timeout : timeout,
	     exit);
	if (request->no_wait || drain->stage == DRAIN_DONE) {
		ticket_answer(ticket, NULL);
		return;
	}
	LIST_INSERT_HEAD(&drain->tickets, &ticket->watcher, link);
	ticket_park(ticket, release);
}

static void place_waiting_jobs(struct jobs *jobs)
{
	size_t position = index_position(&jobs->index, 0);
	struct job *job;

	while ((job = index_next(&jobs->index, &position)))
		if (job->state == STATE(WAITING))
			job_place(jobs, job);
}

void jobs_start(struct ticket *ticket)
{
	struct jobs *jobs = ticket->jobs;

	if (jobs->drain.exiting) {
		ticket_refuse(
			ticket, ERROR_CODE(WRONG_STATE),
			"vixd is shutting down, which cannot be undone; run it again afterwards");
		return;
	}
	if (jobs->drain.stage != DRAIN_NONE) {
		log_info("accepting jobs again");
		answer_tickets(&jobs->drain, "'start' has undone the stop before it was done");
		enter(jobs, DRAIN_NONE, FOREVER);
		place_waiting_jobs(jobs);
	}
	ticket_answer(ticket, NULL);
}
