/*
 * A short wait without sleeping, which saves both sides a wake-up when the answer is near:
 *
 *	if (!spin_until(&spin, has_arrived, inbox))
 *		sleep_until_it_arrives(inbox);
 *
 * The spin yields between polls, since the thread that it waits for may need this core. It sits out
 * more and more waits while spins come to nothing, or while yielding loses the core to other work.
 */
#ifndef BASE_SPIN_H
#define BASE_SPIN_H

#include <sched.h>
#include <stdbool.h>

#include "base/clock.h"
#include "base/macros.h"

#define SPIN_DEFAULT_LIMIT (50 * MICROSECOND)
#define SPIN_SYNC_LIMIT (250 * MICROSECOND) /* for an answer that may wait for a quick disk */
#define SPIN_STALL (700 * MICROSECOND)	    /* about the scheduler's shortest time slice */

/* The history of one place that waits, used by one thread at a time. It starts zeroed. */
struct spin {
	int64_t limit; /* of one spin; 0 for the default */
	unsigned skips;
	unsigned miss_penalty;
	unsigned stall_penalty;
};

/* A stall costs a time slice and a miss only the limit, so stalls weigh more and fade slowly. */
static inline void spin_learn(struct spin *spin, bool hit, int64_t overrun)
{
	if (overrun > SPIN_STALL) {
		spin->stall_penalty = MIN(spin->stall_penalty * 4 + 8, 4096);
		spin->skips = spin->stall_penalty;
	} else if (!hit) {
		spin->skips = spin->miss_penalty;
		spin->miss_penalty = MIN(spin->miss_penalty * 2 + 1, 64);
	} else {
		spin->miss_penalty /= 2;
		spin->stall_penalty = spin->stall_penalty * 15 / 16;
	}
}

/* True once `ready` was. False means that the caller should sleep; `ready` may not have run. */
static inline bool spin_until(struct spin *spin, bool (*ready)(void *context), void *context)
{
	if (spin->skips > 0) {
		spin->skips--;
		return false;
	}
	if (ready(context))
		return true;

	int64_t end = clock_monotonic() + (spin->limit ? spin->limit : SPIN_DEFAULT_LIMIT);
	int64_t now;
	bool hit;

	do {
		sched_yield();
		hit = ready(context);
		now = clock_monotonic();
	} while (!hit && now < end);
	spin_learn(spin, hit, now - end);
	return hit;
}

#endif
