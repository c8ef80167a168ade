#include "jobs/requests/lookup.h"

#include <string.h>

#include "base/cleanup.h"
#include "jobs/model/ids.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/requests/live_status.h"
#include "jobs/requests/requests.h"
#include "proto/bytes.h"

struct lookup {
	struct store_task task;
	struct ticket *ticket;
	const struct lookup_request *request;
	uint64_t id;
	struct arena arena;
	Vix__Status *status;
	ProtobufCBinaryData result;
	bool completed; /* though it has no record */

	/* In a search for the newest job, of which `id` is the best so far. */
	bool skips_hooks;
	struct history_walk walk;
	struct record_position position;
};

static struct ticket *to_refuse(struct ticket *ticket, const struct lookup_request *request)
{
	if (request->refusing)
		request->refusing(ticket);
	return ticket;
}

static struct lookup *lookup_new(struct ticket *ticket, uint64_t id,
				 const struct lookup_request *request)
{
	struct lookup *lookup = malloc(sizeof(*lookup));

	if (!lookup) {
		ticket_refuse_memory(to_refuse(ticket, request));
		return NULL;
	}
	*lookup = (struct lookup){.ticket = ticket, .request = request, .id = id};
	lookup->task.mode = STORE_READ;
	arena_init(&lookup->arena, SIZE_MAX);
	return lookup;
}

static bool copy_record(void *data, const struct stored_job *job,
			const struct stored_ending *ending)
{
	struct lookup *lookup = data;

	if (!ending)
		return true;
	lookup->status = status_of_record(job, ending, lookup->request->extent, &lookup->arena);
	lookup->result =
		bytes_of(arena_copy(&lookup->arena, ending->result.data, ending->result.len),
			 ending->result.len);
	return true;
}

static bool read_record(struct store_task *task, struct database *database, struct problem *problem)
{
	struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
	const enum stored_pieces pieces =
		lookup->request->with_result ? WITH_RESULT : WITH_DESCRIPTION;

	return database_visit_job(database, lookup->id, pieces, copy_record, lookup, problem) &&
	       (lookup->status ||
		database_has_completion(database, lookup->id, &lookup->completed, problem)) &&
	       (!lookup->arena.exhausted || problem_no_memory(problem));
}

static void answer_from_completion(struct lookup *lookup)
{
	Vix__Status status = VIX__STATUS__INIT;
	struct refusal refusal;

	status.id = lookup->id;
	status.state = STATE(COMPLETED);
	status.verb = VERB(POST);
	if (lookup->request->outcome_suffices) {
		lookup->request->found(lookup->ticket, &status, bytes_of(NULL, 0));
		return;
	}
	refusal_about(&refusal, ERROR_CODE(NOT_ON_RECORD), lookup->id,
		      "completed, and is no longer on record; 'handle' keeps a job for longer");
	ticket_refuse_with(to_refuse(lookup->ticket, lookup->request), &refusal.error);
}

static void record_read(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
	struct ticket *ticket = lookup->ticket;
	struct job *job = job_find(ticket->service->model, lookup->id);

	if (failure)
		ticket_refuse_storage(to_refuse(ticket, lookup->request), failure);
	else if (ticket->abandoned)
		ticket_refuse_stopped(to_refuse(ticket, lookup->request));
	else if (lookup->status)
		lookup->request->found(ticket, lookup->status, lookup->result);
	else if (job)
		lookup->request->unfinished(ticket, job);
	else if (lookup->completed)
		answer_from_completion(lookup);
	else
		ticket_refuse_missing(to_refuse(ticket, lookup->request), lookup->id);
	arena_release(&lookup->arena);
}

static void answer_from_history(struct ticket *ticket, const struct past_call *call,
				const struct lookup_request *request)
{
	SCRATCH(arena);
	Vix__Status *status = status_of_past_call(ticket->service->model, call, &arena);

	if (status)
		request->found(ticket, status, bytes_of(NULL, 0));
	else
		ticket_refuse_memory(to_refuse(ticket, request));
}

void lookup_job(struct ticket *ticket, uint64_t id, const struct lookup_request *request)
{
	struct model *model = ticket->service->model;
	struct job *job = job_find(model, id);
	const struct past_call *call = job ? NULL : history_find(model->history, id);
	struct lookup *lookup;

	if (job) {
		request->unfinished(ticket, job);
	} else if (call) {
		answer_from_history(ticket, call, request);
	} else if (!ids_were_issued(model->ids, id)) {
		ticket_refuse_missing(to_refuse(ticket, request), id);
	} else if ((lookup = lookup_new(ticket, id, request))) {
		lookup->task.run = read_record;
		lookup->task.done = record_read;
		store_submit(model->store, &lookup->task);
	}
}

/* ---- `show` ---- */

static void show_unfinished(struct ticket *ticket, struct job *job)
{
	SCRATCH(arena);
	Vix__Status *status = status_of_job(ticket->service, job, ALL_ATTEMPTS, &arena);

	if (status)
		ticket_answer_status(ticket, status, bytes_of(NULL, 0));
	else
		ticket_refuse_memory(ticket);
}

static const struct lookup_request show = {
	.extent = ALL_ATTEMPTS,
	.found = ticket_answer_status,
	.unfinished = show_unfinished,
};

static uint64_t newest_unfinished(struct model *model)
{
	size_t position = index_position(&model->table->index, UINT64_MAX);
	const struct queue *hooks = model->queues->of_hooks;
	uint64_t newest = 0;

	while (newest == 0 && position-- > 0) {
		const struct job *job = model->table->index.entries[position].job;

		newest = job && !job_is_new(job) && job_queue(model, job) != hooks ? job->id : 0;
	}
	return newest;
}

static void walk_history(struct lookup *lookup, const struct model *model)
{
	const struct queue *hooks = model->queues->of_hooks;

	for (const struct past_call *call;
	     (call = history_walk_next(model->history, &lookup->walk));)
		if (!(hooks && call->queue == hooks->number))
			lookup->id = MAX(lookup->id, call->id);
}

static bool note_id(void *data, const struct stored_job *job, const struct stored_ending *ending)
{
	struct lookup *lookup = data;

	if (lookup->skips_hooks && strcmp(ending->queue, HOOK_QUEUE) == 0)
		return true;
	lookup->id = job->id;
	return false;
}

static bool read_newest(struct store_task *task, struct database *database, struct problem *problem)
{
	struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
	const struct record_filter filter = {
		.states = FINAL_STATES, .above_id = lookup->id, .order = BY_FALLING_ID};

	return !history_walk_is_over(&lookup->walk) ||
	       database_visit_records(database, &filter, &lookup->position, note_id, lookup,
				      problem);
}

static void newest_read(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
	const struct model *model = lookup->ticket->service->model;
	const bool walked = history_walk_is_over(&lookup->walk);

	walk_history(lookup, model);
	if (failure)
		ticket_refuse_storage(lookup->ticket, failure);
	else if (lookup->ticket->abandoned)
		ticket_refuse_stopped(lookup->ticket);
	else if (!walked || (!lookup->position.at_end && lookup->position.id > lookup->id))
		store_submit(model->store, &TAKE(lookup)->task);
	else if (lookup->id)
		lookup_job(lookup->ticket, lookup->id, &show);
	else
		ticket_refuse(lookup->ticket, ERROR_CODE(NOT_ON_RECORD),
			      "no job is on record%s; give one with 'vixctl post COMMAND'",
			      lookup->skips_hooks ? ", apart from any hooks" : "");
}

void jobs_show(struct ticket *ticket, const Vix__Show *request)
{
	struct model *model = ticket->service->model;
	struct lookup *lookup;

	if (request->id) {
		lookup_job(ticket, request->id, &show);
	} else if ((lookup = lookup_new(ticket, newest_unfinished(model), &show))) {
		lookup->skips_hooks = model->queues->of_hooks != NULL;
		lookup->walk = history_walk_begin(model->history, true);
		walk_history(lookup, model);
		lookup->task.run = read_newest;
		lookup->task.done = newest_read;
		store_submit(model->store, &lookup->task);
	}
}
