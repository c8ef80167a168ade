#include "jobs/lifecycle/restore.h"

#include <inttypes.h>

#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/setup.h"
#include "jobs/model/handlers.h"
#include "jobs/model/keys.h"
#include "jobs/model/progress.h"
#include "jobs/model/queue_setup.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/run/run.h"
#include "log/log.h"
#include "proto/bytes.h"

static bool is_sound(const Vix__Job *description)
{
	const int priority =
		description && description->options ? description->options->priority : 0;

	return description && (description->command != NULL) != (description->handler.len > 0) &&
	       priority >= LOWEST_PRIORITY && priority <= HIGHEST_PRIORITY;
}

static bool restore_work(struct lifecycle *lifecycle, struct job *job,
			 const struct stored_job *stored, const Vix__Job *description,
			 struct problem *problem)
{
	struct model *model = lifecycle->model;
	const ProtobufCBinaryData handler = description->handler;
	struct queue *queue = queues_restore(model->queues, queue_name_of(description), problem);

	if (!queue)
		return false;
	if (handler.len > 0)
		job_set_handler(job, handlers_find(model->handlers, handler));
	job->paged_out = true;
	if (!bytes_equal(stored->work.description, work_plain_description(model, job))) {
		work_replace(model, job, work_of_stored(&stored->work, bytes_of(NULL, 0)));
		if (!job->work)
			return problem_no_memory(problem);
	}
	return job_set_up(lifecycle, job, queue, description->options, problem);
}

static bool restore_progress(struct lifecycle *lifecycle, struct job *job, Vix__Progress *progress)
{
	const Vix__Attempt *last = progress_last_attempt(progress);
	const bool running = last && last->state == STATE(RUNNING);

	if (running) {
		progress->n_attempts--;
		progress->attempt_count--;
		job->suspect = progress->on_trial;
		if (job_key(job))
			key_set_owner(job_key(job), job);
	}
	if (progress->cancelled || progress->superseded) {
		job->cancel_requested = true;
		job->cause = progress->cancelled ? CAUSE_CANCEL : CAUSE_SUPERSEDED;
	}
	return progress_keep(job, progress) && (!running || run_adopt(lifecycle->runs, job, last));
}

static bool fail_damaged(struct lifecycle *lifecycle, struct job *job, struct problem *problem)
{
	struct model *model = lifecycle->model;
	struct queue *queue = queues_find(model->queues, bytes_of_text(COMMAND_QUEUE));

	if (!job_set_up(lifecycle, job, queue, NULL, problem))
		return false;
	log_error("job %" PRIu64 " is damaged in the store, and has failed", job->id);
	job_move(model, job, STATE(WAITING));
	job_conclude(model, job, STATE(FAILED), CAUSE_DAMAGE);
	return true;
}

static bool fill_in(struct lifecycle *lifecycle, struct job *job, const struct stored_job *stored,
		    struct problem *problem)
{
	const ProtobufCBinaryData packed = stored->work.description;
	SCRATCH(arena);
	const Vix__Job *description = vix__job__unpack(&arena.allocator, packed.len, packed.data);
	Vix__Progress *progress = progress_unpack(stored->progress, &arena);

	if (arena.exhausted)
		return problem_no_memory(problem);
	if (!progress || !is_sound(description))
		return fail_damaged(lifecycle, job, problem);
	return restore_work(lifecycle, job, stored, description, problem) &&
	       (stored->progress.len == 0 || restore_progress(lifecycle, job, progress) ||
		problem_no_memory(problem));
}

struct job *job_restore(struct lifecycle *lifecycle, const struct stored_job *stored,
			struct problem *problem)
{
	struct job *job =
		table_add(lifecycle->model->table, stored->id, stored->verb, stored->submitted_at);

	if (!job) {
		problem_no_memory(problem);
		return NULL;
	}
	if (fill_in(lifecycle, job, stored, problem)) {
		dependencies_note_arrival(lifecycle, job);
		return job;
	}
	if (job_is_new(job))
		job_free(lifecycle, job);
	return NULL;
}
