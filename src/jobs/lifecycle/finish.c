#include "jobs/lifecycle/finish.h"

#include <inttypes.h>

#include "jobs/model/progress.h"
#include "jobs/requests/status.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"
#include "log/log.h"
#include "proto/bytes.h"
#include "proto/names.h"

const Vix__Attempt *job_attempt(const struct job *job)
{
	return job->run ? &job->run->attempt : NULL;
}

ProtobufCBinaryData job_result(const struct job *job)
{
	if (!job->run || !job_is_call(job) || job->verdict != STATE(COMPLETED))
		return bytes_of(NULL, 0);
	return bytes_of(job->run->call.result, job->run->call.result_size);
}

int64_t job_finish_time(const struct job *job)
{
	return job->run ? job->run->attempt.finished_at : clock_wall();
}

/* Without a status, since none is needed or memory ran out, the outcome itself is still told. */
static void finish(struct jobs *jobs, struct job *job, Vix__Status *status)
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
	job_move(jobs, job, job->verdict);
	jobs->unsettled--;
	watchers_tell(&news);
	run_free(job->run);
	job_free(jobs, job);
	scheduler_wake(jobs);
}

static bool needs_status(const struct job *job)
{
	return !LIST_EMPTY(&job->watchers) &&
	       (job->verdict != STATE(COMPLETED) || !job_is_call(job) || watchers_want_status(job));
}

void finish_with_record(struct jobs *jobs, struct job *job, ProtobufCBinaryData progress,
			const struct stored_ending *ending)
{
	struct stored_job stored = work_as_stored(jobs, job);
	SCRATCH(arena);

	stored.progress = progress;
	log_debug("job %" PRIu64 " is %s", job->id,
		  enum_name(&vix__state__descriptor, job->verdict).text);
	finish(jobs, job,
	       needs_status(job) ? status_of_record(&stored, ending, LAST_ATTEMPT, &arena) : NULL);
}

void finish_into_history(struct jobs *jobs, struct job *job)
{
	const Vix__Attempt *attempt = job_attempt(job);
	const ProtobufCBinaryData description = work_pieces(jobs, job).description;
	const bool plain = description.data == work_plain_description(jobs, job).data;
	SCRATCH(arena);
	struct past_call call = {
		.id = job->id,
		.submitted_at = job->submitted_at,
		.started_at = attempt ? attempt->started_at : 0,
		.finished_at = job_finish_time(job),
		.description = plain ? bytes_of(NULL, 0) : description,
		.attempt_count = job_attempt_number(job),
		.handler = job->handler,
		.queue = job->queue,
		.state = job->verdict,
		.verb = job->verb,
	};

	if (job->cause)
		call.error = status_explain_cause(job, &arena);
	else if (attempt && attempt->error.len > 0)
		call.error = arena_copy(&arena, attempt->error.data, attempt->error.len);
	history_add(&jobs->history, &call);
	finish(jobs, job, needs_status(job) ? status_of_past_call(jobs, &call, &arena) : NULL);
}
