/*
 * A worker's life: run what is queued, rest, and exit when the pool stops.
 *
 * One idle worker spins for a moment and the others sleep. A producer calls one only if none is on
 * its way already, and one that arrives calls the next if it leaves tasks behind. So a burst costs
 * its producer one wake-up at most, and yet no task stays queued while a worker is idle.
 */
#include <stdio.h>

#include "pool/core.h"

static _Thread_local struct worker *this_worker;

struct worker *worker_current(const struct vix_pool *pool)
{
	return this_worker && this_worker->pool == pool ? this_worker : NULL;
}

bool pool_is_own_thread(const struct vix_pool *pool)
{
	return worker_current(pool) != NULL;
}

static void call_spinner(struct vix_pool *pool)
{
	pool->idlers.spinning = false;
	pool->idlers.on_their_way++;
	atomic_store_explicit(&pool->spinner_called, true, memory_order_relaxed);
}

static void call_sleeper(struct vix_pool *pool)
{
	pool->idlers.sleeping--;
	pool->idlers.on_their_way++;
}

bool workers_call_one(struct vix_pool *pool)
{
	if (pool->idlers.on_their_way)
		return false;
	if (pool->idlers.spinning) {
		call_spinner(pool);
		return false;
	}
	if (!pool->idlers.sleeping)
		return false;
	call_sleeper(pool);
	return true;
}

void workers_set_state(struct vix_pool *pool, enum pool_state state)
{
	pool->state = state;
	if (pool->idlers.spinning)
		call_spinner(pool);
	while (pool->idlers.sleeping) {
		call_sleeper(pool);
		sem_post(&pool->wakeups);
	}
}

static bool spinner_is_called(void *context)
{
	struct vix_pool *pool = context;

	return atomic_load_explicit(&pool->spinner_called, memory_order_relaxed);
}

/* This and the next are entered and left with both locks. True if the worker was called. */
static bool spin_until_called(struct vix_pool *pool)
{
	pool->idlers.spinning = true;
	pool_unlock_both(pool);
	spin_until(&pool->spin, spinner_is_called, pool);
	pool_lock_both(pool);
	pool->idlers.spinning = false;
	if (!spinner_is_called(pool))
		return false;
	atomic_store_explicit(&pool->spinner_called, false, memory_order_relaxed);
	pool->idlers.on_their_way--;
	return true;
}

static void sleep_until_called(struct vix_pool *pool)
{
	pool->idlers.sleeping++;
	pool_unlock_both(pool);
	while (sem_wait(&pool->wakeups) != 0)
		continue;
	pool_lock_both(pool);
	pool->idlers.on_their_way--;
}

static void rest(struct vix_pool *pool)
{
	bool may_spin = true;

	while (pool->state < POOL_STOPPING && queue_is_empty(&pool->queue)) {
		if (pool->busy_workers == 0)
			condition_broadcast(&pool->changed);
		if (pool->state == POOL_DRAINING && pool->busy_workers == 0) {
			workers_set_state(pool, POOL_STOPPING);
		} else if (may_spin && !pool->idlers.spinning && !pool->idlers.on_their_way) {
			may_spin = spin_until_called(pool);
		} else {
			sleep_until_called(pool);
			may_spin = true;
		}
	}
}

/* With `lock`. False when it is time to exit. */
static bool wait_for_work(struct worker *worker)
{
	struct vix_pool *pool = worker->pool;

	lock_take(&pool->inlet_lock);
	rest(pool);

	bool has_work = pool->state < POOL_STOPPING;

	queue_transfer(&pool->queue);
	worker->owes_wakeup = has_work && queue_length(&pool->queue) > 1 && workers_call_one(pool);
	lock_drop(&pool->inlet_lock);
	worker->now = 0;
	worker->streak = 0;
	return has_work;
}

static struct pool_entry *next_entry(struct vix_pool *pool)
{
	if (pool->state >= POOL_STOPPING)
		return NULL;
	if (queue_needs_transfer(&pool->queue)) {
		lock_take(&pool->inlet_lock);
		queue_transfer(&pool->queue);
		lock_drop(&pool->inlet_lock);
	}
	return queue_take(&pool->queue);
}

/* With `lock`. True if this worker is left with a pool that has been destroyed. */
static bool retire(struct vix_pool *pool)
{
	if (--pool->live_workers > 0)
		return false;
	lock_take(&pool->inlet_lock);
	pool->state = POOL_STOPPED;
	lock_drop(&pool->inlet_lock);
	pool->stops++;
	condition_broadcast(&pool->changed);
	return pool->abandoned;
}

static void name_thread(const struct worker *worker)
{
	char name[16];

	snprintf(name, sizeof(name), "vix-pool-%u", (uint16_t)(worker - worker->pool->workers));
	pthread_setname_np(pthread_self(), name);
}

void *worker_main(void *argument)
{
	struct worker *worker = argument;
	struct vix_pool *pool = worker->pool;

	name_thread(worker);
	this_worker = worker;
	lock_take(&pool->lock);
	while (wait_for_work(worker)) {
		pool->busy_workers++;
		for (struct pool_entry *entry; (entry = next_entry(pool));)
			worker_run(worker, entry);
		pool->busy_workers--;
	}

	bool abandoned = retire(pool);

	lock_drop(&pool->lock);
	this_worker = NULL;
	if (abandoned)
		pool_dispose(pool);
	return NULL;
}
