#include "jobs/model/queue.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "jobs/model/settings.h"

bool queue_name_check(const void *name, size_t size, struct problem *problem)
{
	const unsigned char *letters = name;
	bool valid = size > 0 && size <= MAX_NAME_SIZE && letters[0] != '-';

	for (size_t i = 0; valid && i < size; i++)
		valid = isalnum(letters[i]) || (letters[i] && strchr("._-", letters[i]));
	return valid || problem_set(problem,
				    "a queue's name has 1 to %d letters, digits, dots, underscores "
				    "and dashes, and does not begin with a dash",
				    MAX_NAME_SIZE);
}

struct queue *queue_new(ProtobufCBinaryData name, uint16_t number)
{
	struct queue *queue = malloc(sizeof(*queue));

	if (!queue)
		return NULL;
	*queue = (struct queue){.number = number, .configured_slots = -1, .chosen_slots = -1};
	memcpy(queue->name, name.data, MIN(name.len, (size_t)MAX_NAME_SIZE));
	for (size_t rank = 0; rank < PRIORITY_COUNT; rank++)
		for (size_t lane = 0; lane < LANE_COUNT; lane++)
			TAILQ_INIT(&queue->lanes[rank][lane]);
	return queue;
}

void queue_free(struct queue *queue)
{
	free(queue->launcher);
	free(queue);
}

uint32_t queue_slots(const struct queue *queue)
{
	if (queue->chosen_slots >= 0)
		return (uint32_t)queue->chosen_slots;
	return queue->configured_slots >= 0 ? (uint32_t)queue->configured_slots : 1;
}

bool queue_has_room(const struct queue *queue)
{
	const uint32_t slots = queue_slots(queue);

	return slots == 0 || queue->slots_taken < slots;
}

unsigned job_lane(const struct job *job)
{
	return job_is_durable(job) ? DURABLE_LANE(job->kind) : SUBMIT_LANE(job->kind);
}

static struct job_list *list_of(struct queue *queue, const struct job *job)
{
	return &queue->lanes[job->rank][__builtin_ctz(job_lane(job))];
}

static bool stands_with(const struct job *other, const struct job *job)
{
	return other && other->state == STATE(QUEUED) && !other->verdict &&
	       other->queue == job->queue && other->rank == job->rank &&
	       job_lane(other) == job_lane(job);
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

void queue_insert(struct queue *queue, struct job *job, struct job_index *index)
{
	struct job_list *list = list_of(queue, job);

	if (TAILQ_EMPTY(list) || TAILQ_LAST(list, job_list)->id < job->id)
		TAILQ_INSERT_TAIL(list, job, link);
	else if (job->id < TAILQ_FIRST(list)->id)
		TAILQ_INSERT_HEAD(list, job, link);
	else
		insert_between(list, job, index);
	queue->occupied[job->rank] |= (uint8_t)job_lane(job);
}

void queue_withdraw(struct queue *queue, struct job *job)
{
	struct job_list *list = list_of(queue, job);

	TAILQ_REMOVE(list, job, link);
	if (TAILQ_EMPTY(list))
		queue->occupied[job->rank] &= (uint8_t)~job_lane(job);
}

struct job *queue_first(const struct queue *queue, unsigned lanes)
{
	struct job *oldest = NULL;

	for (size_t rank = 0; !oldest && rank < PRIORITY_COUNT; rank++) {
		for (unsigned left = queue->occupied[rank] & lanes; left; left &= left - 1) {
			struct job *first = TAILQ_FIRST(&queue->lanes[rank][__builtin_ctz(left)]);

			if (!oldest || first->id < oldest->id)
				oldest = first;
		}
	}
	return oldest;
}
