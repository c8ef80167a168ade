#include "jobs/model/status.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "jobs/model/handlers.h"
#include "jobs/model/queues.h"
#include "proto/bytes.h"

char *status_say(struct arena *arena, const char *format, ...)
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
		[CAUSE_REPLACED] = "a newer job with its key replaced it",
		[CAUSE_SUPERSEDED] = "another job with its key has completed, and it has --once",
		[CAUSE_CLIENT_GONE] = "the client that submitted it has gone",
		[CAUSE_DEADLINE] = "it did not start by its deadline",
		[CAUSE_STOP] = "vixd was told to stop before the job could start",
		[CAUSE_CRASHES] = "vixd went down twice while only this call was running",
		[CAUSE_DAMAGE] = "its work is missing from the store",
		[CAUSE_MEMORY] = "vixd ran out of memory while it changed the job; retry it",
	};

	if (job->cause == CAUSE_DEPENDENCY)
		return status_say(arena, "it needs job %" PRIu64 ", which did not complete",
				  job->extra->failed_dependency);
	return status_say(arena, "%s", texts[job->cause]);
}

static Vix__Job *unpack_description(ProtobufCBinaryData description, struct arena *arena)
{
	return vix__job__unpack(&arena->allocator, description.len, description.data);
}

/* The values may be secrets. */
static void keep_only_names(Vix__Command *command)
{
	for (size_t i = 0; i < command->n_variables; i++) {
		ProtobufCBinaryData *variable = &command->variables[i];
		const uint8_t *sign =
			variable->len ? memchr(variable->data, '=', variable->len) : NULL;

		variable->len = sign ? (size_t)(sign - variable->data) : 0;
	}
}

/* What is damaged is left out, so that the rest can still be shown. */
Vix__Status *status_new(const struct stored_job *job, const Vix__Progress *progress,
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
		keep_only_names(status->job->command);
	if (status->job && status->job->options) /* only an unfinished job can say if it is held */
		status->job->options->hold = false;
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
	status->logs_removed = ending->output_removed;
	if (progress && progress->error.len > 0)
		status->error = progress->error;
	else if (last && ending->state != STATE(COMPLETED))
		status->error = last->error;
	return status;
}

Vix__Status *status_of_past_call(const struct model *model, const struct past_call *call,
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
				       : model->handlers->entries[call->handler].description;
	progress.attempts = arena_copy(arena, &attempt, sizeof(Vix__Attempt *));
	if (arena->exhausted)
		return NULL;
	progress.n_attempts = call->started_at ? 1 : 0;
	attempt->number = call->attempt_count;
	attempt->state = call->state;
	attempt->in_worker = call->in_worker;
	attempt->fatal = call->fatal;
	attempt->ending_case = call->ending_case;
	attempt->exit_code = call->ending;
	attempt->started_at = call->started_at;
	attempt->finished_at = call->finished_at;
	attempt->error = bytes_of_text(error);

	Vix__Status *status = status_new(&job, &progress, LAST_ATTEMPT, arena);

	if (!status)
		return NULL;
	status->state = call->state;
	status->queue = bytes_of_text(model->queues->all[call->queue]->name);
	status->attempt_count = call->attempt_count;
	status->finished_at = call->finished_at;
	status->error = attempt->error;
	return status;
}
