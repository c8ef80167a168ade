#include "jobs/run/call.h"

#include "base/cleanup.h"
#include "base/units.h"
#include "handlers/call.h"
#include "jobs/model/handlers.h"
#include "jobs/model/work.h"
#include "jobs/run/marks.h"
#include "jobs/run/run.h"
#include "proto/bytes.h"

struct call_run {
	struct run run;
	uint32_t mark; /* if its start is on record */
	struct vix_call call;
};

static struct call_run *call_run_of(const struct run *run)
{
	return CONTAINER_OF(run, struct call_run, run);
}

static struct run *run_of(const struct vix_call *call)
{
	return &CONTAINER_OF(call, struct call_run, call)->run;
}

static void note_outcome(struct run *run, const struct vix_call *call)
{
	static const Vix__State states[] = {
		[CALL_COMPLETED] = STATE(COMPLETED), [CALL_FAILED] = STATE(FAILED),
		[CALL_CANCELLED] = STATE(CANCELLED), [CALL_TIMED_OUT] = STATE(TIMED_OUT),
		[CALL_STOPPED] = STATE(INTERRUPTED), [CALL_WITHDRAWN] = STATE(INTERRUPTED),
	};
	const char *error = call->error;

	if (call->outcome == CALL_STOPPED)
		error = "stopped: vixd was told to stop before the call had returned";
	if (call->outcome == CALL_TIMED_OUT && run->job->extra) {
		if (asprintf(&run->error, "it ran past its timeout of %s",
			     duration_format(run->job->extra->timeout).text) < 0)
			run->error = NULL;
		error = run->error;
	}
	run->result = bytes_of(call->result, call->result_size);
	run->attempt.state = states[call->outcome];
	run->attempt.error = bytes_of_text(error);
	run->attempt.fatal = call->fatal && call->outcome == CALL_FAILED;
	run->attempt.finished_at = call->finished_at;
	/* A thread takes the end of its last call for the start of the next, which may be early. */
	run->attempt.started_at =
		MIN(MAX(call->started_at, run->attempt.started_at), call->finished_at);
}

/* Not if a plugin's handler began: it may have had effects, or ask for too much every time. */
static bool can_try_later(const struct run *run, const struct vix_call *call)
{
	return call->outcome == CALL_FAILED && call->starved &&
	       (!call->started_at || !job_runs_plugin(run->runs->model, run->job));
}

static void call_done(struct vix_call *call)
{
	struct run *run = run_of(call);

	if (!run->job) {
		run_free_detached(run);
	} else if (can_try_later(run, call)) {
		run_put_off(run, call->error);
	} else {
		note_outcome(run, call);
		run_end(run);
	}
}

static void call_progressed(struct vix_call *call, const char *text)
{
	run_set_progress(run_of(call), bytes_of_text(text));
}

/* Neither changes while the run is started, so another thread may read them. */
static struct call_identity identify_call(const struct vix_call *call)
{
	return (struct call_identity){run_of(call)->id, run_of(call)->attempt.number};
}

static void start(struct run *run)
{
	static const struct call_owner owner = {call_done, call_progressed, identify_call};
	static const enum vix_priority priorities[PRIORITY_COUNT] = {
		VIX_PRIORITY_HIGHEST, VIX_PRIORITY_HIGH,   VIX_PRIORITY_NORMAL,
		VIX_PRIORITY_LOW,     VIX_PRIORITY_LOWEST,
	};
	struct call_run *own = call_run_of(run);
	struct model *model = run->runs->model;
	const struct job *job = run->job;
	const ProtobufCBinaryData payload = work_pieces(model, job).payload;

	if (job->start_recorded)
		own->mark =
			mark_take(run->runs->marks, job->id, run->attempt.number, MARK_NOT_BEGUN);

	const struct call_order order = {
		.context = model->context,
		.handler = job_handler(model, job),
		.payload = payload.data,
		.payload_size = payload.len,
		.priority = priorities[job->rank],
		.timeout = job->extra ? job->extra->timeout : 0,
		.begun = mark_state(run->runs->marks, own->mark),
		.owner = &owner,
	};

	/* A wait may never end, so a suspected plugin runs alone only while the wait starts. */
	if (run->executor->pure_wait)
		receipt_leave_plugin(run);
	call_begin(&own->call, &order);
}

static enum mark_state recall(const struct run *run)
{
	return marks_recall(run->runs->marks, run->id, run->attempt.number);
}

static bool has_begun(const struct run *run)
{
	return run->adopted ? recall(run) != MARK_NOT_BEGUN
			    : call_has_begun(&call_run_of(run)->call);
}

static bool take_back(struct run *run)
{
	return call_withdraw(&call_run_of(run)->call);
}

static void end(struct run *run, Vix__State state, bool force UNUSED)
{
	if (state == STATE(CANCELLED))
		call_cancel(&call_run_of(run)->call);
	else
		call_stop(&call_run_of(run)->call);
}

static void release(struct run *run)
{
	struct call_run *own = call_run_of(run);

	if (!run->outcome_unstored)
		mark_release(run->runs->marks, own->mark);
	own->mark = 0;
	call_release(&own->call);
}

/* ---- Calls that the last daemon left ---- */

_Static_assert(MARK_BEGUN == 1, "a call stores 1 in its mark");

static bool open_marks(struct runs *runs, struct problem *problem)
{
	runs->marks = marks_open(runs->model->state_directory);
	return runs->marks || problem_no_memory(problem);
}

static bool adopt(struct run *run)
{
	call_run_of(run)->mark =
		mark_take(run->runs->marks, run->id, run->attempt.number, recall(run));
	return true;
}

static void cut_off(struct run *run)
{
	if (!has_begun(run)) {
		run_requeue(run);
		return;
	}
	run->attempt.state = STATE(INTERRUPTED);
	run->attempt.finished_at = clock_wall();
	run->attempt.error = bytes_of_text(
		recall(run) == MARK_BEGUN ? "vixd went down after the call had begun"
					  : "vixd went down, and the call may have started");
	run_end(run);
}

static void cut_off_all(struct runs *runs)
{
	struct run *next;

	for (struct run *run = LIST_FIRST(&runs->all); run; run = next) {
		next = LIST_NEXT(run, link);
		if (run->executor->adopt == adopt)
			cut_off(run);
	}
	marks_publish(runs->marks);
}

static void close_marks(struct runs *runs)
{
	marks_close(TAKE(runs->marks));
}

#define CALL_EXECUTOR                                                               \
	.run_size = sizeof(struct call_run), .returns_bytes = true, .start = start, \
	.adopt = adopt, .has_begun = has_begun, .take_back = take_back, .end = end, \
	.release = release

/* The three share the marks, which the first looks after. */
const struct executor pool_call_executor = {
	CALL_EXECUTOR,	      .uses_pool = true, .open = open_marks, .recovered = cut_off_all,
	.close = close_marks,
};

const struct executor loop_call_executor = {CALL_EXECUTOR};
const struct executor pure_wait_executor = {CALL_EXECUTOR, .pure_wait = true};
