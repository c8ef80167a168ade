/*
 * Free lists. malloc caches only a few blocks for each thread, and takes its lock for the rest of a
 * batch. Without these lists, pipelined calls and posts run at two thirds of their rate.
 */
#ifndef BASE_SPARES_H
#define BASE_SPARES_H

#include <stdbool.h>
#include <stdlib.h>

#include "base/macros.h"
#include "base/poison.h"

enum {
	MOST_SPARES = 1024 /* so that a burst does not keep its memory for good */
};

struct spare {
	struct spare *next;
};

/* Blocks of one size. It starts zeroed, and is used by one thread at a time. */
struct spares {
	struct spare *first;
	size_t count;
};

/* NULL if there is none. */
static inline void *spares_pop(struct spares *spares, size_t size)
{
	struct spare *spare = spares->first;

	if (!spare)
		return NULL;
	ASAN_UNPOISON_MEMORY_REGION(spare, size);
	spares->first = spare->next;
	spares->count--;
	return spare;
}

/* False if enough are kept already. */
static inline bool spares_push(struct spares *spares, void *block, size_t size)
{
	struct spare *spare = block;

	if (spares->count == MOST_SPARES)
		return false;
	spare->next = spares->first;
	spares->first = spare;
	spares->count++;
	ASAN_POISON_MEMORY_REGION(spare + 1, size - sizeof(*spare));
	return true;
}

/* These two stand in for malloc and free. */
static inline void *spares_take(struct spares *spares, size_t size)
{
	return spares_pop(spares, size) ?: malloc(size);
}

static inline void spares_give(struct spares *spares, void *block, size_t size)
{
	if (!spares_push(spares, block, size))
		free(block);
}

static inline void spares_release(struct spares *spares)
{
	while (spares->first)
		free(spares_pop(spares, 0));
}

/* The same for small blocks of any size. These account for an eighth of those rates. */
struct assorted_spares {
	struct spares by_size[16];
};

/* Sizes are rounded up as malloc does it, so that this costs no memory. */
static inline size_t assorted_bin(size_t size)
{
	return (size + 7) / 16;
}

/* For a block that some other thread allocates, and that may become a spare. */
static inline void *assorted_allocate(size_t size)
{
	return malloc(assorted_bin(size) * 16 + 8);
}

static inline void *assorted_take(struct assorted_spares *spares, size_t size)
{
	const size_t bin = assorted_bin(size);

	if (bin >= ARRAY_LENGTH(spares->by_size))
		return malloc(size);
	return spares_pop(&spares->by_size[bin], size) ?: assorted_allocate(size);
}

static inline void assorted_give(struct assorted_spares *spares, void *block, size_t size)
{
	const size_t bin = assorted_bin(size);

	if (bin >= ARRAY_LENGTH(spares->by_size))
		free(block);
	else
		spares_give(&spares->by_size[bin], block, size);
}

static inline void assorted_release(struct assorted_spares *spares)
{
	for (size_t bin = 0; bin < ARRAY_LENGTH(spares->by_size); bin++)
		spares_release(&spares->by_size[bin]);
}

#endif
