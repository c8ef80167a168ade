#include "jobs/lifecycle/write.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "jobs/lifecycle/finish.h"
#include "jobs/lifecycle/hooks.h"
#include "jobs/model/keys.h"
#include "jobs/model/labels.h"
#include "jobs/model/queues.h"
#include "jobs/model/status.h"
#include "jobs/model/work.h"
#include "jobs/run/run.h"
#include "log/log.h"
#include "output/output.h"
#include "proto/bytes.h"

static bool write_job(const struct write *write, struct database *database, struct problem *problem)
{
	const struct stored_job *job = &write->stored;

	switch (write->kind) {
	case WRITE_NOTHING:
		return true;
	case WRITE_PROGRESS:
		return database_set_progress(database, job->id, job->progress, problem);
	case WRITE_DROP:
		return database_drop_jobs(database, job->id, write->job_count, problem);
	case WRITE_NEW_RECORD:
		if (!database_add_job(database, job, problem))
			return false;
		break;
	case WRITE_RECORD:
		break;
	}
	return database_finish_jobs(database, job->id, MAX(write->job_count, 1), job->progress,
				    &write->ending, problem);
}

/* So that `retry` finds the job, also if that dependency had once been met and is not stored. */
static bool store_cause_of_skip(const struct write *write, struct database *database,
				struct problem *problem)
{
	for (uint64_t i = 0; write->skipped_for && i < write->job_count; i++)
		if (!database_add_dependency(database, write->stored.id + i, write->skipped_for,
					     problem))
			return false;
	return true;
}

static bool run_write(struct store_task *task, struct database *database, struct problem *problem)
{
	const struct write *write = CONTAINER_OF(task, struct write, task);

	if (write->stale_attempt)
		output_remove(write->lifecycle->model->state_directory, write->stored.id,
			      write->stale_attempt);
	return write_job(write, database, problem) &&
	       store_cause_of_skip(write, database, problem) &&
	       supersede_at_ending(database, write->stored.id, &write->ending, write->succession,
				   problem) &&
	       firing_store(write->firing, database, problem) &&
	       (!write->meets_dependencies ||
		database_meet_dependencies(database, write->stored.id, problem));
}

/* The daemon is exiting. */
static void give_up(struct write *write, const struct store_failure *failure)
{
	if (!write->lifecycle->writes->lost)
		log_error("the outcome of job %" PRIu64
			  ", and perhaps of others, is not on disk: %s",
			  write->stored.id, failure->problem.text);
	write->lifecycle->writes->lost = true;
	if (write->run)
		write->run->outcome_unstored = true;
}

static void finish_all(struct write *write)
{
	struct job *next;

	for (struct job *job = TAILQ_FIRST(&write->finishing); job; job = next) {
		next = TAILQ_NEXT(job, link);
		if (write->kind == WRITE_DROP)
			finish_into_history(write->lifecycle, job);
		else
			finish_with_record(write->lifecycle, job, write->stored.progress,
					   &write->ending);
	}
}

static void write_done(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct write *write = CONTAINER_OF(task, struct write, task);

	/* With no errno the job's row is damaged. No retry helps, and its waiters must not hang. */
	const bool abandoned = failure && failure->problem.number != 0;

	if (write->job_count > 0)
		LIST_REMOVE(write, link);
	if (write->lifecycle->writes->newest == write)
		write->lifecycle->writes->newest = NULL;
	if (failure && !abandoned)
		log_error("job %" PRIu64 " has no record: %s", write->stored.id,
			  failure->problem.text);
	if (abandoned)
		give_up(write, failure);
	else
		finish_all(write);
	firing_end(write->lifecycle, write->firing, !failure);
	run_free(write->run);
}

struct write *write_new(struct lifecycle *lifecycle, const struct job *job, enum write_kind kind,
			const Vix__Progress *progress, size_t room)
{
	const size_t size = progress ? vix__progress__get_packed_size(progress) : 0;
	struct write *write = malloc(sizeof(*write) + size + room);

	if (!write)
		return NULL;
	*write = (struct write){
		.task = {.mode = STORE_KEEP_TRYING, .run = run_write, .done = write_done},
		.lifecycle = lifecycle,
		.kind = kind,
		.meets_dependencies = job->needed && job->verdict == STATE(COMPLETED),
		.stored = {.id = job->id, .verb = job->verb, .submitted_at = job->submitted_at},
	};
	TAILQ_INIT(&write->finishing);
	write->stored.progress = bytes_of(write->bytes, size);
	if (progress)
		vix__progress__pack(progress, write->bytes);
	if (!hooks_may_fire(lifecycle->model, job) || hooks_fire(lifecycle, job, &write->firing))
		return write;
	free(write);
	return NULL;
}

void write_discard(struct write *write)
{
	if (write)
		firing_end(write->lifecycle, write->firing, false);
	free(write);
}

static ProtobufCBinaryData append(uint8_t **end, ProtobufCBinaryData bytes)
{
	const ProtobufCBinaryData copy = bytes_of(*end, bytes.len);

	if (bytes.len > 0)
		*end = mempcpy(*end, bytes.data, bytes.len);
	return copy;
}

struct write *write_new_record(struct lifecycle *lifecycle, const struct job *job)
{
	const bool durable = job_is_durable(job);
	const ProtobufCBinaryData description = work_pieces(lifecycle->model, job).description;
	const ProtobufCBinaryData unstored = durable ? bytes_of(NULL, 0) : description;
	const ProtobufCBinaryData key = job_key(job) ? key_text(job_key(job)) : bytes_of(NULL, 0);
	const ProtobufCBinaryData label = label_of(description);
	SCRATCH(arena);
	Vix__Progress *progress = progress_of(job, job_attempt(job), &arena);

	if (progress && job->cause)
		progress->error = bytes_of_text(status_explain_cause(job, &arena));
	if (!progress || arena.exhausted)
		return NULL;

	struct write *write = write_new(lifecycle, job, durable ? WRITE_RECORD : WRITE_NEW_RECORD,
					progress, label.len + key.len + unstored.len);

	if (!write)
		return NULL;

	uint8_t *end = write->bytes + write->stored.progress.len;

	if (job->verdict == STATE(SKIPPED))
		write->skipped_for = job->extra->failed_dependency;
	write->succession = supersede_plan(job);
	write->stored.work.description = append(&end, unstored);
	write->ending = (struct stored_ending){
		.state = job->verdict,
		.finished_at = job_finish_time(job),
		.queue = job_queue(lifecycle->model, job)->name,
		.label = append(&end, label),
		.key = append(&end, key),
		.result = job->verb == VERB(HANDLE) || key.len > 0 ? job_result(job)
								   : bytes_of(NULL, 0),
		.output_bytes = progress_output_bytes(progress),
		.kept = job->verb == VERB(HANDLE) || (durable && job->verdict != STATE(COMPLETED)),
	};
	return write;
}

/*
 * It rides on a later sync if nobody waits for it, or amid quick jobs, which bring one soon. An
 * empty lane's starts ahead are those of new jobs, whose sync may be past.
 */
static enum store_mode mode_of_end(const struct lifecycle *lifecycle, const struct job *job)
{
	const struct lane *lane = job_lane(lifecycle->model, job);

	if (LIST_EMPTY(&job->watchers) || (lane->ahead_count > 0 && lane->length > 0))
		return STORE_KEEP_TRYING_LAZILY;
	return STORE_KEEP_TRYING;
}

/* Jobs that never ran differ in no more than the moment at which they were looked at. */
static bool writes_the_same(const struct write *one, const struct write *other)
{
	return one->kind == other->kind && one->task.mode == other->task.mode &&
	       !one->meets_dependencies && !other->meets_dependencies && !one->succession.applies &&
	       !other->succession.applies && !one->firing && !other->firing &&
	       bytes_equal(one->stored.progress, other->stored.progress) &&
	       one->ending.state == other->ending.state && one->ending.kept == other->ending.kept &&
	       one->ending.queue == other->ending.queue &&
	       bytes_equal(one->ending.label, other->ending.label) &&
	       bytes_equal(one->ending.key, other->ending.key) && one->ending.result.len == 0 &&
	       other->ending.result.len == 0;
}

void write_and_finish(struct lifecycle *lifecycle, struct job *job, struct write *write)
{
	struct write *newest = lifecycle->writes->newest;

	write->task.mode = mode_of_end(lifecycle, job);
	if (newest && store_may_amend(lifecycle->model->store, &newest->task) &&
	    job->id == newest->stored.id + newest->job_count && writes_the_same(newest, write)) {
		free(write);
	} else {
		lifecycle->writes->newest = newest = write;
		LIST_INSERT_HEAD(&lifecycle->writes->finishing, write, link);
		store_submit(lifecycle->model->store, &write->task);
	}
	TAILQ_INSERT_TAIL(&newest->finishing, job, link);
	newest->job_count++;
}

void finish_and_write(struct lifecycle *lifecycle, struct job *job, struct write *write)
{
	write->task.mode = mode_of_end(lifecycle, job);
	store_submit(lifecycle->model->store, &write->task);
	finish_with_record(lifecycle, job, write->stored.progress, &write->ending);
}
