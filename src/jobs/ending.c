#include "jobs/ending.h"

#include <inttypes.h>

#include "jobs/placement.h"
#include "jobs/progress.h"
#include "jobs/run.h"
#include "jobs/scheduler.h"
#include "jobs/status.h"
#include "log/log.h"
#include "proto/bytes.h"
#include "proto/names.h"
#include "store/logs.h"

enum write_kind {
	WRITE_NOTHING,
	WRITE_PROGRESS,
	WRITE_DROP, /* completed `post` calls with ids in a row, which go to the history instead */
	WRITE_RECORD,	  /* of a durable job */
	WRITE_NEW_RECORD, /* of a `submit` command, which was not stored before */
};

struct write {
	struct store_task task;
	struct jobs *jobs;
	struct job *job; /* finishes once this is committed; or NULL */
	struct run *run; /* is freed then; or NULL */
	struct job_list dropped;
	uint32_t drop_count;
	enum write_kind kind;
	bool meets_dependencies;
	uint32_t stale_attempt; /* its logs go; or zero */
	struct stored_job stored;
	struct stored_ending ending;
	uint8_t bytes[]; /* what the two above point to, but for the result */
};

void job_conclude(struct jobs *jobs, struct job *job, Vix__State verdict, enum job_cause cause)
{
	if (state_is_final(job->verdict))
		return;
	if (!job->verdict) {
		if (job->state == STATE(QUEUED))
			queue_withdraw(job_queue(jobs, job), job);
		TAILQ_INSERT_TAIL(&jobs->endings.list, job, link);
		jobs->unsettled++;
	}
	job->verdict = verdict & 0xf;
	job->cause = cause;
	scheduler_wake(jobs);
}

static const Vix__Attempt *attempt_of(const struct job *job)
{
	return job->run ? &job->run->attempt : NULL;
}

static ProtobufCBinaryData result_of(const struct job *job)
{
	if (!job->run || !job_is_call(job) || job->verdict != STATE(COMPLETED))
		return bytes_of(NULL, 0);
	return bytes_of(job->run->call.result, job->run->call.result_size);
}

static int64_t finish_time_of(const struct job *job)
{
	return job->run ? job->run->attempt.finished_at : clock_wall();
}

/* ---- Finishing ---- */

/* Without a status, since none is needed or memory ran out, the outcome itself is still told. */
static void finish(struct jobs *jobs, struct job *job, Vix__Status *status)
{
	Vix__Attempt *attempt = job->run ? &job->run->attempt : NULL;
	Vix__Status bare;
	const struct job_news news = {
		.event = JOB_FINISHED,
		.job = job,
		.status = status ? status : &bare,
		.result = result_of(job),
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

static void finish_with_record(struct jobs *jobs, struct job *job, const struct write *write)
{
	struct stored_job stored = work_as_stored(jobs, job);
	SCRATCH(arena);

	stored.progress = write->stored.progress;
	log_debug("job %" PRIu64 " is %s", job->id,
		  enum_name(&vix__state__descriptor, job->verdict).text);
	finish(jobs, job,
	       needs_status(job) ? status_of_record(&stored, &write->ending, LAST_ATTEMPT, &arena)
				 : NULL);
}

static void finish_into_history(struct jobs *jobs, struct job *job)
{
	const Vix__Attempt *attempt = attempt_of(job);
	const ProtobufCBinaryData description = work_pieces(jobs, job).description;
	const bool plain = description.data == work_plain_description(jobs, job).data;
	SCRATCH(arena);
	struct past_call call = {
		.id = job->id,
		.submitted_at = job->submitted_at,
		.started_at = attempt ? attempt->started_at : 0,
		.finished_at = finish_time_of(job),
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

/* ---- Writing ---- */

static bool write_job(const struct write *write, struct database *database, struct problem *problem)
{
	const struct stored_job *job = &write->stored;

	switch (write->kind) {
	case WRITE_NOTHING:
		return true;
	case WRITE_PROGRESS:
		return database_set_progress(database, job->id, job->progress, problem);
	case WRITE_DROP:
		return database_drop_jobs(database, job->id, write->drop_count, problem);
	case WRITE_NEW_RECORD:
		if (!database_add_job(database, job, problem))
			return false;
		break;
	case WRITE_RECORD:
		break;
	}
	return database_finish_job(database, job->id, job->progress, &write->ending, problem);
}

static bool run_write(struct store_task *task, struct database *database, struct problem *problem)
{
	const struct write *write = CONTAINER_OF(task, struct write, task);

	if (write->stale_attempt)
		log_remove(write->jobs->state_directory, write->stored.id, write->stale_attempt);
	return write_job(write, database, problem) &&
	       (!write->meets_dependencies ||
		database_meet_dependencies(database, write->stored.id, problem));
}

/* The daemon is exiting. A keeper that is not released keeps its result for the next one. */
static void give_up(struct write *write, const struct store_failure *failure)
{
	if (!write->jobs->endings.lost)
		log_error("the outcome of job %" PRIu64
			  ", and perhaps of others, is not on disk: %s",
			  write->stored.id, failure->problem.text);
	write->jobs->endings.lost = true;
	if (write->run)
		write->run->keeper = NULL;
}

static void finish_dropped(struct write *write)
{
	struct job *next;

	for (struct job *job = TAILQ_FIRST(&write->dropped); job; job = next) {
		next = TAILQ_NEXT(job, link);
		finish_into_history(write->jobs, job);
	}
}

static void write_done(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct write *write = CONTAINER_OF(task, struct write, task);

	/* With no errno the job's row is damaged. No retry helps, and its waiters must not hang. */
	const bool abandoned = failure && failure->problem.number != 0;

	if (write->jobs->endings.drop == write)
		write->jobs->endings.drop = NULL;
	if (failure && !abandoned)
		log_error("job %" PRIu64 " has no record: %s", write->stored.id,
			  failure->problem.text);
	if (abandoned)
		give_up(write, failure);
	else if (write->kind == WRITE_DROP)
		finish_dropped(write);
	else if (write->job)
		finish_with_record(write->jobs, write->job, write);
	run_free(write->run);
}

/* With room for so many bytes after the progress, which may be NULL. */
static struct write *write_new(struct jobs *jobs, const struct job *job, enum write_kind kind,
			       const Vix__Progress *progress, size_t room)
{
	const size_t size = progress ? vix__progress__get_packed_size(progress) : 0;
	struct write *write = malloc(sizeof(*write) + size + room);

	if (!write)
		return NULL;
	*write = (struct write){
		.task = {.mode = STORE_INSIST, .run = run_write, .done = write_done},
		.jobs = jobs,
		.kind = kind,
		.meets_dependencies = job->needed && job->verdict == STATE(COMPLETED),
		.stored = {.id = job->id, .verb = job->verb, .submitted_at = job->submitted_at},
	};
	write->stored.progress = bytes_of(write->bytes, size);
	if (progress)
		vix__progress__pack(progress, write->bytes);
	return write;
}

static ProtobufCBinaryData append(uint8_t **end, ProtobufCBinaryData bytes)
{
	const ProtobufCBinaryData copy = bytes_of(*end, bytes.len);

	if (bytes.len > 0)
		*end = mempcpy(*end, bytes.data, bytes.len);
	return copy;
}

static struct write *write_new_record(struct jobs *jobs, const struct job *job)
{
	const bool durable = job_is_durable(job);
	const ProtobufCBinaryData description = work_pieces(jobs, job).description;
	const ProtobufCBinaryData unstored = durable ? bytes_of(NULL, 0) : description;
	SCRATCH(arena);
	const ProtobufCBinaryData label = status_label_of(description, &arena);
	Vix__Progress *progress = progress_of(job, attempt_of(job), &arena);

	if (progress && job->cause)
		progress->error = bytes_of_text(status_explain_cause(job, &arena));
	if (!progress || arena.exhausted)
		return NULL;

	struct write *write = write_new(jobs, job, durable ? WRITE_RECORD : WRITE_NEW_RECORD,
					progress, label.len + unstored.len);

	if (!write)
		return NULL;

	uint8_t *end = write->bytes + write->stored.progress.len;

	write->stored.work.description = append(&end, unstored);
	write->ending = (struct stored_ending){
		.state = job->verdict,
		.finished_at = finish_time_of(job),
		.queue = job_queue(jobs, job)->name,
		.label = append(&end, label),
		.result = job->verb == VERB(HANDLE) ? result_of(job) : bytes_of(NULL, 0),
		.log_bytes = progress_log_bytes(progress),
		.kept = job->verb == VERB(HANDLE) || (durable && job->verdict != STATE(COMPLETED)),
	};
	return write;
}

bool ending_write_wish(struct jobs *jobs, const struct job *job)
{
	SCRATCH(arena);
	const Vix__Progress *progress = progress_of(job, attempt_of(job), &arena);
	struct write *write = progress ? write_new(jobs, job, WRITE_PROGRESS, progress, 0) : NULL;

	if (write)
		store_submit(jobs->store, &write->task);
	return write != NULL;
}

/* ---- Each kind of verdict. On a lack of memory they return false, and have done nothing. ---- */

static uint32_t stale_attempt_of(const struct job *job, const Vix__Progress *progress)
{
	if (!job->run || job_is_call(job))
		return 0;
	return progress->attempt_count - (uint32_t)progress->n_attempts;
}

static bool save_progress(struct jobs *jobs, struct job *job)
{
	SCRATCH(arena);
	const Vix__Progress *progress = progress_of(job, attempt_of(job), &arena);
	CLEANUP(free_scoped) struct write *write = NULL;

	if (!progress ||
	    (job_is_durable(job) && !(write = write_new(jobs, job, WRITE_PROGRESS, progress, 0))) ||
	    (job->run && !progress_keep(jobs, job, progress)))
		return false;
	if (!write) {
		run_free(TAKE(job->run));
		return true;
	}
	write->stale_attempt = stale_attempt_of(job, progress);
	write->run = TAKE(job->run);
	store_submit(jobs->store, &TAKE(write)->task);
	return true;
}

static bool carry_on(struct jobs *jobs, struct job *job)
{
	const bool survived_trial = job->run && job->run->attempt.state != STATE(INTERRUPTED);

	if ((job->run || job->start_recorded) && !save_progress(jobs, job))
		return false;
	if (survived_trial)
		job->suspect = false;
	job->start_recorded = false;
	job->verdict = STATE(UNSPECIFIED);
	jobs->unsettled--;
	job_schedule(jobs, job);
	watchers_tell(&(struct job_news){.event = JOB_CHANGED, .job = job});
	return true;
}

static bool end_submitted_call(struct jobs *jobs, struct job *job)
{
	if (job->needed) {
		struct write *write = write_new(jobs, job, WRITE_NOTHING, NULL, 0);

		if (!write)
			return false;
		store_submit(jobs->store, &write->task);
	}
	finish_into_history(jobs, job);
	return true;
}

/* It rides on a later sync if nobody waits for it, or amid quick commands, which bring one soon. */
static enum store_mode mode_of_end(const struct jobs *jobs, const struct job *job)
{
	if (LIST_EMPTY(&job->watchers) || job_queue(jobs, job)->lookahead.count > 0)
		return STORE_INSIST_LAZILY;
	return STORE_INSIST;
}

static bool can_join_drop(const struct jobs *jobs, const struct job *job)
{
	const struct write *drop = jobs->endings.drop;

	return drop && store_may_amend(jobs->store, &drop->task) && !job->needed &&
	       job->id == drop->stored.id + drop->drop_count &&
	       drop->task.mode == mode_of_end(jobs, job);
}

static bool begin_drop(struct jobs *jobs, const struct job *job)
{
	struct write *write = write_new(jobs, job, WRITE_DROP, NULL, 0);

	if (!write)
		return false;
	TAILQ_INIT(&write->dropped);
	write->task.mode = mode_of_end(jobs, job);
	store_submit(jobs->store, &write->task);
	jobs->endings.drop = write;
	return true;
}

static bool end_posted_call(struct jobs *jobs, struct job *job)
{
	if (!can_join_drop(jobs, job) && !begin_drop(jobs, job))
		return false;
	TAILQ_INSERT_TAIL(&jobs->endings.drop->dropped, job, link);
	jobs->endings.drop->drop_count++;
	return true;
}

static bool end_with_record(struct jobs *jobs, struct job *job)
{
	struct write *write = write_new_record(jobs, job);

	if (!write)
		return false;
	write->job = job_is_durable(job) ? job : NULL;
	write->task.mode = mode_of_end(jobs, job);
	retention_note_due(jobs);
	store_submit(jobs->store, &write->task);
	if (!write->job)
		finish_with_record(jobs, job, write);
	else if (job->verdict != STATE(COMPLETED))
		watchers_tell(&(struct job_news){.event = JOB_DOOMED, .job = job});
	return true;
}

static bool carry_out(struct jobs *jobs, struct job *job)
{
	if (!state_is_final(job->verdict))
		return carry_on(jobs, job);
	if (job_is_call(job) && job->verb == VERB(SUBMIT))
		return end_submitted_call(jobs, job);
	if (job_is_call(job) && job->verb == VERB(POST) && job->verdict == STATE(COMPLETED))
		return end_posted_call(jobs, job);
	return end_with_record(jobs, job);
}

static void try_again(struct vix_timer *timer)
{
	scheduler_wake(CONTAINER_OF(timer, struct jobs, endings.retry));
}

void endings_flush(struct jobs *jobs)
{
	struct endings *endings = &jobs->endings;
	struct job *job;

	while (!jobs->closed && (job = TAILQ_FIRST(&endings->list))) {
		TAILQ_REMOVE(&endings->list, job, link);
		if (!carry_out(jobs, job)) {
			TAILQ_INSERT_HEAD(&endings->list, job, link);
			vix_timer_start(jobs->context, &endings->retry, 100 * MILLISECOND,
					try_again, NULL);
			return;
		}
	}
}
