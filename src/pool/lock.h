/*
 * A lock for sections of a few instructions, and a condition to go with it. Both start zeroed.
 *
 * Nobody sleeps on the lock itself, so dropping it is a plain store where a mutex needs an atomic
 * exchange. That is a quarter of the cost of an empty task.
 *
 * A thread that takes it again as soon as it has dropped it would keep other cores out for good. So
 * one that has waited marks it as wanted, and newcomers then stand back.
 */
#ifndef POOL_LOCK_H
#define POOL_LOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <vix/token.h>

/* Its members are plain, because the public struct vix_token holds one. */
typedef struct vix_brief_lock brief_lock;

void lock_take_contended(brief_lock *lock);

static inline bool lock_try(brief_lock *lock)
{
	return !__atomic_load_n(&lock->wanted, __ATOMIC_RELAXED) &&
	       !__atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE);
}

static inline void lock_take(brief_lock *lock)
{
	if (!lock_try(lock))
		lock_take_contended(lock);
}

static inline void lock_drop(brief_lock *lock)
{
	__atomic_store_n(&lock->held, false, __ATOMIC_RELEASE);
}

/* Used only with its lock held. */
struct condition {
	uint32_t generation;
	bool has_sleepers;
};

/* One wait, which may end early. False, with no wait, if the deadline has passed. */
bool condition_wait(struct condition *condition, brief_lock *lock, int64_t deadline);

void condition_broadcast(struct condition *condition);

#endif
