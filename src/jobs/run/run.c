#include "jobs/run/run.h"

#include "base/units.h"
#include "jobs/lifecycle/verdict.h"
#include "jobs/model/progress.h"
#include "jobs/scheduler.h"
#include "proto/bytes.h"

static struct run *allocate_run(void)
{
	struct run *run = aligned_alloc(alignof(struct run), sizeof(*run));

	return run ? memset(run, 0, sizeof(*run)) : NULL;
}

/* A spare is as run_free left it, which saves clearing all of it. */
static struct run *run_new(struct jobs *jobs, struct job *job)
{
	struct dispatch *dispatch = &jobs->dispatch;
	struct run *run = spares_pop(&dispatch->spare_runs, sizeof(*run)) ?: allocate_run();

	if (!run)
		return NULL;
	run->attempt = (Vix__Attempt)VIX__ATTEMPT__INIT;
	run->attempt.number = job_attempt_number(job) + 1;
	run->attempt.state = STATE(RUNNING);
	run->attempt.started_at = dispatch->now;
	run->jobs = jobs;
	run->job = job;
	run->id = job->id;
	run->loans = 0;
	job->run = run;
	return run;
}

void run_free(struct run *run)
{
	if (!run)
		return;
	if (run->keeper)
		keeper_release(TAKE(run->keeper));
	call_release(&run->call);
	free(TAKE(run->error));
	free(TAKE(run->note));
	free(TAKE(run->progress.data));
	spares_give(&run->jobs->dispatch.spare_runs, run, sizeof(*run));
}

/* Parts the run from its job, which will be queued again as if it had never been started. */
static void requeue(struct run *run)
{
	struct job *job = run->job;

	dispatch_leave(run);
	run->job = NULL;
	job->run = NULL;
	job_conclude(run->jobs, job, STATE(QUEUED), job->cause);
}

/* Frees the run. */
static void put_off(struct run *run, unsigned lanes, const char *shortage)
{
	dispatch_note_shortage(run->jobs, lanes, shortage);
	requeue(run);
	run_free(run);
}

static void finish(struct run *run)
{
	dispatch_leave(run);
	metrics_count_attempt(&run->jobs->metrics, run->job, &run->attempt);
	verdict_reach(run->jobs, run->job, &run->attempt);
}

static void free_lingering(struct run *run)
{
	struct jobs *jobs = run->jobs;

	jobs->dispatch.lingering--;
	run_free(run);
	scheduler_wake(jobs);
}

/* ---- Calls ---- */

static void note_call_outcome(struct run *run)
{
	static const Vix__State states[] = {
		[CALL_COMPLETED] = STATE(COMPLETED), [CALL_FAILED] = STATE(FAILED),
		[CALL_CANCELLED] = STATE(CANCELLED), [CALL_TIMED_OUT] = STATE(TIMED_OUT),
		[CALL_STOPPED] = STATE(INTERRUPTED), [CALL_WITHDRAWN] = STATE(INTERRUPTED),
	};
	const struct vix_call *call = &run->call;
	const char *error = call->error;

	if (call->outcome == CALL_STOPPED)
		error = "stopped: vixd was told to stop before the call had returned";
	if (call->outcome == CALL_TIMED_OUT && run->job->extra) {
		if (asprintf(&run->error, "it ran past its timeout of %s",
			     duration_format(run->job->extra->timeout).text) < 0)
			run->error = NULL;
		error = run->error;
	}
	run->attempt.state = states[call->outcome];
	run->attempt.error = bytes_of_text(error);
	run->attempt.finished_at = call->finished_at;
	/* A worker takes the end of its last call for the start of the next, which may be early. */
	run->attempt.started_at =
		MIN(MAX(call->started_at, run->attempt.started_at), call->finished_at);
}

/* A plugin's handler may have had effects, or may ask for too much every time. */
static bool can_outwait_shortage(const struct run *run)
{
	return run->call.outcome == CALL_FAILED && run->call.starved &&
	       (!run->call.started_at || !job_handler(run->jobs, run->job)->plugin);
}

static void call_done(struct vix_call *call)
{
	struct run *run = CONTAINER_OF(call, struct run, call);
	struct jobs *jobs = run->jobs;

	if (!run->job) {
		free_lingering(run);
		return;
	}
	if (can_outwait_shortage(run)) {
		put_off(run, job_lane(run->job), call->error);
	} else {
		note_call_outcome(run);
		dispatch_learn_cost(run);
		finish(run);
	}
	endings_flush(jobs);
}

static void launch_call(struct run *run)
{
	static const enum vix_priority priorities[PRIORITY_COUNT] = {
		VIX_PRIORITY_HIGHEST, VIX_PRIORITY_HIGH,   VIX_PRIORITY_NORMAL,
		VIX_PRIORITY_LOW,     VIX_PRIORITY_LOWEST,
	};
	const struct job *job = run->job;
	const ProtobufCBinaryData payload = work_pieces(run->jobs, job).payload;
	const struct call_order order = {
		.context = run->jobs->context,
		.handler = job_handler(run->jobs, job),
		.payload = payload.data,
		.payload_size = payload.len,
		.priority = priorities[job->rank],
		.timeout = job->extra ? job->extra->timeout : 0,
		.done = call_done,
	};

	/* A pure wait may last for ever, so only its start can be had alone. */
	if (job->kind == KIND_PURE_WAIT)
		dispatch_leave_plugin(run);
	call_begin(&run->call, &order);
}

/* ---- Commands ---- */

static void tell_change(void *owner)
{
	const struct run *run = owner;

	watchers_tell(&(struct job_news){.event = JOB_CHANGED, .job = run->job});
}

static void command_ended(void *owner, const Vix__Attempt *attempt)
{
	struct run *run = owner;
	struct jobs *jobs = run->jobs;
	const Vix__Attempt begun = run->attempt;

	run->error = attempt->error.len > 0 ? bytes_duplicate(attempt->error) : NULL;
	run->note = attempt->note.len > 0 ? bytes_duplicate(attempt->note) : NULL;
	run->attempt = *attempt;
	run->attempt.base = begun.base;
	run->attempt.number = begun.number;
	run->attempt.error = bytes_of_text(run->error);
	run->attempt.note = bytes_of_text(run->note);
	if (!state_is_final(attempt->state) || attempt->state > STATE(INTERRUPTED))
		run->attempt.state = STATE(INTERRUPTED);
	if (!attempt->started_at)
		run->attempt.started_at = begun.started_at;
	if (!attempt->finished_at)
		run->attempt.finished_at = clock_wall();
	dispatch_end_shortage(jobs);
	lookahead_learn(&job_queue(jobs, run->job)->lookahead, &run->attempt);
	finish(run);
	endings_flush(jobs);
}

static void command_unstarted(void *owner, const char *cause)
{
	struct run *run = owner;
	struct jobs *jobs = run->jobs;

	put_off(run, LANES_OF(KIND_COMMAND), cause);
	endings_flush(jobs);
}

const struct keeper_events run_keeper_events = {
	.ended = command_ended,
	.unstarted = command_unstarted,
	.output = tell_change,
};

static struct assignment *hand_to_keeper(struct run *run, struct problem *problem)
{
	const struct jobs *jobs = run->jobs;
	const struct job *job = run->job;
	const struct stored_work work = work_pieces(jobs, job);
	SCRATCH(arena);
	Vix__Job *message =
		vix__job__unpack(&arena.allocator, work.description.len, work.description.data);

	if (!message) {
		problem_no_memory(problem);
		return NULL;
	}
	message->command->environment = work.environment;
	message->payload = work.payload;

	const struct keeper_order order = {
		.id = job->id,
		.attempt = run->attempt.number,
		.job = message,
		.launcher = job_queue(jobs, job)->launcher,
		.descriptors = job_has_descriptors(job) ? job->extra->descriptors : NULL,
		.kill_grace = jobs->settings.kill_grace,
		.max_log = jobs->settings.max_log,
		.attached = !job_is_durable(job),
		.repeats = job->extra && job->extra->every,
		.retries = job->extra && job->extra->retries_used < job->extra->retries,
	};

	return keeper_run(jobs->keepers, &order, run, problem);
}

static void launch_command(struct run *run)
{
	struct problem problem;

	run->keeper = hand_to_keeper(run, &problem);
	if (run->keeper)
		tell_change(run);
	else
		put_off(run, LANES_OF(KIND_COMMAND), problem.text);
}

/* ---- Starting ---- */

void run_launch(struct run *run)
{
	run->stage = RUN_ACTIVE;
	if (job_is_call(run->job))
		launch_call(run);
	else
		launch_command(run);
}

static bool write_start(struct store_task *task, struct database *database, struct problem *problem)
{
	const struct run *run = CONTAINER_OF(task, struct run, record);

	return database_set_progress(database, run->id, run->progress, problem);
}

static void start_written(struct store_task *task, const struct store_failure *failure)
{
	struct run *run = CONTAINER_OF(task, struct run, record);

	if (!run->job) {
		free_lingering(run);
	} else if (failure) {
		put_off(run, job_lane(run->job), failure->problem.text);
	} else if (run->has_slot) {
		run_launch(run);
	} else {
		run->stage = RUN_RECORDED;
	}
}

bool run_needs_record(const struct jobs *jobs, const struct job *job)
{
	return job_is_durable(job) &&
	       (!job_is_call(job) || job->suspect || !job_is_repeatable(jobs, job));
}

static bool pack_start(struct run *run)
{
	SCRATCH(arena);
	const Vix__Progress *progress = progress_of(run->job, &run->attempt, &arena);

	return progress && progress_pack(progress, &run->progress);
}

bool run_begin(struct jobs *jobs, struct job *job)
{
	const bool recorded = run_needs_record(jobs, job);
	struct run *run = run_new(jobs, job);

	if (!run || (recorded && !pack_start(run))) {
		run_free(TAKE(job->run));
		return false;
	}
	dispatch_enter(run, queue_has_room(job_queue(jobs, job)));
	if (!recorded) {
		run_launch(run);
		return true;
	}
	job->start_recorded = true;
	run->stage = RUN_RECORDING;
	run->record = (struct store_task){
		.mode = STORE_WRITE,
		.run = write_start,
		.done = start_written,
	};
	store_submit(jobs->store, &run->record);
	return true;
}

bool run_recover(struct jobs *jobs, struct job *job, const Vix__Attempt *attempt)
{
	struct run *run = run_new(jobs, job);

	if (!run)
		return false;
	job->start_recorded = true;
	run->attempt.number = attempt->number;
	run->attempt.started_at = attempt->started_at;
	run->stage = RUN_ACTIVE;
	dispatch_enter(run, true);
	if (job_is_call(job))
		return true;
	run->keeper = keeper_adopt(jobs->keepers, job->id, attempt->number, run);
	if (run->keeper && job->cancelled)
		run_ask_to_end(run, STATE(CANCELLED), false);
	return run->keeper != NULL;
}

void run_cut_off(struct run *run)
{
	run->attempt.state = STATE(INTERRUPTED);
	run->attempt.finished_at = clock_wall();
	run->attempt.error = bytes_of_text("vixd went down while the call was running");
	finish(run);
}

/* ---- Stopping ---- */

bool run_has_begun(const struct run *run)
{
	if (run->stage != RUN_ACTIVE)
		return run->stage == RUN_OVER;
	return !job_is_call(run->job) || call_has_begun(&run->call);
}

bool run_take_back(struct run *run)
{
	if (run->stage == RUN_OVER ||
	    (run->stage == RUN_ACTIVE && !(job_is_call(run->job) && call_withdraw(&run->call))))
		return false;

	const bool awaits_callback = run->stage != RUN_RECORDED;

	requeue(run);
	if (awaits_callback)
		run->jobs->dispatch.lingering++;
	else
		run_free(run);
	return true;
}

void runs_take_back(struct jobs *jobs, const struct queue *queue,
		    void (*taken)(void *data, struct job *job), void *data)
{
	for (size_t kind = 0; kind < KIND_COUNT; kind++) {
		struct run *next;

		for (struct run *run = LIST_FIRST(&jobs->dispatch.runs[kind]); run; run = next) {
			struct job *job = run->job;

			next = LIST_NEXT(run, link);
			if ((!queue || queue->number == job->queue) && run_take_back(run) && taken)
				taken(data, job);
		}
	}
}

void run_ask_to_end(struct run *run, Vix__State state, bool force)
{
	if (!job_is_call(run->job))
		keeper_end(run->keeper, state, force);
	else if (state == STATE(CANCELLED))
		call_cancel(&run->call);
	else
		call_stop(&run->call);
}
