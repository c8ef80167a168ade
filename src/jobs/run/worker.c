#include "jobs/run/worker.h"

#include "base/cleanup.h"
#include "jobs/model/settings.h"
#include "jobs/model/work.h"
#include "jobs/run/crew.h"
#include "jobs/run/kept.h"
#include "keeper/daemon/hosts.h"
#include "proto/bytes.h"

struct worker_run {
	struct kept_run kept;
	struct crew *crew; /* whose member holds the outcome; or NULL */
	bool result_lost;
	struct vix_deferred failure;
};

static struct worker_run *worker_run_of(const struct run *run)
{
	return CONTAINER_OF(run, struct worker_run, kept.run);
}

static void call_returned(void *owner, ProtobufCBinaryData result)
{
	struct run *run = owner;
	void *copy = malloc(result.len);

	worker_run_of(run)->result_lost = !copy;
	if (copy)
		run->result = bytes_of(memcpy(copy, result.data, result.len), result.len);
}

static void call_ended(void *owner, const Vix__Attempt *outcome)
{
	struct run *run = owner;
	Vix__Attempt attempt = *outcome;

	if (worker_run_of(run)->result_lost) {
		attempt.state = STATE(FAILED);
		attempt.error = bytes_of_text(
			"the worker succeeded, but vixd had no memory for its result");
	}
	if (run->receipt.crew)
		run->receipt.crew->jobs++;
	if (run->receipt.member)
		run->receipt.member->has_worked = true;
	attempt.in_worker = true;
	kept_run_end(run, &attempt);
}

/* Its worker is leaving, and the crew backs off if the next does the same. */
static void call_unstarted(void *owner, const char *cause UNUSED)
{
	struct run *run = owner;

	if (run->receipt.member)
		run->receipt.member->declined = true;
	run_requeue(run);
}

static void call_progressed(void *owner, ProtobufCBinaryData text)
{
	run_set_progress(owner, text);
}

static void call_claimed(void *owner, uint64_t worker_id)
{
	receipt_note_worker(owner, worker_id);
}

static const struct call_events events = {
	.attempt = {.ended = call_ended, .unstarted = call_unstarted, .output = kept_run_wrote},
	.claimed = call_claimed,
	.progressed = call_progressed,
	.returned = call_returned,
};

static void fail_unserved(struct vix_deferred *deferred)
{
	struct run *run = &CONTAINER_OF(deferred, struct worker_run, failure)->kept.run;

	run->attempt.state = STATE(FAILED);
	run->attempt.finished_at = clock_wall();
	run->attempt.error = bytes_of_text(run->error);
	run_end(run);
}

/* Its member went while the start was recorded, or it is a `submit` job that was let in to fail. */
static void start_without_member(struct run *run)
{
	const struct crew *crew = run->receipt.crew;

	if (job_is_durable(run->job) || !crew->trouble[0]) {
		run_requeue(run);
		return;
	}
	if (asprintf(&run->error, "the worker %s cannot start: %s", crew->handler->name,
		     crew->trouble) < 0)
		run->error = NULL;
	vix_defer(run->runs->model->context, &worker_run_of(run)->failure, fail_unserved);
}

static void start(struct run *run)
{
	const struct model *model = run->runs->model;
	const struct member *member = run->receipt.member;
	struct worker_run *own = worker_run_of(run);
	Keeper__Call call = KEEPER__CALL__INIT;

	if (!member) {
		start_without_member(run);
		return;
	}
	call.id = run->id;
	call.attempt = run->attempt.number;
	call.payload = work_pieces(model, run->job).payload;
	call.timeout = run->job->extra ? run->job->extra->timeout : 0;
	call.kill_grace = model->settings->kill_grace;
	call.max_log = model->settings->max_log;
	call.attached = !job_is_durable(run->job);
	own->crew = member->crew;
	if ((own->kept.assignment = keeper_call(member->keeper, &call, &events, run)))
		run_tell_change(run);
	else
		run_put_off(run, "cannot hand the call to its worker's keeper");
}

static bool adopt(struct run *run)
{
	return kept_run_adopt(run, keeper_adopt_call(run->runs->keepers, run->id,
						     run->attempt.number, &events, run));
}

static void release(struct run *run)
{
	struct worker_run *own = worker_run_of(run);
	struct crew *crew = TAKE(own->crew);

	kept_run_release(run);
	if (crew && !run->runs->model->closed)
		crew_note_release(crew);
	vix_deferred_cancel(&own->failure);
	free(TAKE(run->result.data));
	own->result_lost = false;
}

const struct executor worker_executor = {
	.run_size = sizeof(struct worker_run),
	.has_output = true,
	.returns_bytes = true,
	.outlives_daemon = true,
	.uses_crew = true,
	.start = start,
	.adopt = adopt,
	.end = kept_run_stop,
	.release = release,
	.watch_output = kept_run_watch_output,
	.writer = kept_run_writer,
};
