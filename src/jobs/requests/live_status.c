#include "jobs/requests/live_status.h"

#include <inttypes.h>

#include "jobs/dispatch/admission.h"
#include "jobs/model/queues.h"
#include "jobs/model/work.h"
#include "jobs/run/run.h"
#include "proto/bytes.h"

Vix__State job_visible_state(const struct job *job)
{
	if (job->state == STATE(RUNNING) && (!job->run || !run_has_begun(job->run)))
		return STATE(QUEUED);
	return job->state;
}

static const char *explain_running(const struct job *job, struct arena *arena)
{
	if (job->cancel_requested)
		return "it is being cancelled";
	if (run_is_suspended(job->run))
		return status_say(arena,
				  "it is held and suspended; 'vixctl release %" PRIu64
				  "' lets it go on",
				  job->id);
	return job->held ? "it is held from its next attempt on; this one cannot be suspended"
			 : NULL;
}

/* Its description need not say whether it is held by now. */
static bool describe_hold(Vix__Job *description, bool held, struct arena *arena)
{
	if (held && !description->options)
		description->options = arena_message(arena, &vix__options__descriptor);
	if (description->options)
		description->options->hold = held;
	return !arena->exhausted;
}

static const char *explain(const struct service *service, const struct job *job,
			   struct arena *arena)
{
	const char *trouble = store_trouble(service->model->store);

	if (job->verdict)
		return trouble ? status_say(arena, "its end cannot be recorded yet: %s", trouble)
			       : NULL;
	if (job_visible_state(job) == STATE(RUNNING))
		return explain_running(job, arena);
	return admission_explain(service->runs, job, arena);
}

static ProtobufCBinaryData copy_bytes(ProtobufCBinaryData bytes, struct arena *arena)
{
	return bytes.len > 0 ? bytes_of(arena_copy(arena, bytes.data, bytes.len), bytes.len)
			     : bytes;
}

/* A status may outlast the run, as when a list waits for the store. */
static void copy_holdings(const struct grant *grant, Vix__Attempt *attempt, struct arena *arena)
{
	Vix__Holding **copies =
		grant ? arena_zeroed(arena, grant->count, sizeof(Vix__Holding *)) : NULL;

	for (size_t i = 0; copies && i < grant->count; i++) {
		if (!(copies[i] = arena_copy(arena, grant->holdings[i], sizeof(Vix__Holding))))
			return;
		copies[i]->resource = copy_bytes(copies[i]->resource, arena);
		copies[i]->item = copy_bytes(copies[i]->item, arena);
		attempt->holdings = copies;
		attempt->n_holdings++;
	}
}

/* An outcome that is not on disk yet is not shown. */
static Vix__Attempt *running_attempt(const struct run *run, struct arena *arena)
{
	Vix__Attempt *attempt = arena_message(arena, &vix__attempt__descriptor);
	const char *remark = run->stage == RUN_STARTED && run->executor->remark
				     ? run->executor->remark(run)
				     : NULL;

	if (attempt) {
		attempt->number = run->attempt.number;
		attempt->state = STATE(RUNNING);
		attempt->started_at = run->attempt.started_at;
		attempt->in_worker = run->attempt.in_worker;
		attempt->progress =
			bytes_of_text(run->progress_text ? arena_copy(arena, run->progress_text,
								      strlen(run->progress_text))
							 : NULL);
		if (run->stage == RUN_STARTED && run->executor->process_id)
			attempt->process_id = run->executor->process_id(run);
		if (run->stage == RUN_STARTED && run->executor->describe_usage)
			run->executor->describe_usage(run, attempt);
		copy_holdings(run->receipt.grant, attempt, arena);
		attempt->note = bytes_of_text(remark ? status_say(arena, "%s", remark) : NULL);
	}
	return attempt;
}

Vix__Status *status_of_job(const struct service *service, const struct job *job,
			   enum status_extent extent, struct arena *arena)
{
	const struct stored_job stored = work_as_stored(service->model, job);
	const Vix__State state = job_visible_state(job);
	const Vix__Attempt *attempt =
		state == STATE(RUNNING) ? running_attempt(job->run, arena) : NULL;
	const char *reason = explain(service, job, arena);
	Vix__Status *status = status_new(&stored, progress_of(job, attempt, arena), extent, arena);

	if (!status || (status->job && !describe_hold(status->job, job->held, arena)))
		return NULL;
	status->state = state;
	status->queue = bytes_of_text(job_queue(service->model, job)->name);
	status->reason = bytes_of_text(reason);
	if (job->extra && job->extra->early && !job->extra->undated)
		status->due_at = job_due_at(job->extra);
	return status;
}
