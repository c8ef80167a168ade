/*
 * What keeps the pool's memory alive, and the blocks that its tasks reuse. One lock covers both, so
 * a block and its reference cost one atomic instruction to take and one to give back.
 */
#include <stdlib.h>

#include "pool/core.h"

static void free_pool(struct vix_pool *pool)
{
	for (int kind = 0; kind < BLOCK_KIND_COUNT; kind++)
		spares_release(&pool->spares[kind]);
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

	void *block = spares_pop(&pool->spares[kind], size);

	pool->references++;
	lock_drop(&pool->memory_lock);
	if (!block && !(block = malloc(size)))
		pool_unref(pool);
	return block;
}

void pool_give_block(struct vix_pool *pool, enum block_kind kind, void *block, size_t size)
{
	lock_take(&pool->memory_lock);

	bool is_kept = spares_push(&pool->spares[kind], block, size);

	unref_and_unlock(pool);
	if (!is_kept)
		free(block);
}
