#include "jobs/requests/join.h"

#include "base/cleanup.h"
#include "jobs/model/keys.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/requests/submitter.h"

/* The job's ending goes to the store after this task, so an accepted job outlasts it. */
struct joining {
	struct store_task task;
	struct ticket *ticket; /* NULL once it has been answered */
	struct watcher watcher;
	uint64_t id;
	struct work *wanted;
	bool compare_on_disk; /* the job's payload is only there */
	bool differs;
};

static bool compare_stored(void *data, const struct stored_job *job,
			   const struct stored_ending *ending UNUSED)
{
	struct joining *joining = data;

	joining->differs = work_differs(joining->wanted, &job->work);
	return true;
}

static bool visit_store(struct store_task *task, struct database *database, struct problem *problem)
{
	struct joining *joining = CONTAINER_OF(task, struct joining, task);

	return (task->mode == STORE_READ || database_keep_job(database, joining->id, problem)) &&
	       (!joining->compare_on_disk || database_visit_job(database, joining->id, WITH_INPUT,
								compare_stored, joining, problem));
}

/* Returns the ticket. */
static struct ticket *stop_joining(struct joining *joining)
{
	watcher_detach(&joining->watcher);
	joining->ticket->existing = true;
	joining->ticket->differs = joining->differs;
	return TAKE(joining->ticket);
}

static void store_visited(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct joining *joining = CONTAINER_OF(task, struct joining, task);
	struct job *job = joining->watcher.job;

	free(joining->wanted);
	if (joining->ticket && failure)
		ticket_refuse_storage(stop_joining(joining), failure);
	else if (joining->ticket)
		submitter_follow(stop_joining(joining), job);
}

/* A job that is still new may never be accepted. */
static void hear_of_job(struct watcher *watcher, const struct job_news *news)
{
	if (news->event >= JOB_REFUSED)
		submitter_tell(stop_joining(CONTAINER_OF(watcher, struct joining, watcher)), news);
}

void join_unfinished(struct ticket *ticket, struct job *job, const Vix__Job *request, bool keep)
{
	struct model *model = ticket->service->model;
	const struct stored_work held = work_pieces(model, job);
	CLEANUP(free_scoped) struct work *wanted = work_of_request(model, request);
	struct joining *joining = wanted ? malloc(sizeof(*joining)) : NULL;

	if (!joining) {
		ticket_refuse_memory(ticket);
		return;
	}
	*joining = (struct joining){
		.task = {.mode = keep ? STORE_WRITE : STORE_READ,
			 .run = visit_store,
			 .done = store_visited},
		.ticket = ticket,
		.id = job->id,
		.compare_on_disk = job->paged_out,
		.differs = !job->paged_out && work_differs(wanted, &held),
	};
	joining->wanted = TAKE(wanted);
	if (keep)
		job->verb = VERB(HANDLE);
	watcher_attach(&joining->watcher, job, hear_of_job);
	store_submit(model->store, &joining->task);
}

struct job *join_find(const struct model *model, const Vix__Options *options)
{
	return options && options->key.len > 0 && !options->replace
		       ? keys_find_joinable(model->table->keys, options->key)
		       : NULL;
}

bool join_is_premature(const struct model *model, const Vix__Options *options)
{
	const struct job *job = join_find(model, options);

	return job && job_is_new(job) &&
	       (job->extra->awaits_lookup || (job->extra->once && !options->once));
}
