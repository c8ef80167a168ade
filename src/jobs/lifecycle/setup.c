#include "jobs/lifecycle/setup.h"

#include <string.h>

#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/periodic.h"
#include "jobs/model/demand.h"
#include "jobs/model/keys.h"
#include "jobs/model/labels.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/run/holds.h"
#include "jobs/run/run.h"

static bool needs_extra(const Vix__Options *options)
{
	return options->timeout || options->deadline || options->delay || options->at ||
	       options_are_periodic(options) || options->retries || options->key.len > 0 ||
	       options_needed_count(options) > 0;
}

static void set_fatal_codes(struct job_extra *extra, const Vix__Options *options)
{
	memset(extra->fatal_codes, 0, sizeof(extra->fatal_codes));
	for (size_t i = 0; i < options->n_no_retry_on; i++) {
		const uint32_t code = options->no_retry_on[i] & MAX_EXIT_CODE;

		extra->fatal_codes[code / NBBY] |= (uint8_t)(1U << code % NBBY);
	}
}

static bool apply_options(struct lifecycle *lifecycle, struct job *job, const Vix__Options *options)
{
	struct job_extra *extra = job_extra(job);

	if (!extra || !periodic_set_calendar(extra, options))
		return false;
	set_fatal_codes(extra, options);
	extra->timeout = options->timeout;
	extra->deadline = options->deadline;
	extra->every = options->every;
	extra->backoff = options->backoff;
	extra->retries = options->retries;
	extra->at = options->at;
	extra->replaces = options->replace;
	extra->once = options->once;
	if (options->at)
		job_set_due_at(extra, MAX(options->at, extra->calendar ? job->submitted_at : 0));
	else if (options->delay || options_are_periodic(options))
		job_set_due_at(extra, clock_add(job->submitted_at, options->delay));
	if (options->key.len > 0 && !keys_add(&lifecycle->model->table->keys, options->key, job))
		return false;
	return dependencies_add(lifecycle, job, options);
}

bool job_join_queue(struct lifecycle *lifecycle, struct job *job, struct queue *queue,
		    struct problem *problem)
{
	const struct lane_key key = {
		.kind = job->kind,
		.durable = job_is_durable(job),
		.handler =
			job_executor(lifecycle->runs, job)->uses_crew ? job->handler : NO_HANDLER,
		.demand = job_demand(job),
	};

	return queues_assign(lifecycle->model->queues, queue, job, key, problem);
}

/* On failure the job keeps its demand, which must fit the lane that it keeps. */
static bool join_with_demand(struct lifecycle *lifecycle, struct job *job, struct queue *queue,
			     const Vix__Options *options, struct problem *problem)
{
	struct resources *resources = lifecycle->model->resources;
	const bool makes_demand = options && options_make_demand(options);
	struct demand *old = job_demand(job);

	if (!makes_demand && !old)
		return job_join_queue(lifecycle, job, queue, problem);

	struct demand *demand =
		makes_demand && job_extra(job) ? demand_new(resources, options) : NULL;

	if (makes_demand && !demand)
		return problem_no_memory(problem);
	resources->demanded = true;
	job->extra->demand = demand;

	const bool joined = job_join_queue(lifecycle, job, queue, problem);

	free(joined ? old : demand);
	job->extra->demand = joined ? demand : old;
	return joined;
}

bool job_set_up(struct lifecycle *lifecycle, struct job *job, struct queue *queue,
		const Vix__Options *options, struct problem *problem)
{
	job->rank = (unsigned)(HIGHEST_PRIORITY - (options ? options->priority : 0)) & 7;
	if (!join_with_demand(lifecycle, job, queue, options, problem))
		return false;
	if (options && options->label.len > 0 &&
	    !labels_add(&lifecycle->model->table->labels, options->label, job))
		return problem_no_memory(problem);
	job->held = options && options->hold;
	return !options || !(job->extra || needs_extra(options)) ||
	       apply_options(lifecycle, job, options) || problem_no_memory(problem);
}

void job_remove_label(struct lifecycle *lifecycle, struct job *job)
{
	struct model *model = lifecycle->model;

	if (job->labelled)
		labels_remove(&model->table->labels, label_of(work_pieces(model, job).description),
			      job);
}

void job_free(struct lifecycle *lifecycle, struct job *job)
{
	run_free(job->run);
	if (job->extra)
		dependencies_release(lifecycle, job);
	job_remove_label(lifecycle, job);
	work_replace(lifecycle->model, job, NULL);
	table_remove(lifecycle->model->table, job);
}

void job_discard(struct lifecycle *lifecycle, struct job *job)
{
	while (!LIST_EMPTY(&job->watchers))
		watcher_detach(LIST_FIRST(&job->watchers));
	if (job->run) {
		job->run->outcome_unstored = true;
		receipt_settle_debts(&job->run->receipt);
	}
	job_free(lifecycle, job);
}
