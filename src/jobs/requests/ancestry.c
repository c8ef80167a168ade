/*
 * A walk through the descriptions in the store, in bounded steps. The store lacks `submit` jobs,
 * so between two steps the loop follows the ids that it did not have.
 */
#include "jobs/requests/ancestry.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "jobs/lifecycle/dependencies.h"
#include "jobs/model/history.h"
#include "jobs/model/table.h"
#include "jobs/requests/checks.h"
#include "proto/arena.h"

enum {
	IDS_IN_A_BLOCK = 64,
	STEP_LENGTH = 2048,	     /* jobs */
	DEPENDENCIES_FOR_A_JOB = 32, /* cost as much */
};

/* Part of the set of ids. Those of a graph lie close together. */
struct block {
	uint64_t number;
	uint64_t bits;
	UT_hash_handle hh;
};

struct ancestry {
	struct store_task task;
	struct service *service;
	struct ancestry *next;
	ancestry_callback *found;
	void *data;

	struct arena arena; /* of the blocks */
	struct block *blocks;
	uint64_t *reached; /* the jobs themselves come first */
	size_t count, capacity;
	size_t own_count;
	size_t followed;
	bool exhausted;

	size_t cost; /* of the present step */
	size_t absent_count;
	size_t absent[STEP_LENGTH]; /* places among the reached */
};

static struct block *find_block(const struct ancestry *ancestry, uint64_t id)
{
	const uint64_t number = id / IDS_IN_A_BLOCK;
	struct block *block;

	HASH_FIND(hh, ancestry->blocks, &number, sizeof(number), block);
	return block;
}

static uint64_t bit_of(uint64_t id)
{
	return UINT64_C(1) << id % IDS_IN_A_BLOCK;
}

bool ancestry_contains(const struct ancestry *ancestry, uint64_t id)
{
	const struct block *block = find_block(ancestry, id);

	return block && block->bits & bit_of(id);
}

static struct block *add_block(struct ancestry *ancestry, uint64_t id)
{
	struct block *block = arena_zeroed(&ancestry->arena, 1, sizeof(*block));

	if (!block)
		return NULL;
	block->number = id / IDS_IN_A_BLOCK;
	HASH_ADD(hh, ancestry->blocks, number, sizeof(block->number), block);
	return block->hh.tbl ? block : NULL;
}

static bool make_room(struct ancestry *ancestry)
{
	if (ancestry->count < ancestry->capacity)
		return true;

	const size_t capacity = 2 * ancestry->capacity + IDS_IN_A_BLOCK;
	uint64_t *reached = reallocarray(ancestry->reached, capacity, sizeof(*reached));

	if (!reached)
		return false;
	ancestry->reached = reached;
	ancestry->capacity = capacity;
	return true;
}

static void reach(struct ancestry *ancestry, uint64_t id)
{
	struct block *block = find_block(ancestry, id) ?: add_block(ancestry, id);

	ancestry->exhausted |= !block || !make_room(ancestry);
	if (ancestry->exhausted || block->bits & bit_of(id))
		return;
	block->bits |= bit_of(id);
	ancestry->reached[ancestry->count++] = id;
}

static bool follow_stored(void *data, const struct stored_job *job,
			  const struct stored_ending *ending UNUSED)
{
	struct ancestry *ancestry = data;
	const ProtobufCBinaryData packed = job->work.description;
	SCRATCH(arena);
	const Vix__Job *description = vix__job__unpack(&arena.allocator, packed.len, packed.data);
	const size_t count = description && description->options
				     ? options_needed_count(description->options)
				     : 0;

	ancestry->absent_count--;
	ancestry->exhausted |= arena.exhausted;
	ancestry->cost += count / DEPENDENCIES_FOR_A_JOB;
	for (size_t i = 0; i < count; i++)
		reach(ancestry, options_needed_id(description->options, i));
	return true;
}

static bool take_step(struct store_task *task, struct database *database, struct problem *problem)
{
	struct ancestry *ancestry = CONTAINER_OF(task, struct ancestry, task);

	ancestry->cost = ancestry->absent_count = 0;
	for (; ancestry->followed < ancestry->count && ancestry->cost++ < STEP_LENGTH;
	     ancestry->followed++) {
		const uint64_t id = ancestry->reached[ancestry->followed];
		bool completed;

		if (!database_has_completion(database, id, &completed, problem))
			return false;
		if (completed)
			continue;
		ancestry->absent[ancestry->absent_count++] = ancestry->followed;
		if (!database_visit_job(database, id, WITH_DESCRIPTION, follow_stored, ancestry,
					problem))
			return false;
	}
	return true;
}

static bool follow_absent(struct ancestry *ancestry, struct refusal *refusal)
{
	const struct model *model = ancestry->service->model;

	for (size_t i = 0; i < ancestry->absent_count; i++) {
		const uint64_t id = ancestry->reached[ancestry->absent[i]];
		const struct job *job = job_find(model, id);

		if (!job && ancestry->absent[i] < ancestry->own_count &&
		    !history_find(model->history, id))
			return refusal_missing(refusal, model, id);
		for (uint32_t each = 0; job && job->extra && each < job->extra->dependency_count;
		     each++)
			reach(ancestry, dependency_needed_id(&job->extra->dependencies[each]));
	}
	if (model->closed)
		return refusal_set(refusal, ERROR_CODE(REJECTED), "vixd is exiting");
	return !ancestry->exhausted || refusal_no_memory(refusal);
}

static void step_taken(struct store_task *task, const struct store_failure *failure)
{
	struct ancestry *ancestry = CONTAINER_OF(task, struct ancestry, task);
	struct refusal refusal;

	if (failure ? !refusal_storage(&refusal, failure) : !follow_absent(ancestry, &refusal))
		ancestry->found(ancestry->data, &refusal.error);
	else if (ancestry->followed < ancestry->count)
		store_submit(ancestry->service->model->store, task);
	else
		ancestry->found(ancestry->data, NULL);
}

struct ancestry *ancestry_find(struct service *service, const Vix__Options *options,
			       ancestry_callback *found, void *data)
{
	struct ancestries *ancestries = service->ancestries;
	struct ancestry *ancestry = calloc(1, sizeof(*ancestry));

	if (!ancestry)
		return NULL;
	ancestry->task =
		(struct store_task){.mode = STORE_READ, .run = take_step, .done = step_taken};
	ancestry->service = service;
	ancestry->found = found;
	ancestry->data = data;
	arena_init(&ancestry->arena, SIZE_MAX);
	for (size_t i = 0; i < options_needed_count(options); i++)
		reach(ancestry, options_needed_id(options, i));
	ancestry->own_count = ancestry->count;
	if (ancestries->first) {
		ancestries->last->next = ancestry;
	} else {
		ancestries->first = ancestry;
		store_submit(service->model->store, &ancestry->task);
	}
	return ancestries->last = ancestry;
}

void ancestry_free(struct ancestry *ancestry)
{
	if (!ancestry)
		return;
	ancestry->service->ancestries->first = ancestry->next;
	if (ancestry->next)
		store_submit(ancestry->service->model->store, &ancestry->next->task);
	HASH_CLEAR(hh, ancestry->blocks);
	arena_release(&ancestry->arena);
	free(ancestry->reached);
	free(ancestry);
}
