#include "jobs/requests/arrival.h"

#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/requests/ticket.h"
#include "jobs/scheduler.h"

static void admit(struct jobs *jobs, struct job *job)
{
	/* Only tickets watch a new job: nothing may wait for it or depend on it yet. */
	const struct watcher *first = LIST_FIRST(&job->watchers);
	const bool reported = first && CONTAINER_OF(first, struct ticket, watcher)->report;

	jobs->unsettled--;
	job_schedule(jobs, job);
	/* A report says whether the job has to wait. */
	if (reported && !jobs->closed)
		dispatch_all(jobs);
	watchers_tell(&(struct job_news){.event = JOB_ACCEPTED, .job = job});
}

static void refuse(struct jobs *jobs, struct job *job, struct refusal *refusal)
{
	jobs->unsettled--;
	metrics_count_rejection(&jobs->metrics);
	watchers_tell(
		&(struct job_news){.event = JOB_REFUSED, .job = job, .refusal = &refusal->error});
	job_free(jobs, job);
	scheduler_wake(jobs);
}

struct arrival {
	struct store_task task;
	struct jobs *jobs;
	struct job *job;
	struct stored_job stored;
	size_t count;
	struct needed {
		uint64_t id;
		struct dependency *dependency;
		Vix__State state; /* of its record */
	} needed[];
};

static size_t arrival_size(size_t count)
{
	return sizeof(struct arrival) + count * sizeof(struct needed);
}

static void arrival_free(struct arrival *arrival)
{
	assorted_give(&arrival->jobs->spares, arrival, arrival_size(arrival->count));
}

DEFINE_CLEANUP(struct arrival *, arrival_free)

static bool is_unresolved(const struct dependency *dependency)
{
	return dependency->unresolved;
}

/* Lists the dependencies that are wanted. Without memory it refuses the job, and returns NULL. */
static struct arrival *arrival_new(struct jobs *jobs, struct job *job,
				   bool (*wanted)(const struct dependency *))
{
	struct dependency *first = job->extra ? LIST_FIRST(&job->extra->dependencies) : NULL;
	struct refusal refusal;
	size_t count = 0;

	for (const struct dependency *each = first; each; each = LIST_NEXT(each, link))
		count += wanted(each);

	struct arrival *arrival = assorted_take(&jobs->spares, arrival_size(count));

	if (!arrival) {
		refusal_no_memory(&refusal);
		refuse(jobs, job, &refusal);
		return NULL;
	}
	*arrival = (struct arrival){.jobs = jobs, .job = job, .stored = work_as_stored(jobs, job)};
	for (struct dependency *each = first; each; each = LIST_NEXT(each, link))
		if (wanted(each))
			arrival->needed[arrival->count++] =
				(struct needed){each->needed, each, STATE(UNSPECIFIED)};
	return arrival;
}

static bool write_job(struct store_task *task, struct database *database, struct problem *problem)
{
	const struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);

	if (!database_add_job(database, &arrival->stored, problem))
		return false;
	for (size_t i = 0; i < arrival->count; i++)
		if (!database_add_dependency(database, arrival->stored.id, arrival->needed[i].id,
					     problem))
			return false;
	return true;
}

static void job_written(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(arrival_free_scoped)
	struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);
	struct refusal refusal;

	if (!failure) {
		admit(arrival->jobs, arrival->job);
		/* So that waking a worker does not delay the id. */
		scheduler_wake_last(arrival->jobs);
		return;
	}
	refusal_storage(&refusal, failure);
	refuse(arrival->jobs, arrival->job, &refusal);
}

static void store_and_admit(struct jobs *jobs, struct job *job)
{
	if (!job_is_durable(job)) {
		admit(jobs, job);
		return;
	}

	struct arrival *arrival = arrival_new(jobs, job, dependency_is_open);

	if (!arrival)
		return;
	arrival->task =
		(struct store_task){.mode = STORE_WRITE, .run = write_job, .done = job_written};
	store_submit(jobs->store, &arrival->task);
}

static bool note_state(void *data, const struct stored_job *job UNUSED,
		       const struct stored_ending *ending)
{
	((struct needed *)data)->state = ending ? ending->state : STATE(UNSPECIFIED);
	return true;
}

static bool read_needed(struct store_task *task, struct database *database, struct problem *problem)
{
	struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);

	for (size_t i = 0; i < arrival->count; i++)
		if (!database_visit_job(database, arrival->needed[i].id, WITH_DESCRIPTION,
					note_state, &arrival->needed[i], problem))
			return false;
	return true;
}

static bool resolve_needed(struct arrival *arrival, struct refusal *refusal)
{
	struct jobs *jobs = arrival->jobs;

	if (jobs->closed)
		return refusal_set(refusal, ERROR_CODE(REJECTED), "vixd is exiting");
	for (size_t i = 0; i < arrival->count; i++) {
		const struct needed *needed = &arrival->needed[i];

		if (dependency_watch(jobs, needed->dependency)) /* a `retry` came between */
			continue;
		if (!needed->state)
			return ids_refuse_missing(&jobs->ids, needed->id, refusal);
		dependency_resolve(needed->dependency, needed->state);
	}
	return true;
}

static void needed_read(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(arrival_free_scoped)
	struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);
	struct refusal refusal;

	if (failure ? refusal_storage(&refusal, failure) : resolve_needed(arrival, &refusal))
		store_and_admit(arrival->jobs, arrival->job);
	else
		refuse(arrival->jobs, arrival->job, &refusal);
}

static void look_up_needed(struct jobs *jobs, struct job *job)
{
	struct arrival *arrival = arrival_new(jobs, job, is_unresolved);

	if (!arrival)
		return;
	arrival->task =
		(struct store_task){.mode = STORE_READ, .run = read_needed, .done = needed_read};
	store_submit(jobs->store, &arrival->task);
}

void arrival_begin(struct jobs *jobs, struct job *job, bool unresolved)
{
	jobs->unsettled++;
	if (unresolved)
		look_up_needed(jobs, job);
	else
		store_and_admit(jobs, job);
}
