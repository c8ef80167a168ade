#include "pool/queue.h"

#include <stdlib.h>

#include "base/macros.h"

enum {
	SLAB_ENTRIES = 256
};

/* Entries are used once, in order. A slab serves one lane, so it empties in the order it filled. */
struct slab {
	unsigned freed; /* under the outlet's lock */
	struct pool_entry entries[SLAB_ENTRIES];
	unsigned used; /* under the inlet's lock */
};

static int lane_of(enum vix_priority priority)
{
	return priority - VIX_PRIORITY_LOWEST;
}

static unsigned arrivals(const struct queue *queue)
{
	return atomic_load_explicit(&queue->arrivals, memory_order_relaxed);
}

static uint64_t removed(const struct queue *queue)
{
	return atomic_load_explicit(&queue->outlet.removed, memory_order_relaxed);
}

void queue_init(struct queue *queue)
{
	*queue = (struct queue){0};
	for (int lane = 0; lane < LANE_COUNT; lane++) {
		TAILQ_INIT(&queue->inlet.lanes[lane]);
		TAILQ_INIT(&queue->outlet.lanes[lane]);
	}
}

void queue_destroy(struct queue *queue)
{
	for (int lane = 0; lane < LANE_COUNT; lane++)
		free(queue->inlet.slabs[lane]);
}

struct pool_entry *queue_new_entry(struct queue *queue, enum vix_priority priority)
{
	struct slab **filling = &queue->inlet.slabs[lane_of(priority)];
	struct slab *slab = *filling;

	if (!slab) {
		*filling = slab = malloc(sizeof(*slab));
		if (!slab)
			return NULL;
		slab->used = slab->freed = 0;
	}

	struct pool_entry *entry = &slab->entries[slab->used];

	*entry = (struct pool_entry){.slot = (uint16_t)slab->used};
	if (++slab->used == SLAB_ENTRIES)
		*filling = NULL;
	return entry;
}

void queue_free_entry(struct pool_entry *entry)
{
	struct slab *slab = CONTAINER_OF(entry - entry->slot, struct slab, entries);

	if (++slab->freed == SLAB_ENTRIES)
		free(slab);
}

void queue_add(struct queue *queue, struct pool_entry *entry, enum vix_priority priority,
	       uint8_t tasks)
{
	int lane = lane_of(priority);

	if (TAILQ_EMPTY(&queue->inlet.lanes[lane]))
		atomic_store_explicit(&queue->arrivals, arrivals(queue) | 1U << lane,
				      memory_order_relaxed);
	TAILQ_INSERT_TAIL(&queue->inlet.lanes[lane], entry, link);
	queue->inlet.added += tasks;
	entry->queued = tasks;
}

size_t queue_length(const struct queue *queue)
{
	return (size_t)(queue->inlet.added - removed(queue));
}

bool queue_is_empty(const struct queue *queue)
{
	return !queue->outlet.occupied && !arrivals(queue);
}

/* Whether the inlet's highest bit is above all of the outlet's. */
bool queue_needs_transfer(const struct queue *queue)
{
	return (arrivals(queue) & ~queue->outlet.occupied) > queue->outlet.occupied;
}

void queue_transfer(struct queue *queue)
{
	if (!arrivals(queue))
		return;
	for (int lane = 0; lane < LANE_COUNT; lane++)
		TAILQ_CONCAT(&queue->outlet.lanes[lane], &queue->inlet.lanes[lane], link);
	queue->outlet.occupied |= arrivals(queue);
	atomic_store_explicit(&queue->arrivals, 0, memory_order_relaxed);
}

static void remove_from_outlet(struct queue *queue, struct pool_entry *entry, int lane)
{
	atomic_store_explicit(&queue->outlet.removed, removed(queue) + 1, memory_order_relaxed);
	if (--entry->queued > 0)
		return;
	TAILQ_REMOVE(&queue->outlet.lanes[lane], entry, link);
	if (TAILQ_EMPTY(&queue->outlet.lanes[lane]))
		queue->outlet.occupied &= ~(1U << lane);
}

struct pool_entry *queue_take(struct queue *queue)
{
	if (!queue->outlet.occupied)
		return NULL;

	int lane = 31 - __builtin_clz(queue->outlet.occupied);
	struct pool_entry *entry = TAILQ_FIRST(&queue->outlet.lanes[lane]);

	remove_from_outlet(queue, entry, lane);
	return entry;
}

void queue_remove(struct queue *queue, struct pool_entry *entry, enum vix_priority priority)
{
	queue_transfer(queue);
	remove_from_outlet(queue, entry, lane_of(priority));
}
