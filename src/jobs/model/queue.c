#include "jobs/model/queue.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "jobs/model/demand.h"
#include "proto/bytes.h"

static bool check_name(const char *kind, const void *name, size_t size, struct problem *problem)
{
	const unsigned char *letters = name;
	bool valid = size > 0 && size <= MAX_NAME_SIZE && letters[0] != '-';

	for (size_t i = 0; valid && i < size; i++)
		valid = isalnum(letters[i]) || (letters[i] && strchr("._-", letters[i]));
	return valid || problem_set(problem,
				    "a %s's name has 1 to %d letters, digits, dots, underscores "
				    "and dashes, and does not begin with a dash",
				    kind, MAX_NAME_SIZE);
}

bool queue_name_check(const void *name, size_t size, struct problem *problem)
{
	return check_name("queue", name, size, problem);
}

bool worker_name_check(const void *name, size_t size, struct problem *problem)
{
	return check_name("worker", name, size, problem);
}

bool resource_name_check(const void *name, size_t size, struct problem *problem)
{
	if (bytes_equal(bytes_of(name, size), bytes_of_text(MEMORY_RESOURCE)))
		return problem_set(problem, "memory is built in; use --memory for a job, and the "
					    "key 'memory' under [daemon]");
	return check_name("resource", name, size, problem);
}

struct queue *queue_new(ProtobufCBinaryData name, uint16_t number)
{
	struct queue *queue = malloc(sizeof(*queue));

	if (!queue)
		return NULL;
	*queue = (struct queue){
		.number = number,
		.limits = {{-1, -1, -1}, {-1, -1, -1}},
	};
	TAILQ_INIT(&queue->waiting);
	memcpy(queue->name, name.data, MIN(name.len, (size_t)MAX_NAME_SIZE));
	return queue;
}

void queue_free(struct queue *queue)
{
	struct lane *lane;

	while ((lane = SLIST_FIRST(&queue->lanes))) {
		SLIST_REMOVE_HEAD(&queue->lanes, in_queue);
		free(lane->key.demand);
		free(lane);
	}
	free(queue->slot_is_used);
	free(queue->launcher);
	for (size_t i = 0; i < HOOK_COUNT; i++)
		free(queue->hooks[i]);
	free(queue);
}

uint32_t queue_slots(const struct queue *queue)
{
	const int64_t slots = limit_value(&queue->limits[LIMIT_SLOTS]);

	return slots >= 0 ? (uint32_t)slots : 1;
}

uint64_t queue_capacity(const struct queue *queue)
{
	return queue_slots(queue) ?: (uint64_t)INT64_MAX;
}

uint64_t queue_free_slots(const struct queue *queue)
{
	return amount_left(queue_capacity(queue), queue->stock.taken);
}

static bool keys_match(struct lane_key one, struct lane_key other)
{
	return one.kind == other.kind && one.durable == other.durable &&
	       one.handler == other.handler &&
	       (one.demand && other.demand ? demands_are_alike(one.demand, other.demand)
					   : one.demand == other.demand);
}

struct lane *queue_find_lane(const struct queue *queue, struct lane_key key)
{
	struct lane *lane;

	SLIST_FOREACH(lane, &queue->lanes, in_queue)
		if (keys_match(lane->key, key))
			break;
	return lane;
}

struct lane *queue_add_lane(struct queue *queue, struct lane_key key, uint16_t number)
{
	struct lane *lane = malloc(sizeof(*lane));

	if (!lane || (key.demand && !(key.demand = demand_copy(key.demand)))) {
		free(lane);
		return NULL;
	}
	*lane = (struct lane){.queue = queue, .key = key, .number = number};
	for (size_t rank = 0; rank < RANK_COUNT; rank++)
		TAILQ_INIT(&lane->by_rank[rank]);
	SLIST_INSERT_HEAD(&queue->lanes, lane, in_queue);
	return lane;
}

static bool stands_with(const struct job *other, const struct job *job)
{
	return other && job_is_in_lane(other) && other->lane == job->lane &&
	       job_rank(other) == job_rank(job);
}

/* A job that comes back belongs beside the nearest of its list by id. There is one on each side. */
static void insert_between(struct job_list *list, struct job *job, struct job_index *index)
{
	const size_t position = index_position(index, job->id);

	for (size_t distance = 1;; distance++) {
		struct job *older = index->entries[position - distance].job;
		struct job *newer = index->entries[position + distance].job;

		if (stands_with(older, job)) {
			TAILQ_INSERT_AFTER(list, older, job, link);
			return;
		}
		if (stands_with(newer, job)) {
			TAILQ_INSERT_BEFORE(newer, job, link);
			return;
		}
	}
}

/* Few jobs are put first, and the latest of them leads. */
static void insert_among_first(struct job_list *list, struct job *job)
{
	struct job *next = TAILQ_FIRST(list);

	while (next && job_comes_before(next, job))
		next = TAILQ_NEXT(next, link);
	if (next)
		TAILQ_INSERT_BEFORE(next, job, link);
	else
		TAILQ_INSERT_TAIL(list, job, link);
}

static void occupy(struct lane *lane)
{
	LIST_INSERT_HEAD(&lane->queue->occupied, lane, among_occupied);
	if (lane->key.demand) {
		LIST_INSERT_HEAD(lane->rivals, lane, among_rivals);
		lane->queue->rival_count++;
	}
}

static void vacate(struct lane *lane)
{
	LIST_REMOVE(lane, among_occupied);
	if (lane->key.demand) {
		LIST_REMOVE(lane, among_rivals);
		lane->queue->rival_count--;
	}
}

void lane_insert(struct lane *lane, struct job *job, struct job_index *index)
{
	struct job_list *list = &lane->by_rank[job_rank(job)];

	if (job_rank(job) == 0)
		insert_among_first(list, job);
	else if (TAILQ_EMPTY(list) || TAILQ_LAST(list, job_list)->id < job->id)
		TAILQ_INSERT_TAIL(list, job, link);
	else if (job->id < TAILQ_FIRST(list)->id)
		TAILQ_INSERT_HEAD(list, job, link);
	else
		insert_between(list, job, index);
	if (lane->length++ == 0)
		occupy(lane);
}

void lane_remove(struct lane *lane, struct job *job)
{
	TAILQ_REMOVE(&lane->by_rank[job_rank(job)], job, link);
	if (--lane->length == 0)
		vacate(lane);
}

struct job *lane_next(const struct lane *lane, const struct job *job)
{
	struct job *next = job ? TAILQ_NEXT(job, link) : NULL;

	for (size_t rank = job ? job_rank(job) + 1U : 0; !next && rank < RANK_COUNT; rank++)
		next = TAILQ_FIRST(&lane->by_rank[rank]);
	return next;
}
