#include "client/vixctl/map/pacer.h"

#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "proto/names.h"

#define LOOK_INTERVAL (100 * MILLISECOND)

bool pacer_has_room(const struct pacer *pacer)
{
	return batch_outstanding(pacer->batch) < MAX(pacer->limit, 1);
}

static struct vixc_queue find_queue(const struct vixc_metrics *metrics, const struct vixc_job *job)
{
	const char *name = job->options->queue ?: default_queue(job->handler);

	for (size_t index = 0; index < metrics->queue_count; index++)
		if (strcmp(metrics->queues[index].name, name) == 0)
			return metrics->queues[index];
	return (struct vixc_queue){0};
}

/* A call also needs one of its worker's processes, or without other limits a thread. */
static uint64_t count_slots(const struct vixc_metrics *metrics, const struct vixc_job *job,
			    const struct vixc_queue *queue)
{
	const uint64_t slots = queue->slots ?: UINT32_MAX;

	if (!job->handler)
		return slots;
	for (size_t index = 0; index < metrics->worker_total; index++)
		if (strcmp(metrics->workers[index].name, job->handler) == 0)
			return MIN(slots,
				   metrics->workers[index].processes * MAX(job->options->slots, 1));
	return queue->slots ?: metrics->worker_count;
}

static uint64_t amount_needed(const struct vixc_options *options, const char *resource)
{
	for (size_t index = 0; index < options->need_count; index++)
		if (strcmp(options->needs[index].resource, resource) == 0)
			return MAX(options->needs[index].count, 1);
	return strcmp(resource, MEMORY_RESOURCE) == 0 ? options->memory : 0;
}

/* An item that is shared comes several times, but a job never gets it twice. */
static uint64_t count_usable(const struct vixc_resource *resource, uint64_t amount)
{
	uint64_t usable = resource->free;

	for (const char *const *item = resource->free_items; amount > 1 && *item; item++) {
		const char *const *first = resource->free_items;

		while (strcmp(*first, *item) != 0)
			first++;
		usable -= first != item;
	}
	return usable;
}

/* `owed` jobs hold nothing but count as if they did: they have yet to start, or to be reported. */
static void limit_by_resource(struct pacer *pacer, const struct vixc_resource *resource,
			      uint64_t owed)
{
	const uint64_t amount = amount_needed(pacer->model->options, resource->name);

	if (amount == 0)
		return;

	const uint64_t spare = MAX(count_usable(resource, amount) / amount, owed) - owed;

	pacer->most = MIN(pacer->most, resource->total / amount);
	pacer->limit = MIN(pacer->limit, batch_outstanding(pacer->batch) + spare);
}

/*
 * Unless another job takes it, the next turn comes within an interval of our last job's start. That
 * start is looked for soon after the post, and then ever less often.
 */
static void limit_by_rate(struct pacer *pacer, int64_t interval, bool all_started)
{
	const int64_t now = clock_monotonic();

	if (pacer->posted_then != pacer->batch->posted) {
		pacer->posted_then = pacer->batch->posted;
		pacer->posted_at = now;
		pacer->next_turn = FOREVER;
	}
	if (pacer->next_turn == FOREVER && all_started)
		pacer->next_turn = clock_add(now, interval);
	if (pacer->next_turn == FOREVER)
		pacer->next_look = MIN(pacer->next_look, now + (now - pacer->posted_at));
	else if (now < pacer->next_turn)
		pacer->next_look = MIN(pacer->next_look, pacer->next_turn);
	pacer->limit = MIN(pacer->limit, batch_outstanding(pacer->batch) +
						 (all_started && now >= pacer->next_turn));
}

/* A job that has given its slots back counts as running until its ending has been reported. */
static void take_metrics(void *context, const struct vixc_reply *reply)
{
	struct pacer *pacer = context;

	pacer->is_looking = false;
	pacer->ended_then = pacer->batch->ended;
	pacer->next_look = clock_after(LOOK_INTERVAL);
	if (!reply->metrics)
		return;

	const struct vixc_queue queue = find_queue(reply->metrics, pacer->model);
	const uint64_t slots = count_slots(reply->metrics, pacer->model, &queue);
	const uint64_t width = MAX(pacer->model->options->slots, 1);
	const uint64_t unseen = pacer->batch->posted - pacer->answered_then;
	const uint64_t taken =
		MAX(queue.slots_taken, queue.running) + (queue.queued + unseen) * width;
	const uint64_t ending = queue.running - MIN(queue.slots_taken / width, queue.running);
	const uint64_t owed = queue.queued + unseen + ending;
	const uint64_t outstanding = batch_outstanding(pacer->batch);

	pacer->most = slots / width;
	pacer->limit = outstanding + (slots - MIN(taken, slots)) / width;
	for (size_t index = 0; index < reply->metrics->resource_count; index++)
		limit_by_resource(pacer, &reply->metrics->resources[index], owed);
	if (queue.start_interval > 0)
		limit_by_rate(pacer, queue.start_interval, queue.queued + unseen == 0);
	pacer->limit = MIN(pacer->limit, pacer->most);
	if (pacer->limit > outstanding || unseen > pacer->batch->unanswered)
		pacer->next_look = 0;
}

/* With all slots ours, an ending is no reason to look; but time is, since slots may be added. */
int64_t pacer_look(struct pacer *pacer)
{
	const int64_t now = clock_monotonic();
	const bool is_full = pacer->most > 0 && batch_outstanding(pacer->batch) >= pacer->most;

	if (pacer->is_looking)
		return FOREVER;
	if ((is_full || pacer->ended_then == pacer->batch->ended) && now < pacer->next_look)
		return pacer->next_look - now;
	pacer->is_looking = true;
	pacer->answered_then = pacer->batch->posted - pacer->batch->unanswered;
	vixc_then(vixc_get_metrics(pacer->client), take_metrics, pacer);
	return FOREVER;
}
