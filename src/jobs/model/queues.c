#include "jobs/model/queues.h"

#include <stdlib.h>

#include "proto/bytes.h"
#include "proto/names.h"

struct queue *queues_find(const struct queues *queues, ProtobufCBinaryData name)
{
	for (size_t i = 0; i < queues->count; i++)
		if (bytes_equal(bytes_of_text(queues->all[i]->name), name))
			return queues->all[i];
	return NULL;
}

static bool check_number(size_t number, struct problem *problem)
{
	return number <= UINT16_MAX ||
	       problem_set(problem, "too many queues have been used since vixd began; restart it");
}

struct queue *queues_obtain(struct queues *queues, ProtobufCBinaryData name,
			    struct problem *problem)
{
	struct queue *queue = queues_find(queues, name);

	if (queue || !check_number(queues->count, problem))
		return queue;

	struct queue **all = reallocarray(queues->all, queues->count + 1, sizeof(struct queue *));

	if (all)
		queues->all = all;
	if (!all || !(queue = queue_new(name, (uint16_t)queues->count))) {
		problem_no_memory(problem);
		return NULL;
	}
	queue->retired = true;
	return queues->all[queues->count++] = queue;
}

static bool add_lane(struct queues *queues, struct queue *queue, struct lane_key key,
		     struct problem *problem)
{
	const size_t number = queues->lane_count;

	if (!check_number(number, problem))
		return false;

	struct lane **lanes = reallocarray(queues->lanes, number + 1, sizeof(struct lane *));

	if (lanes)
		queues->lanes = lanes;
	if (!lanes || !(lanes[number] = queue_add_lane(queue, key, (uint16_t)number)))
		return problem_no_memory(problem);
	lanes[number]->rivals = &queues->rivals;
	queues->lane_count++;
	return true;
}

bool queues_assign(struct queues *queues, struct queue *queue, struct job *job, struct lane_key key,
		   struct problem *problem)
{
	const struct lane *lane = queue_find_lane(queue, key);

	if (!lane && !add_lane(queues, queue, key, problem))
		return false;
	job->lane = lane ? lane->number : (uint16_t)(queues->lane_count - 1);
	return true;
}

void queues_release(struct queues *queues)
{
	while (queues->count > 0)
		queue_free(queues->all[--queues->count]);
	free(queues->all);
	free(queues->lanes);
	for (size_t i = 0; i < HOOK_COUNT; i++)
		free(queues->hooks[i]);
}

ProtobufCBinaryData queue_name_of(const Vix__Job *description)
{
	if (description->options && description->options->queue.len > 0)
		return description->options->queue;
	return bytes_of_text(default_queue(description->handler.len > 0));
}
