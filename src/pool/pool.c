/* The pool's lifecycle, and what can be asked of it. */
#include <stdlib.h>

#include "base/cores.h"
#include "base/thread.h"
#include "pool/core.h"

bool pool_await(struct vix_pool *pool, bool (*condition)(void *context), void *context,
		int64_t deadline)
{
	while (!condition(context))
		if (!condition_wait(&pool->changed, &pool->lock, deadline))
			return false;
	return true;
}

static enum pool_state read_state(struct vix_pool *pool)
{
	lock_take(&pool->inlet_lock);

	enum pool_state state = pool->state;

	lock_drop(&pool->inlet_lock);
	return state;
}

/* With `control`. False if the pool has not stopped, or has been started again. */
static bool join_if_stopped(struct vix_pool *pool)
{
	if (read_state(pool) != POOL_STOPPED)
		return false;
	while (pool->joinable > 0)
		pthread_join(pool->workers[--pool->joinable].thread, NULL);
	return true;
}

/* New workers wait for the lock. If one cannot be made, the others find a stopped pool and exit. */
static enum vix_error start_workers(struct vix_pool *pool)
{
	enum vix_error error = VIX_OK;

	pool_lock_both(pool);
	while (!error && pool->joinable < pool->config.threads) {
		struct worker *worker = &pool->workers[pool->joinable];

		*worker = (struct worker){.pool = pool};
		error = vix_error_from_errno(thread_start(&worker->thread, worker_main, worker));
		pool->joinable += !error;
	}
	pool->live_workers = pool->joinable;
	if (!error)
		pool->state = POOL_RUNNING;
	pool_unlock_both(pool);
	return error;
}

enum vix_error vix_pool_start(struct vix_pool *pool)
{
	pthread_mutex_lock(&pool->control);

	enum vix_error error = join_if_stopped(pool) ? start_workers(pool) : VIX_ERROR_BUSY;

	if (error)
		join_if_stopped(pool);
	pthread_mutex_unlock(&pool->control);
	return error;
}

static struct vix_pool *new_pool(struct vix_pool_config config)
{
	size_t size;
	struct vix_pool *pool;

	if (__builtin_mul_overflow(config.threads, sizeof(struct worker), &size) ||
	    __builtin_add_overflow(size, sizeof(*pool), &size))
		return NULL;
	pool = aligned_alloc(CACHE_LINE, size);
	if (!pool)
		return NULL;
	*pool = (struct vix_pool){
		.state = POOL_STOPPED,
		.config = config,
		.control = PTHREAD_MUTEX_INITIALIZER,
		.references = 1,
	};
	sem_init(&pool->wakeups, 0, 0);
	queue_init(&pool->queue);
	return pool;
}

enum vix_error vix_pool_create(const struct vix_pool_config *config, struct vix_pool **pool)
{
	struct vix_pool_config settled = config ? *config : (struct vix_pool_config){0};

	*pool = NULL;
	if (settled.shutdown > VIX_SHUTDOWN_KEEP)
		return VIX_ERROR_INVALID_ARGUMENT;
	if (!settled.threads)
		settled.threads = usable_cores();

	struct vix_pool *made = new_pool(settled);

	if (!made)
		return VIX_ERROR_NO_MEMORY;

	enum vix_error error = vix_pool_start(made);

	if (error)
		pool_unref(made);
	else
		*pool = made;
	return error;
}

/* Counting stops keeps a waiter from missing one when another thread starts the pool again. */
struct awaited_stop {
	struct vix_pool *pool;
	uint64_t stops_before;
};

static bool has_stopped(void *context)
{
	const struct awaited_stop *stop = context;

	return stop->pool->state == POOL_STOPPED || stop->pool->stops != stop->stops_before;
}

static bool stop_workers(struct vix_pool *pool, enum pool_state state, int64_t deadline)
{
	pool_lock_both(pool);
	if (pool->state < state)
		workers_set_state(pool, state);
	lock_drop(&pool->inlet_lock);

	bool stopped =
		pool_await(pool, has_stopped, &(struct awaited_stop){pool, pool->stops}, deadline);

	lock_drop(&pool->lock);
	return stopped;
}

enum vix_error vix_pool_shutdown(struct vix_pool *pool, enum vix_shutdown mode, int64_t timeout)
{
	if (mode > VIX_SHUTDOWN_KEEP)
		return VIX_ERROR_INVALID_ARGUMENT;

	bool keep = (mode ? mode : pool->config.shutdown) == VIX_SHUTDOWN_KEEP;
	bool from_worker = pool_is_own_thread(pool);

	if (!stop_workers(pool, keep ? POOL_STOPPING : POOL_DRAINING,
			  deadline_after(from_worker ? 0 : timeout)))
		return from_worker ? VIX_ERROR_WOULD_DEADLOCK : VIX_ERROR_NOT_READY;
	pthread_mutex_lock(&pool->control);
	join_if_stopped(pool);
	pthread_mutex_unlock(&pool->control);
	return VIX_OK;
}

static bool has_no_claims(void *context)
{
	const struct vix_pool *pool = context;

	return pool->claimed == 0;
}

void pool_dispose(struct vix_pool *pool)
{
	pool_end_queued(pool, VIX_ERROR_STOPPED);
	lock_take(&pool->lock);
	pool_await(pool, has_no_claims, pool, FOREVER);
	lock_drop(&pool->lock);
	pool_unref(pool);
}

static void abandon(struct vix_pool *pool)
{
	pthread_mutex_lock(&pool->control);
	while (pool->joinable > 0)
		pthread_detach(pool->workers[--pool->joinable].thread);
	pthread_mutex_unlock(&pool->control);
	lock_take(&pool->lock);
	pool->abandoned = true;
	lock_drop(&pool->lock);
}

void vix_pool_destroy(struct vix_pool *pool)
{
	if (!pool)
		return;
	if (vix_pool_shutdown(pool, VIX_SHUTDOWN_DEFAULT, FOREVER) == VIX_ERROR_WOULD_DEADLOCK)
		abandon(pool);
	else
		pool_dispose(pool);
}

/* A worker stays busy through a future's callback, so those have returned too. */
static bool has_settled(void *context)
{
	const struct vix_pool *pool = context;

	return pool->claimed == 0 && pool->busy_workers == 0 &&
	       (pool->state == POOL_STOPPED || queue_is_empty(&pool->queue));
}

enum vix_error vix_pool_wait_idle(struct vix_pool *pool, int64_t timeout)
{
	enum vix_error error = VIX_ERROR_NOT_READY;

	if (pool_is_own_thread(pool))
		return VIX_ERROR_WOULD_DEADLOCK;
	lock_take(&pool->lock);
	if (pool_await(pool, has_settled, pool, deadline_after(timeout))) {
		bool keeps_tasks = pool->state == POOL_STOPPED && !queue_is_empty(&pool->queue);

		error = keeps_tasks ? VIX_ERROR_STOPPED : VIX_OK;
	}
	lock_drop(&pool->lock);
	return error;
}

bool vix_pool_running(struct vix_pool *pool)
{
	return read_state(pool) == POOL_RUNNING;
}
