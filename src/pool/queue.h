/*
 * One priority queue for the whole pool, in two halves that share no cache line:
 *
 *	producers --> inlet ==(all at once)==> outlet --> workers
 *
 * The caller has a lock for each half. Workers turn to the inlet only when it holds something more
 * urgent than the outlet does, so the busier the pool, the larger the batches that cross.
 */
#ifndef POOL_QUEUE_H
#define POOL_QUEUE_H

#include <stdalign.h>

#include "base/cache.h"
#include "pool/task.h"

enum {
	LANE_COUNT = VIX_PRIORITY_HIGHEST - VIX_PRIORITY_LOWEST + 1,
};

TAILQ_HEAD(entry_list, pool_entry);

struct queue {
	alignas(CACHE_LINE) struct {
		uint64_t added;
		struct entry_list lanes[LANE_COUNT];
		struct slab *slabs[LANE_COUNT]; /* being filled */
	} inlet;

	/* A bit for each lane of the inlet that is in use. Often read, seldom written. */
	alignas(CACHE_LINE) atomic_uint arrivals;

	alignas(CACHE_LINE) struct {
		_Atomic uint64_t removed;
		unsigned occupied; /* a bit for each lane */
		struct entry_list lanes[LANE_COUNT];
	} outlet;
};

void queue_init(struct queue *queue);
void queue_destroy(struct queue *queue);

/* With the inlet locked. A new entry is the queue's memory, or NULL; it must be added. */
struct pool_entry *queue_new_entry(struct queue *queue, enum vix_priority priority);
void queue_add(struct queue *queue, struct pool_entry *entry, enum vix_priority priority,
	       uint8_t tasks);
size_t queue_length(const struct queue *queue);

/*
 * With the outlet locked. queue_take looks at the outlet only, and may return NULL. Like
 * queue_remove it takes one task, and the entry stays if it stands for more.
 */
bool queue_is_empty(const struct queue *queue);
bool queue_needs_transfer(const struct queue *queue);
struct pool_entry *queue_take(struct queue *queue);
void queue_free_entry(struct pool_entry *entry);

/* With both locked. */
void queue_transfer(struct queue *queue);
void queue_remove(struct queue *queue, struct pool_entry *entry, enum vix_priority priority);

#endif
