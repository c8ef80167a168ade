#include "jobs/requests/arrival.h"

#include "base/cleanup.h"
#include "jobs/dispatch/dispatch.h"
#include "jobs/lifecycle/cancel.h"
#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/lifecycle/setup.h"
#include "jobs/lifecycle/supersede.h"
#include "jobs/model/keys.h"
#include "jobs/model/metrics.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/requests/checks.h"
#include "jobs/requests/submitter.h"

enum {
	DEPENDENCIES_IN_A_STEP = 2048,
	MOST_IN_A_GROUP = 64,
	LARGEST_IN_A_GROUP = 1024, /* in bytes: a large job must fail alone if memory is short */
};

static void accept_job(struct service *service, struct job *job)
{
	if (job->extra)
		job_replace_older(service->lifecycle, job, false);
	job_schedule(service->lifecycle, job);
	ahead_settle(&service->dispatch->ahead, job);
	/* A report says whether the job has to wait. */
	if (submitters_want_report(job) && !service->model->closed)
		dispatch_all(service->dispatch);
	watchers_tell(&(struct job_news){.event = JOB_ACCEPTED, .job = job});
}

static void drop_job(struct service *service, const struct job_news *news)
{
	watchers_tell(news);
	ahead_settle(&service->dispatch->ahead, news->job);
	job_pass_key_on(service->lifecycle, news->job);
	job_free(service->lifecycle, news->job);
	model_wake(service->model);
}

static void refuse(struct service *service, struct job *job, struct refusal *refusal)
{
	metrics_count_rejection(service->model->metrics);
	drop_job(service,
		 &(struct job_news){.event = JOB_REFUSED, .job = job, .refusal = &refusal->error});
}

static uint32_t dependency_count(const struct job *job)
{
	return job->extra ? job->extra->dependency_count : 0;
}

/* Many dependencies go to the store in steps. The job comes last, and they are void without it. */
struct arrival {
	struct store_task task;
	struct service *service;
	struct job *job;
	struct stored_job stored;
	struct origin origin;

	/* Simple jobs that come together are a group, and share the task of its first. */
	struct arrival *next;
	struct arrival *last; /* these two are the first's */
	size_t follower_count;

	/* With `--once`: its work and key, and what the store has under that key. */
	const struct work *work;
	ProtobufCBinaryData key;
	uint64_t completed_id;
	bool differs;

	uint32_t remaining; /* of its dependencies, after this step */
	uint32_t count;
	uint64_t needed[];
};

static size_t arrival_size(const struct job *job)
{
	return sizeof(struct arrival) +
	       MIN(dependency_count(job), (uint32_t)DEPENDENCIES_IN_A_STEP) * sizeof(uint64_t);
}

static bool compare_work(void *data, const struct stored_job *job,
			 const struct stored_ending *ending UNUSED)
{
	struct arrival *arrival = data;

	arrival->differs = work_differs(arrival->work, &job->work);
	return true;
}

static bool join_completed(struct arrival *arrival, struct database *database,
			   struct problem *problem)
{
	return database_keep_job(database, arrival->completed_id, problem) &&
	       database_visit_job(database, arrival->completed_id, WITH_INPUT, compare_work,
				  arrival, problem);
}

static bool add_jobs(const struct arrival *first, struct database *database,
		     struct problem *problem)
{
	const struct stored_job *jobs[MOST_IN_A_GROUP];
	size_t count = 0;

	for (const struct arrival *each = first; each; each = each->next) {
		jobs[count++] = &each->stored;
		if (each->origin.number &&
		    !database_add_origin(database, each->origin, each->stored.id, EFFECT_MADE,
					 problem))
			return false;
	}
	return database_add_jobs(database, jobs, count, problem);
}

static bool write_step(struct store_task *task, struct database *database, struct problem *problem)
{
	struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);

	if (arrival->key.len > 0 &&
	    !database_find_completed(database, arrival->key, &arrival->completed_id, problem))
		return false;
	if (arrival->completed_id)
		return join_completed(arrival, database, problem);
	for (size_t i = 0; i < arrival->count; i++)
		if (!database_add_dependency(database, arrival->stored.id, arrival->needed[i],
					     problem))
			return false;
	if (arrival->remaining > 0)
		return true;
	return add_jobs(arrival, database, problem) &&
	       (arrival->key.len == 0 ||
		supersede_earlier(database, arrival->key, arrival->stored.id, problem));
}

static void take_step(struct arrival *arrival)
{
	const struct job *job = arrival->job;

	arrival->stored.verb = job->verb; /* `handle` may have joined it */
	arrival->count = 0;
	for (; arrival->remaining > 0 && arrival->count < DEPENDENCIES_IN_A_STEP;
	     arrival->remaining--) {
		const struct dependency *each =
			&job->extra->dependencies[dependency_count(job) - arrival->remaining];

		if (dependency_is_open(each))
			arrival->needed[arrival->count++] = dependency_needed_id(each);
	}
	store_submit(arrival->service->model->store, &arrival->task);
}

static void end_step(struct arrival *arrival, const struct store_failure *failure)
{
	struct service *service = arrival->service;
	struct job *job = arrival->job;
	const struct job_news redundant = {JOB_REDUNDANT, job,
					   .completed_id = arrival->completed_id,
					   .differs = arrival->differs};
	struct refusal refusal;

	if (!failure && !redundant.completed_id && arrival->remaining > 0) {
		take_step(arrival);
		return;
	}
	free(arrival->stored.progress.data);
	assorted_give(&service->model->table->spares, arrival, arrival_size(job));
	if (failure) {
		refusal_storage(&refusal, failure);
		refuse(service, job, &refusal);
	} else if (redundant.completed_id) {
		drop_job(service, &redundant);
	} else {
		accept_job(service, job);
		/* So that waking a thread of the pool does not delay the id. */
		model_wake_last(service->model);
	}
}

static void step_written(struct store_task *task, const struct store_failure *failure)
{
	struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);

	if (arrival->service->newest_arrival == arrival)
		arrival->service->newest_arrival = NULL;
	for (struct arrival *next; arrival; arrival = next) {
		next = arrival->next;
		end_step(arrival, failure);
	}
}

/* False if it needs a write of its own. Later jobs may join that, if it could have joined one. */
static bool join_group(struct arrival *arrival)
{
	struct service *service = arrival->service;
	struct arrival *first = service->newest_arrival;

	if (arrival->remaining > 0 || arrival->key.len > 0 ||
	    work_size(arrival->job->work) > LARGEST_IN_A_GROUP)
		return false;
	if (!first || !store_may_amend(service->model->store, &first->task) ||
	    first->follower_count == MOST_IN_A_GROUP - 1) {
		service->newest_arrival = arrival->last = arrival;
		return false;
	}
	first->last->next = arrival;
	first->last = arrival;
	first->follower_count++;
	return true;
}

static bool store_job(struct service *service, struct job *job, struct refusal *refusal)
{
	struct arrival *arrival = assorted_take(&service->model->table->spares, arrival_size(job));

	if (!arrival)
		return refusal_no_memory(refusal);
	*arrival = (struct arrival){
		.task = {.mode = STORE_WRITE, .run = write_step, .done = step_written},
		.service = service,
		.job = job,
		.stored = work_as_stored(service->model, job),
		.origin = submitter_origin(job),
		.remaining = dependency_count(job),
	};
	if (job->extra && job->extra->once) {
		arrival->work = job->work;
		arrival->key = key_text(job_key(job));
	}
	arrival->stored.progress = ahead_foresee(&service->dispatch->ahead, job);
	if (!join_group(arrival))
		take_step(arrival);
	return true;
}

static bool check_on_record(const struct model *model, const struct job *job,
			    struct refusal *refusal)
{
	if (model->closed)
		return refusal_set(refusal, ERROR_CODE(REJECTED), "vixd is exiting");
	for (uint32_t i = 0; i < dependency_count(job); i++)
		if (dependency_is_missing(&job->extra->dependencies[i]))
			return refusal_missing(refusal, model,
					       dependency_needed_id(&job->extra->dependencies[i]));
	return true;
}

void arrival_resume(void *data, struct job *job, const struct store_failure *failure)
{
	struct service *service = data;
	struct refusal refusal;

	if (failure ? !refusal_storage(&refusal, failure)
		    : !check_on_record(service->model, job, &refusal) ||
			      (job_is_durable(job) && !store_job(service, job, &refusal)))
		refuse(service, job, &refusal);
	else if (!job_is_durable(job))
		accept_job(service, job);
}

void arrival_begin(struct service *service, struct job *job)
{
	if (job->extra && job->extra->once)
		key_reserve(job); /* see lifecycle/supersede.h */
	if (!job->extra || job->extra->unknown_count == 0) {
		arrival_resume(service, job, NULL);
		return;
	}
	job->extra->awaits_lookup = true;
	dependencies_look_up(service->lifecycle);
}
