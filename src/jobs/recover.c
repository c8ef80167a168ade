#include "jobs/recover.h"

#include <inttypes.h>

#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/model/progress.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"
#include "log/log.h"
#include "proto/bytes.h"

static bool is_sound(const Vix__Job *description)
{
	const int priority =
		description && description->options ? description->options->priority : 0;

	return description && (description->command != NULL) != (description->handler.len > 0) &&
	       priority >= LOWEST_PRIORITY && priority <= HIGHEST_PRIORITY;
}

static bool restore_work(struct jobs *jobs, struct job *job, const struct stored_job *stored,
			 const Vix__Job *description, struct problem *problem)
{
	const ProtobufCBinaryData handler = description->handler;
	const Vix__Options *options = description->options;
	const struct queue *queue =
		jobs->queues.all[handler.len > 0 ? CALL_QUEUE_NUMBER : COMMAND_QUEUE_NUMBER];

	if (options && options->queue.len > 0 &&
	    !(queue = queues_restore(&jobs->queues, options->queue, problem)))
		return false;
	if (handler.len > 0)
		job_set_handler(job, registry_find(jobs->registry, handler.data, handler.len));
	job->paged_out = true;
	if (!bytes_equal(stored->work.description, work_plain_description(jobs, job))) {
		work_replace(jobs, job, work_of_stored(&stored->work, bytes_of(NULL, 0)));
		if (!job->work)
			return problem_no_memory(problem);
	}
	return job_apply_options(jobs, job, queue, options) || problem_no_memory(problem);
}

static bool restore_progress(struct jobs *jobs, struct job *job, Vix__Progress *progress)
{
	const Vix__Attempt *last = progress_last_attempt(progress);
	const bool running = last && last->state == STATE(RUNNING);

	if (running) {
		progress->n_attempts--;
		progress->attempt_count--;
		job->suspect = progress->on_trial;
	}
	if (progress->cancelled) {
		job->cancelled = true;
		job->cause = CAUSE_CANCEL;
	}
	return progress_keep(jobs, job, progress) && (!running || run_recover(jobs, job, last));
}

static void fail_damaged(struct jobs *jobs, struct job *job)
{
	log_error("job %" PRIu64 " is damaged in the store, and has failed", job->id);
	job_move(jobs, job, STATE(WAITING));
	job_conclude(jobs, job, STATE(FAILED), CAUSE_DAMAGE);
}

struct job *recover_job(struct jobs *jobs, const struct stored_job *stored, struct problem *problem)
{
	const ProtobufCBinaryData packed = stored->work.description;
	SCRATCH(arena);
	const Vix__Job *description = vix__job__unpack(&arena.allocator, packed.len, packed.data);
	Vix__Progress *progress = progress_unpack(stored->progress, &arena);
	struct job *job = arena.exhausted
				  ? NULL
				  : job_new(jobs, stored->id, stored->verb, stored->submitted_at);

	if (job && (!progress || !is_sound(description))) {
		fail_damaged(jobs, job);
		return job;
	}
	if (job && !restore_work(jobs, job, stored, description, problem)) {
		job_free(jobs, job);
		return NULL;
	}
	if (job && (stored->progress.len == 0 || restore_progress(jobs, job, progress)))
		return job;
	if (job && job_is_new(job))
		job_free(jobs, job);
	problem_no_memory(problem);
	return NULL;
}

bool recover_dependency(struct jobs *jobs, uint64_t id, uint64_t needed, Vix__State state)
{
	struct job *job = index_find(&jobs->index, id);

	if (!job) {
		/* The dependent was skipped, and may come back. */
		job = index_find(&jobs->index, needed);
		if (job)
			job->needed = true;
		return true;
	}

	struct dependency *dependency = dependency_add(jobs, job, needed);

	if (dependency && dependency->unresolved)
		dependency_resolve(dependency, state);
	return dependency != NULL;
}

/* ---- Start-up ---- */

struct recovery {
	struct jobs *jobs;
	struct problem *problem;
	bool failed;
	size_t without_handler;
	uint16_t suspects[MAX_QUEUES][PRIORITY_COUNT];
};

static bool visit_job(void *data, const struct stored_job *stored,
		      const struct stored_ending *ending UNUSED)
{
	struct recovery *recovery = data;

	recovery->failed = !recover_job(recovery->jobs, stored, recovery->problem);
	return !recovery->failed;
}

static bool visit_dependency(void *data, uint64_t id, uint64_t needed, Vix__State state)
{
	struct recovery *recovery = data;

	recovery->failed = !recover_dependency(recovery->jobs, id, needed, state);
	return !recovery->failed || problem_no_memory(recovery->problem);
}

/* Pure waits go on beside later trials, so of those on trial only the last to start is blamed. */
static void assign_blame(struct jobs *jobs)
{
	const struct run *last = NULL;
	const struct run *run;

	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		LIST_FOREACH(run, &jobs->dispatch.runs[kind], link)
			if (run->job->suspect &&
			    (!last || run->attempt.started_at > last->attempt.started_at))
				last = run;
	if (last)
		last->job->extra->crashes++;
}

static void cut_off_calls(struct jobs *jobs)
{
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		while (kind != KIND_COMMAND && !LIST_EMPTY(&jobs->dispatch.runs[kind]))
			run_cut_off(LIST_FIRST(&jobs->dispatch.runs[kind]));
}

/* Its start was not recorded, so it may have been running if it stood at the front of its lane. */
static bool is_suspect(struct recovery *recovery, const struct job *job)
{
	const struct handler *handler = job_handler(recovery->jobs, job);
	uint16_t *count = &recovery->suspects[job->queue][job->rank];

	if (job->state != STATE(QUEUED) || !handler || !handler->plugin ||
	    !job_is_repeatable(recovery->jobs, job))
		return false;
	return handler->on_loop || (*count < WINDOW_LENGTH && ++*count);
}

static void schedule_all(struct recovery *recovery, bool crashed)
{
	struct jobs *jobs = recovery->jobs;
	size_t position = index_position(&jobs->index, 0);
	struct job *job;

	while ((job = index_next(&jobs->index, &position))) {
		if (!job_is_new(job))
			continue;
		job_schedule(jobs, job);
		job->suspect = crashed && is_suspect(recovery, job);
		recovery->without_handler += job_is_call(job) && !job_handler(jobs, job);
	}
}

bool recover_all(struct jobs *jobs, bool crashed, struct problem *problem)
{
	struct recovery recovery = {.jobs = jobs, .problem = problem};

	if (!database_visit_unfinished(jobs->database, visit_job, &recovery, problem) ||
	    recovery.failed ||
	    !database_visit_dependencies(jobs->database, 0, visit_dependency, &recovery, problem) ||
	    recovery.failed)
		return false;
	assign_blame(jobs);
	cut_off_calls(jobs);
	schedule_all(&recovery, crashed);
	keepers_finish_adoption(jobs->keepers);
	if (crashed)
		log_warning("the last vixd did not exit cleanly");
	if (jobs->index.job_count > 0)
		log_info("unfinished jobs recovered: %zu, of which commands that had started: %zu",
			 jobs->index.job_count, jobs->dispatch.run_count);
	if (recovery.without_handler > 0)
		log_warning("calls that wait for a handler which is not loaded: %zu; configure its "
			    "plugin, or cancel them",
			    recovery.without_handler);
	return true;
}
