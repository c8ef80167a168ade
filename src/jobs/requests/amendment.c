#include "jobs/requests/amendment.h"

#include <inttypes.h>

#include "jobs/lifecycle/dependencies.h"
#include "jobs/model/demand.h"
#include "jobs/model/handlers.h"
#include "jobs/model/history.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/requests/checks.h"
#include "jobs/requests/resources.h"
#include "proto/bytes.h"

enum {
	DEPENDENCY_COST = 512
};

static Vix__Edit *copy_request(const Vix__Edit *request, struct arena *arena)
{
	SCRATCH(scratch);
	const ProtobufCBinaryData packed = arena_pack(&scratch, &request->base);
	Vix__Edit *edit =
		packed.data ? vix__edit__unpack(&arena->allocator, packed.len, packed.data) : NULL;

	if (edit && !edit->job)
		edit->job = arena_message(arena, &vix__job__descriptor);
	if (edit && edit->job && !edit->job->options)
		edit->job->options = arena_message(arena, &vix__options__descriptor);
	return arena->exhausted ? NULL : edit;
}

static bool check_count(const Vix__Edit *edit, struct refusal *refusal)
{
	const Vix__Options *options = edit->job->options;
	const size_t id_count = edit->selection->n_ids;

	if (options->key.len > 0 && id_count != 1)
		return refusal_invalid(refusal, "a key is for one job; give one id");
	if (edit->first && (id_count == 0 || id_count > MAX_PUT_FIRST))
		return refusal_set(refusal, ERROR_CODE(LIMIT),
				   "--first takes up to %d ids; for more, raise their priority",
				   MAX_PUT_FIRST);
	if (options_needed_count(options) > MAX_EDITED_ITEMS ||
	    (edit->job->command && edit->job->command->n_variables > MAX_EDITED_ITEMS))
		return refusal_set(refusal, ERROR_CODE(LIMIT),
				   "an edit gives at most %d dependencies, and as many variables; "
				   "give a new job for more",
				   MAX_EDITED_ITEMS);
	return true;
}

static bool changes_demand(const Vix__Edit *edit)
{
	return merge_touches(edit, "queue") || merge_touches(edit, "slots") ||
	       merge_touches(edit, "memory") || merge_touches(edit, "needs");
}

/* The queue that the edit names, or else every one, since the jobs keep their own. */
static bool copy_queues(struct amendment *amendment)
{
	const struct queues *queues = amendment->service->model->queues;
	struct queue *const *wanted = amendment->queue ? &amendment->queue : queues->all;
	const size_t count = amendment->queue ? 1 : queues->count;

	if (!changes_demand(amendment->edit))
		return true;
	amendment->queue_copies = arena_zeroed(&amendment->arena, count, sizeof(struct queue));
	for (; amendment->queue_copies && amendment->queue_count < count; amendment->queue_count++)
		amendment->queue_copies[amendment->queue_count] = *wanted[amendment->queue_count];
	return amendment->queue_copies != NULL;
}

static bool read_request(struct amendment *amendment, const Vix__Edit *request,
			 struct refusal *refusal)
{
	const struct model *model = amendment->service->model;
	Vix__Edit *edit = amendment->edit = copy_request(request, &amendment->arena);

	if (!edit ||
	    !(amendment->needed = arena_zeroed(&amendment->arena, edit->job->options->n_after,
					       sizeof(struct needed))))
		return refusal_no_memory(refusal);

	const Vix__Job *job = edit->job;

	if (!edit->selection)
		return refusal_invalid(refusal, "there is no selection; say which jobs");
	if (!merge_check(edit, refusal) || !check_count(edit, refusal) ||
	    !check_needed(model, job->options, refusal) || !check_calendar(job->options, refusal) ||
	    (job->handler.len > 0 && !check_handler(model, job->handler, refusal)) ||
	    (job->options->queue.len > 0 &&
	     !(amendment->queue = check_queue(model, job->options->queue, refusal))))
		return false;
	if (amendment->queue)
		amendment->queue->edit_count++;
	if (!check_demand(model, amendment->queue, job, refusal))
		return false;
	amendment->sets_payload =
		job->payload.len > 0 || job->handler.len > 0 || merge_unsets(edit, "payload");
	amendment->sets_dependencies = merge_touches(edit, "after");
	return copy_queues(amendment) || refusal_no_memory(refusal);
}

struct amendment *amendment_new(struct service *service, const Vix__Edit *request,
				struct refusal *refusal)
{
	struct amendment *amendment = calloc(1, sizeof(*amendment));

	if (!amendment) {
		refusal_no_memory(refusal);
		return NULL;
	}
	amendment->service = service;
	amendment->time = clock_wall();
	arena_init(&amendment->arena, SIZE_MAX);
	if (read_request(amendment, request, refusal))
		return amendment;
	amendment_free(amendment);
	return NULL;
}

void amendment_free(struct amendment *amendment)
{
	if (!amendment)
		return;
	if (amendment->queue)
		amendment->queue->edit_count--;
	ancestry_free(amendment->ancestry);
	arena_release(&amendment->arena);
	free(amendment);
}

/* The store does not know of `submit` calls. A job that completes later meets its dependencies. */
void amendment_prepare_step(struct amendment *amendment)
{
	const struct model *model = amendment->service->model;
	const Vix__Options *options = amendment->edit->job->options;

	for (size_t i = 0; i < options->n_after; i++) {
		struct job *needed = job_find(model, options->after[i]);
		const struct past_call *call = history_find(model->history, options->after[i]);

		if (needed)
			needed->needed = true;
		if (call && call->state == STATE(COMPLETED))
			amendment->needed[i].kind = NEEDED_COMPLETED_CALL;
		else if (amendment->needed[i].kind != NEEDED_COMPLETED_CALL)
			amendment->needed[i].kind = call || (needed && !job_is_durable(needed))
							    ? NEEDED_CALL
							    : NEEDED_DURABLE;
	}
}

/* A job whose queue has become too narrow for it may still change its other needs. */
static bool check_fit(const struct amendment *amendment, const Vix__Job *job,
		      struct refusal *refusal)
{
	const Vix__Edit *edit = amendment->edit;
	struct problem problem;

	for (size_t i = 0; i < amendment->queue_count; i++) {
		const struct queue *queue = &amendment->queue_copies[i];

		if (!bytes_equal(queue_name_of(job), bytes_of_text(queue->name)))
			continue;
		if ((merge_touches(edit, "queue") || merge_touches(edit, "slots")) &&
		    !slots_suffice(queue, job->options->slots, &problem))
			return refusal_invalid(refusal, "%s", problem.text);
		return check_combination(queue, job->options, refusal);
	}
	return true;
}

bool amendment_apply(const struct amendment *amendment, struct draft *draft, bool is_needed,
		     struct refusal *refusal)
{
	if (is_needed && options_are_periodic(amendment->edit->job->options))
		return refusal_about(
			refusal, ERROR_CODE(INVALID_ARGUMENT), draft->id,
			"has jobs that wait for it to complete; do not make it periodic");
	if (amendment->ancestry && ancestry_contains(amendment->ancestry, draft->id))
		return refusal_about(refusal, ERROR_CODE(INVALID_ARGUMENT), draft->id,
				     "would wait for itself, in a cycle of dependencies; leave the "
				     "jobs that need it out of --after");
	return merge_into(draft, amendment->edit, amendment->time, refusal) &&
	       check_fit(amendment, draft->description, refusal);
}

static bool is_forgotten(const struct needed *needed)
{
	return needed->kind == NEEDED_DURABLE && needed->outcome.completed &&
	       !needed->outcome.on_record;
}

bool amendment_look_up(const struct amendment *amendment, struct database *database,
		       struct problem *problem)
{
	const Vix__Options *options = amendment->edit->job->options;

	for (size_t i = 0; i < options->n_after; i++) {
		struct needed *needed = &amendment->needed[i];

		if (!database_get_needed(database, options->after[i], &needed->outcome, problem))
			return false;
		if (is_forgotten(needed))
			return problem_set(problem, "job %" PRIu64 " is no longer on record",
					   options->after[i]);
	}
	return true;
}

uint64_t amendment_find_forgotten(const struct amendment *amendment)
{
	for (size_t i = 0; amendment && i < amendment->edit->job->options->n_after; i++)
		if (is_forgotten(&amendment->needed[i]))
			return amendment->edit->job->options->after[i];
	return 0;
}

void amendment_tell_outcomes(const struct amendment *amendment)
{
	const Vix__Options *options = amendment->edit->job->options;

	for (size_t i = 0; i < options->n_after; i++)
		if (amendment->needed[i].outcome.on_record)
			dependencies_learn(amendment->service->lifecycle, options->after[i],
					   amendment->needed[i].outcome);
}

static bool is_met(const struct needed *needed)
{
	return needed->kind == NEEDED_DURABLE ? needed->outcome.completed
					      : needed->kind == NEEDED_COMPLETED_CALL;
}

static bool store_dependencies(const struct amendment *amendment, uint64_t id,
			       struct database *database, struct problem *problem)
{
	const Vix__Options *options = amendment->edit->job->options;

	if (!amendment_look_up(amendment, database, problem) ||
	    !database_remove_dependencies(database, id, problem))
		return false;
	for (size_t i = 0; i < options->n_after; i++)
		if (!is_met(&amendment->needed[i]) &&
		    !database_add_dependency(database, id, options->after[i], problem))
			return false;
	return true;
}

bool amendment_store(const struct amendment *amendment, uint64_t id,
		     ProtobufCBinaryData description, struct database *database,
		     struct problem *problem)
{
	return database_set_description(database, id, description, problem) &&
	       (!amendment->sets_payload ||
		database_set_payload(database, id, amendment->edit->job->payload, problem)) &&
	       (!amendment->sets_dependencies ||
		store_dependencies(amendment, id, database, problem));
}

size_t amendment_cost(const struct amendment *amendment)
{
	const Vix__Job *job = amendment->edit->job;

	return job->payload.len + job->options->n_after * DEPENDENCY_COST;
}
