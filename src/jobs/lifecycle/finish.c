#include "jobs/lifecycle/finish.h"

#include <inttypes.h>

#include "jobs/lifecycle/placement.h"
#include "jobs/lifecycle/setup.h"
#include "jobs/lifecycle/supersede.h"
#include "jobs/model/queues.h"
#include "jobs/model/status.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/run/run.h"
#include "log/log.h"
#include "proto/bytes.h"
#include "proto/names.h"

const Vix__Attempt *job_attempt(const struct job *job)
{
	return job->run ? &job->run->attempt : NULL;
}

ProtobufCBinaryData job_result(const struct job *job)
{
	return job->run && job->verdict == STATE(COMPLETED) ? job->run->result : bytes_of(NULL, 0);
}

int64_t job_finish_time(const struct job *job)
{
	return job->run ? job->run->attempt.finished_at : clock_wall();
}

/* Without a status, since none is needed or memory ran out, the outcome itself is still told. */
static void finish(struct lifecycle *lifecycle, struct job *job, Vix__Status *status)
{
	Vix__Attempt *attempt = job->run ? &job->run->attempt : NULL;
	Vix__Status bare;
	const struct job_news news = {
		.event = JOB_FINISHED,
		.job = job,
		.status = status ? status : &bare,
		.result = job_result(job),
	};

	if (!status) {
		vix__status__init(&bare);
		bare.id = job->id;
		bare.state = job->verdict;
		bare.attempt_count = job_attempt_number(job);
		bare.attempts = &attempt;
		bare.n_attempts = attempt ? 1 : 0;
	}
	job_move(lifecycle->model, job, job->verdict);
	watchers_tell(&news);
	if (job->verdict == STATE(COMPLETED))
		supersede_rivals(lifecycle->model, job);
	job_pass_key_on(lifecycle, job);
	job_free(lifecycle, job);
	model_wake(lifecycle->model);
}

/* The outcome of a completed call is its result alone. */
static bool needs_status(const struct lifecycle *lifecycle, const struct job *job)
{
	return !LIST_EMPTY(&job->watchers) &&
	       (job->verdict != STATE(COMPLETED) ||
		!job_executor(lifecycle->runs, job)->returns_bytes || watchers_want_status(job));
}

void finish_with_record(struct lifecycle *lifecycle, struct job *job, ProtobufCBinaryData progress,
			const struct stored_ending *ending)
{
	struct stored_job stored = work_as_stored(lifecycle->model, job);
	SCRATCH(arena);

	stored.progress = progress;
	log_debug("job %" PRIu64 " is %s", job->id,
		  enum_name(&vix__state__descriptor, job->verdict).text);
	finish(lifecycle, job,
	       needs_status(lifecycle, job)
		       ? status_of_record(&stored, ending, LAST_ATTEMPT, &arena)
		       : NULL);
}

void finish_into_history(struct lifecycle *lifecycle, struct job *job)
{
	const Vix__Attempt *attempt = job_attempt(job);
	const ProtobufCBinaryData description = work_pieces(lifecycle->model, job).description;
	const bool plain = description.data == work_plain_description(lifecycle->model, job).data;
	SCRATCH(arena);
	struct past_call call = {
		.id = job->id,
		.submitted_at = job->submitted_at,
		.started_at = attempt ? attempt->started_at : 0,
		.finished_at = job_finish_time(job),
		.description = plain ? bytes_of(NULL, 0) : description,
		.attempt_count = job_attempt_number(job),
		.handler = job->handler,
		.in_worker = attempt && attempt->in_worker,
		.fatal = attempt && attempt->fatal,
		.ending_case = attempt ? (uint8_t)attempt->ending_case : 0,
		.ending =
			attempt ? (uint8_t)attempt->exit_code : 0, /* in a union with the signal */
		.queue = job_queue(lifecycle->model, job)->number,
		.state = job->verdict,
		.verb = job->verb,
	};

	if (job->cause)
		call.error = status_explain_cause(job, &arena);
	else if (attempt && attempt->error.len > 0)
		call.error = arena_copy(&arena, attempt->error.data, attempt->error.len);
	history_add(lifecycle->model->history, &call);
	finish(lifecycle, job,
	       needs_status(lifecycle, job) ? status_of_past_call(lifecycle->model, &call, &arena)
					    : NULL);
}
