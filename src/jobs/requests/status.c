#include "jobs/requests/status.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/units.h"
#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/model/progress.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"
#include "proto/bytes.h"

PRINTF_LIKE(2) static char *say(struct arena *arena, const char *format, ...)
{
	char text[1200];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return arena_copy(arena, text, strlen(text));
}

char *status_explain_cause(const struct job *job, struct arena *arena)
{
	static const char *const texts[] = {
		[CAUSE_NONE] = "",
		[CAUSE_CANCEL] = "it was cancelled",
		[CAUSE_CLEAR] = "its queue was cleared",
		[CAUSE_CLIENT_GONE] = "the client that submitted it has gone",
		[CAUSE_DEADLINE] = "it did not start by its deadline",
		[CAUSE_STOP] = "vixd was told to stop before the job could start",
		[CAUSE_CRASHES] = "vixd went down twice while only this call was running",
		[CAUSE_DAMAGE] = "its work is missing from the store",
	};

	if (job->cause == CAUSE_DEPENDENCY)
		return say(arena, "it needs job %" PRIu64 ", which did not complete",
			   job->extra->failed_dependency);
	return say(arena, "%s", texts[job->cause]);
}

static Vix__Job *unpack_description(ProtobufCBinaryData description, struct arena *arena)
{
	return vix__job__unpack(&arena->allocator, description.len, description.data);
}

ProtobufCBinaryData status_label_of(ProtobufCBinaryData description, struct arena *arena)
{
	const Vix__Job *job = unpack_description(description, arena);

	return job && job->options ? job->options->label : bytes_of(NULL, 0);
}

/* What is damaged is left out, so that the rest can still be shown. */
static Vix__Status *status_new(const struct stored_job *job, const Vix__Progress *progress,
			       enum status_extent extent, struct arena *arena)
{
	Vix__Status *status = arena_message(arena, &vix__status__descriptor);
	const Vix__Attempt *last = progress ? progress_last_attempt(progress) : NULL;

	if (!status)
		return NULL;
	status->id = job->id;
	status->verb = job->verb;
	status->submitted_at = job->submitted_at;
	status->job = unpack_description(job->work.description, arena);
	if (status->job && status->job->command)
		status->job->command->n_variables = 0;
	if (last) {
		status->n_attempts = extent == ALL_ATTEMPTS ? progress->n_attempts : 1;
		status->attempts = progress->attempts + progress->n_attempts - status->n_attempts;
		status->attempt_count = progress->attempt_count;
		status->started_at = last->started_at;
	}
	return arena->exhausted ? NULL : status;
}

Vix__Status *status_of_record(const struct stored_job *job, const struct stored_ending *ending,
			      enum status_extent extent, struct arena *arena)
{
	const Vix__Progress *progress = progress_unpack(job->progress, arena);
	const Vix__Attempt *last = progress ? progress_last_attempt(progress) : NULL;
	const char *queue = arena_copy(arena, ending->queue, strlen(ending->queue));
	Vix__Status *status = status_new(job, progress, extent, arena);

	if (!status)
		return NULL;
	status->state = ending->state;
	status->queue = bytes_of_text(queue);
	status->finished_at = ending->finished_at;
	status->logs_removed = ending->logs_removed;
	if (progress && progress->error.len > 0)
		status->error = progress->error;
	else if (last && ending->state != STATE(COMPLETED))
		status->error = last->error;
	return status;
}

Vix__Status *status_of_past_call(const struct jobs *jobs, const struct past_call *call,
				 struct arena *arena)
{
	struct stored_job job = {.id = call->id, .verb = call->verb};
	Vix__Progress progress = VIX__PROGRESS__INIT;
	Vix__Attempt *attempt = arena_message(arena, &vix__attempt__descriptor);
	const char *error =
		call->error ? arena_copy(arena, call->error, strlen(call->error)) : NULL;

	job.submitted_at = call->submitted_at;
	job.work.description = call->description.len > 0
				       ? call->description
				       : jobs->handlers[call->handler].description;
	progress.attempts = arena_copy(arena, &attempt, sizeof(Vix__Attempt *));
	if (arena->exhausted)
		return NULL;
	progress.n_attempts = call->started_at ? 1 : 0;
	attempt->number = call->attempt_count;
	attempt->state = call->state;
	attempt->started_at = call->started_at;
	attempt->finished_at = call->finished_at;
	attempt->error = bytes_of_text(error);

	Vix__Status *status = status_new(&job, &progress, LAST_ATTEMPT, arena);

	if (!status)
		return NULL;
	status->state = call->state;
	status->queue = bytes_of_text(jobs->queues.all[call->queue]->name);
	status->attempt_count = call->attempt_count;
	status->finished_at = call->finished_at;
	status->error = attempt->error;
	return status;
}

/* ---- Unfinished jobs ---- */

static const char told_to_stop[] = "vixd was told to stop; the job runs after its next start";

Vix__State job_visible_state(const struct job *job)
{
	if (job->state == STATE(RUNNING) && (!job->run || !run_has_begun(job->run)))
		return STATE(QUEUED);
	return job->state;
}

static const char *explain_dependencies(const struct job *job, struct arena *arena)
{
	const struct dependency *first = LIST_FIRST(&job->extra->dependencies);
	const struct dependency *each;
	size_t others = 0;

	for (each = LIST_NEXT(first, link); each; each = LIST_NEXT(each, link))
		others++;
	if (others == 0)
		return say(arena, "it needs job %" PRIu64, first->needed);
	return say(arena, "it needs job %" PRIu64 " and %zu more", first->needed, others);
}

static const char *explain_waiting(const struct jobs *jobs, const struct job *job,
				   struct arena *arena)
{
	const struct job_extra *extra = job->extra;

	if (job_is_call(job) && job->handler == HANDLER_MISSING)
		return "its handler is not loaded; configure its plugin and restart vixd";
	if (!LIST_EMPTY(&extra->dependencies))
		return explain_dependencies(job, arena);
	if (job_sits_out_stop(jobs, job))
		return told_to_stop;

	const struct unit_text left = duration_format(MAX(extra->due_at - clock_wall(), 0));

	if (extra->retries_used > 0)
		return say(arena, "retry %" PRIu32 " of %" PRIu32 " is due in %s",
			   extra->retries_used, extra->retries, left.text);
	return say(arena, "it is due in %s", left.text);
}

static const char *explain_queued(const struct jobs *jobs, const struct job *job,
				  struct arena *arena)
{
	const struct queue *queue = job_queue(jobs, job);

	if (!(drain_open_lanes(&jobs->drain) & job_lane(job)))
		return told_to_stop;
	if (queue->paused)
		return say(arena, "the queue %s is paused", queue->name);
	if (!(job->run && job->run->has_slot) && !queue_has_room(queue))
		return say(arena, "the queue %s has no free slot", queue->name);
	if (jobs->dispatch.resting_lanes & job_lane(job))
		return "the machine is short of processes, descriptors or memory";
	return job->kind == KIND_POOL_CALL ? "the pool's threads are busy" : "it is about to start";
}

static const char *explain(const struct jobs *jobs, const struct job *job, struct arena *arena)
{
	const char *trouble = store_trouble(jobs->store);
	const Vix__State state = job_visible_state(job);

	if (job->verdict)
		return trouble ? say(arena, "its end cannot be recorded yet: %s", trouble) : NULL;
	if (state == STATE(RUNNING))
		return job->cancelled ? "it is being cancelled" : NULL;
	if (state == STATE(WAITING))
		return explain_waiting(jobs, job, arena);
	if (trouble && run_needs_record(jobs, job))
		return say(arena, "its start cannot be recorded yet: %s", trouble);
	return explain_queued(jobs, job, arena);
}

/* An outcome that is not on disk yet is not shown. */
static Vix__Attempt *running_attempt(const struct run *run, struct arena *arena)
{
	Vix__Attempt *attempt = arena_message(arena, &vix__attempt__descriptor);

	if (attempt) {
		attempt->number = run->attempt.number;
		attempt->state = STATE(RUNNING);
		attempt->started_at = run->attempt.started_at;
	}
	return attempt;
}

Vix__Status *status_of_job(const struct jobs *jobs, const struct job *job,
			   enum status_extent extent, struct arena *arena)
{
	const struct stored_job stored = work_as_stored(jobs, job);
	const Vix__State state = job_visible_state(job);
	const Vix__Attempt *attempt =
		state == STATE(RUNNING) ? running_attempt(job->run, arena) : NULL;
	const char *reason = explain(jobs, job, arena);
	Vix__Status *status = status_new(&stored, progress_of(job, attempt, arena), extent, arena);

	if (!status)
		return NULL;
	status->state = state;
	status->queue = bytes_of_text(job_queue(jobs, job)->name);
	status->reason = bytes_of_text(reason);
	if (job->extra && job->extra->early)
		status->due_at = job->extra->due_at;
	return status;
}
