#include "jobs/recover.h"

#include "jobs/lifecycle/cancel.h"
#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/lifecycle/restore.h"
#include "jobs/model/handlers.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/run/run.h"
#include "log/log.h"

struct recovery {
	struct lifecycle *lifecycle;
	struct problem *problem;
	bool failed;
};

static bool visit_job(void *data, const struct stored_job *stored,
		      const struct stored_ending *ending UNUSED)
{
	struct recovery *recovery = data;

	recovery->failed = !job_restore(recovery->lifecycle, stored, recovery->problem);
	return !recovery->failed;
}

/* The dependent may have been skipped, and may come back. */
static bool note_needed(void *index, uint64_t id UNUSED, uint64_t needed, Vix__State state UNUSED)
{
	struct job *job = index_find(index, needed);

	if (job)
		job->needed = true;
	return true;
}

/* Pure waits go on beside later trials, so of those on trial only the last to start is blamed. */
static void assign_blame(const struct runs *runs)
{
	const struct run *last = NULL;
	const struct run *run;

	LIST_FOREACH(run, &runs->all, link)
		if (run->job->suspect && run_has_begun(run) &&
		    (!last || run->attempt.started_at > last->attempt.started_at))
			last = run;
	if (last)
		last->job->extra->crashes++;
}

/* A repeatable call's start is not recorded, so it may have been running if it was near its turn.
 */
static void suspect_front(const struct runs *runs, const struct lane *lane)
{
	const size_t front = runs->executors[lane->key.kind]->uses_pool ? WINDOW_LENGTH : SIZE_MAX;

	for (size_t rank = 0; rank < RANK_COUNT; rank++) {
		size_t count = 0;

		for (struct job *job = TAILQ_FIRST(&lane->by_rank[rank]); job && count < front;
		     job = TAILQ_NEXT(job, link)) {
			job->suspect = job_runs_plugin(runs->model, job) &&
				       job_is_repeatable(runs->model, job);
			count += job->suspect;
		}
	}
}

static void schedule_all(struct lifecycle *lifecycle)
{
	struct job_index *index = &lifecycle->model->table->index;
	size_t position = index_position(index, 0);
	size_t without_handler = 0;
	struct job *job;

	while ((job = index_next(index, &position))) {
		if (!job_is_new(job))
			continue;
		job_schedule(lifecycle, job);
		without_handler += job->handler == HANDLER_MISSING;
	}
	if (without_handler > 0)
		log_warning("calls that wait for a handler which is not loaded: %zu; configure its "
			    "plugin or worker, or cancel them",
			    without_handler);
}

bool recover_all(struct lifecycle *lifecycle, struct database *database, bool crashed,
		 struct problem *problem)
{
	const struct model *model = lifecycle->model;
	struct job_index *index = &model->table->index;
	struct recovery recovery = {.lifecycle = lifecycle, .problem = problem};

	if (!database_visit_unfinished(database, visit_job, &recovery, problem) ||
	    recovery.failed ||
	    !database_visit_dependencies(database, 0, note_needed, index, problem) ||
	    !dependencies_recover(lifecycle, database, problem))
		return false;
	if (crashed)
		log_warning("the last vixd did not exit cleanly");
	assign_blame(lifecycle->runs);
	runs_finish_recovery(lifecycle->runs);
	schedule_all(lifecycle);
	for (size_t i = 0; crashed && i < model->queues->lane_count; i++)
		suspect_front(lifecycle->runs, model->queues->lanes[i]);
	if (index->job_count > 0)
		log_info("unfinished jobs recovered: %zu, of which had started: %zu",
			 index->job_count, lifecycle->runs->holdings.count);
	return true;
}

void recover_replacements(struct lifecycle *lifecycle)
{
	struct job_table *table = lifecycle->model->table;
	size_t position = index_position(&table->index, 0);
	const struct job *job;

	while (table->keys && (job = index_next(&table->index, &position)))
		job_replace_older(lifecycle, job, true);
}
