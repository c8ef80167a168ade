/*
 * What keeps the pool's memory alive, and the blocks that its tasks reuse. One lock covers both, so
 * a block and its reference cost one atomic instruction to take and one to give back.
 */
#include <stdlib.h>

#include "pool/core.h"

/* AddressSanitizer goes on seeing a block that is used after it was given back. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

enum {
	MOST_SPARES = 1024 /* of each kind, so that a burst does not keep its memory for good */
};

struct spare {
	struct spare *next;
};

static struct spare *take_spare(struct spares *spares)
{
	struct spare *spare = spares->first;

	if (spare) {
		spares->first = spare->next;
		spares->count--;
	}
	return spare;
}

static void free_pool(struct vix_pool *pool)
{
	for (int kind = 0; kind < BLOCK_KIND_COUNT; kind++)
		while (pool->spares[kind].first)
			free(take_spare(&pool->spares[kind]));
	queue_destroy(&pool->queue);
	sem_destroy(&pool->wakeups);
	pthread_mutex_destroy(&pool->control);
	free(pool);
}

static void unref_and_unlock(struct vix_pool *pool)
{
	bool was_last = --pool->references == 0;

	lock_drop(&pool->memory_lock);
	if (was_last)
		free_pool(pool);
}

struct vix_pool *pool_ref(struct vix_pool *pool)
{
	lock_take(&pool->memory_lock);
	pool->references++;
	lock_drop(&pool->memory_lock);
	return pool;
}

void pool_unref(struct vix_pool *pool)
{
	lock_take(&pool->memory_lock);
	unref_and_unlock(pool);
}

void *pool_take_block(struct vix_pool *pool, enum block_kind kind, size_t size)
{
	lock_take(&pool->memory_lock);

	void *block = take_spare(&pool->spares[kind]);

	pool->references++;
	lock_drop(&pool->memory_lock);
	if (block)
		ASAN_UNPOISON_MEMORY_REGION(block, size);
	else if (!(block = malloc(size)))
		pool_unref(pool);
	return block;
}

void pool_give_block(struct vix_pool *pool, enum block_kind kind, void *block, size_t size)
{
	struct spares *spares = &pool->spares[kind];
	struct spare *spare = block;

	ASAN_POISON_MEMORY_REGION(spare + 1, size - sizeof(*spare));
	lock_take(&pool->memory_lock);

	bool is_kept = spares->count < MOST_SPARES;

	if (is_kept) {
		spare->next = spares->first;
		spares->first = spare;
		spares->count++;
	}
	unref_and_unlock(pool);
	if (!is_kept)
		free(block);
}
