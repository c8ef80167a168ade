/*
 * A worker runs what is queued, waits for more, and exits when the pool stops.
 *
 * One idle worker spins for a moment and the others sleep. A producer wakes one only if none is
 * waking already, and one that has woken wakes the next if it leaves tasks behind. So a burst costs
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

static void wake_spinner(struct vix_pool *pool)
{
	pool->idle.spinning = false;
	pool->idle.waking++;
	atomic_store_explicit(&pool->spinner_woken, true, memory_order_relaxed);
}

static void wake_sleeper(struct vix_pool *pool)
{
	pool->idle.sleeping--;
	pool->idle.waking++;
}

bool workers_wake_one(struct vix_pool *pool)
{
	if (pool->idle.waking)
		return false;
	if (pool->idle.spinning) {
		wake_spinner(pool);
		return false;
	}
	if (!pool->idle.sleeping)
		return false;
	wake_sleeper(pool);
	return true;
}

void workers_set_state(struct vix_pool *pool, enum pool_state state)
{
	pool->state = state;
	if (pool->idle.spinning)
		wake_spinner(pool);
	while (pool->idle.sleeping) {
		wake_sleeper(pool);
		sem_post(&pool->wakeups);
	}
}

static bool spinner_is_woken(void *context)
{
	struct vix_pool *pool = context;

	return atomic_load_explicit(&pool->spinner_woken, memory_order_relaxed);
}

/* This and the next are entered and left with both locks. True if the worker was woken. */
static bool spin_until_woken(struct vix_pool *pool)
{
	pool->idle.spinning = true;
	pool_unlock_both(pool);
	spin_until(&pool->spin, spinner_is_woken, pool);
	pool_lock_both(pool);
	pool->idle.spinning = false;
	if (!spinner_is_woken(pool))
		return false;
	atomic_store_explicit(&pool->spinner_woken, false, memory_order_relaxed);
	pool->idle.waking--;
	return true;
}

static void sleep_until_woken(struct vix_pool *pool)
{
	pool->idle.sleeping++;
	pool_unlock_both(pool);
	while (sem_wait(&pool->wakeups) != 0)
		continue;
	pool_lock_both(pool);
	pool->idle.waking--;
}

static void idle(struct vix_pool *pool)
{
	bool may_spin = true;

	while (pool->state < POOL_STOPPING && queue_is_empty(&pool->queue)) {
		if (pool->busy_workers == 0)
			condition_broadcast(&pool->changed);
		if (pool->state == POOL_DRAINING && pool->busy_workers == 0) {
			workers_set_state(pool, POOL_STOPPING);
		} else if (may_spin && !pool->idle.spinning && !pool->idle.waking) {
			may_spin = spin_until_woken(pool);
		} else {
			sleep_until_woken(pool);
			may_spin = true;
		}
	}
}

/* With `lock`. False when it is time to exit. */
static bool wait_for_work(struct worker *worker)
{
	struct vix_pool *pool = worker->pool;

	lock_take(&pool->inlet_lock);
	idle(pool);

	bool has_work = pool->state < POOL_STOPPING;

	queue_transfer(&pool->queue);
	worker->must_wake = has_work && queue_length(&pool->queue) > 1 && workers_wake_one(pool);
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
