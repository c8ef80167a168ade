#include "pool/lock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	PAUSES = 64,
	YIELDS = 32,
};

static void pause_core(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("isb");
#endif
}

/*
 * A holder that is not done after the pauses has lost its core. Yielding hands it back, unless its
 * real-time priority is lower than ours, which only a sleep gets past.
 */
void lock_take_contended(brief_lock *lock)
{
	for (uint64_t tries = 0; __atomic_load_n(lock, __ATOMIC_RELAXED) || !lock_try(lock);
	     tries++) {
		if (tries < PAUSES)
			pause_core();
		else if (tries < PAUSES + YIELDS)
			sched_yield();
		else
			nanosleep(&(struct timespec){.tv_nsec = 50 * MICROSECOND}, NULL);
	}
}

bool condition_wait(struct condition *condition, brief_lock *lock, int64_t deadline)
{
	if (deadline != FOREVER && clock_monotonic() >= deadline)
		return false;

	struct timespec until = clock_timespec(deadline);
	uint32_t generation = condition->generation;

	condition->has_sleepers = true;
	lock_drop(lock);
	syscall(SYS_futex, &condition->generation, FUTEX_WAIT_BITSET_PRIVATE, generation,
		deadline == FOREVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
	lock_take(lock);
	return true;
}

void condition_broadcast(struct condition *condition)
{
	if (!condition->has_sleepers)
		return;
	condition->has_sleepers = false;
	condition->generation++;
	syscall(SYS_futex, &condition->generation, FUTEX_WAKE_PRIVATE, INT_MAX);
}
