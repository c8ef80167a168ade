#include "jobs/model/queue.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "jobs/model/settings.h"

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

struct queue *queue_new(ProtobufCBinaryData name, uint16_t number)
{
	struct queue *queue = malloc(sizeof(*queue));

	if (!queue)
		return NULL;
	*queue = (struct queue){
		.number = number,
		.configured_slots = -1,
		.chosen_slots = -1,
		.overridden_slots = -1,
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
		free(lane);
	}
	free(queue->launcher);
	free(queue);
}

uint32_t queue_slots(const struct queue *queue)
{
	if (queue->chosen_slots >= 0)
		return (uint32_t)queue->chosen_slots;
	return queue->configured_slots >= 0 ? (uint32_t)queue->configured_slots : 1;
}

bool queue_has_room(const struct queue *queue, uint64_t count)
{
	const uint32_t slots = queue_slots(queue);

	return slots == 0 || count < slots;
}

struct lane *queue_find_lane(const struct queue *queue, struct lane_key key)
{
	struct lane *lane;

	SLIST_FOREACH(lane, &queue->lanes, in_queue)
		if (lane->key.kind == key.kind && lane->key.durable == key.durable &&
		    lane->key.handler == key.handler)
			break;
	return lane;
}

struct lane *queue_add_lane(struct queue *queue, struct lane_key key, uint16_t number)
{
	struct lane *lane = malloc(sizeof(*lane));

	if (!lane)
		return NULL;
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
		LIST_INSERT_HEAD(&lane->queue->occupied, lane, among_occupied);
}

void lane_remove(struct lane *lane, struct job *job)
{
	TAILQ_REMOVE(&lane->by_rank[job_rank(job)], job, link);
	if (--lane->length == 0)
		LIST_REMOVE(lane, among_occupied);
}

struct job *lane_next(const struct lane *lane, const struct job *job)
{
	struct job *next = job ? TAILQ_NEXT(job, link) : NULL;

	for (size_t rank = job ? job_rank(job) + 1U : 0; !next && rank < RANK_COUNT; rank++)
		next = TAILQ_FIRST(&lane->by_rank[rank]);
	return next;
}
