/*
 * A futex lock for sections of a few instructions, and a condition to go with it. Both start
 * zeroed. A pthread mutex would not fit in the public struct vix_token, nor be ready when zeroed.
 */
#ifndef POOL_LOCK_H
#define POOL_LOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <vix/token.h>

/* Its member is not _Atomic, because the public header must suit C++. */
typedef struct vix_brief_lock brief_lock;

enum lock_state {
	LOCK_FREE,
	LOCK_HELD,
	LOCK_CONTENDED, /* held, and a thread may be asleep on it */
};

void lock_take_contended(brief_lock *lock);
void lock_wake(brief_lock *lock);

static inline bool lock_try(brief_lock *lock)
{
	uint32_t expected = LOCK_FREE;

	return __atomic_compare_exchange_n(&lock->state, &expected, LOCK_HELD, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static inline void lock_take(brief_lock *lock)
{
	if (!lock_try(lock))
		lock_take_contended(lock);
}

/* The next holder may free the lock at once: waking uses only its address. */
static inline void lock_drop(brief_lock *lock)
{
	if (__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE) == LOCK_CONTENDED)
		lock_wake(lock);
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
