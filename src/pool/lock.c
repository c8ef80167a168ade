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

static bool poll_politely(brief_lock *lock)
{
	for (int tries = 0; tries < PAUSES; tries++) {
		if (!__atomic_load_n(&lock->held, __ATOMIC_RELAXED) && lock_try(lock))
			return true;
		pause_core();
	}
	return false;
}

/* The mark goes with the poll, so that nobody stands back for a thread that has left its core. */
static bool poll_insistently(brief_lock *lock)
{
	bool taken = false;

	__atomic_store_n(&lock->wanted, true, __ATOMIC_RELAXED);
	for (int tries = 0; !taken && tries < PAUSES; tries++) {
		pause_core();
		taken = !__atomic_load_n(&lock->held, __ATOMIC_RELAXED) &&
			!__atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE);
	}
	__atomic_store_n(&lock->wanted, false, __ATOMIC_RELAXED);
	return taken;
}

/*
 * A holder that is not done after the pauses has lost its core. Yielding hands it back, unless its
 * real-time priority is lower than ours, which only a sleep gets past.
 */
void lock_take_contended(brief_lock *lock)
{
	if (poll_politely(lock))
		return;
	for (uint64_t rounds = 0; !poll_insistently(lock); rounds++) {
		if (rounds < YIELDS)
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
