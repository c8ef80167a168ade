#include "pool/lock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	SPINS = 64 /* before a sleep; they raise the rate of a scope's tasks by a quarter */
};

/* A 32-bit system whose time_t has 64 bits has a second system call for it. */
#ifdef SYS_futex_time64
#define FUTEX_CALL (sizeof(time_t) == 8 ? SYS_futex_time64 : SYS_futex)
#else
#define FUTEX_CALL SYS_futex
#endif

/* Sleeps if the word has this value, at most until the monotonic deadline. It may end early. */
static void futex_wait(uint32_t *word, uint32_t value, int64_t deadline)
{
	const struct timespec until = clock_timespec(deadline);

	syscall(FUTEX_CALL, word, FUTEX_WAIT_BITSET_PRIVATE, value,
		deadline == FOREVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
}

static void futex_wake(uint32_t *word, int count)
{
	syscall(FUTEX_CALL, word, FUTEX_WAKE_PRIVATE, count);
}

static void pause_core(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("isb");
#endif
}

void lock_take_contended(brief_lock *lock)
{
	for (int spins = 0; spins < SPINS; spins++) {
		if (__atomic_load_n(&lock->state, __ATOMIC_RELAXED) == LOCK_FREE && lock_try(lock))
			return;
		pause_core();
	}
	while (__atomic_exchange_n(&lock->state, LOCK_CONTENDED, __ATOMIC_ACQUIRE) != LOCK_FREE)
		futex_wait(&lock->state, LOCK_CONTENDED, FOREVER);
}

void lock_wake(brief_lock *lock)
{
	futex_wake(&lock->state, 1);
}

bool condition_wait(struct condition *condition, brief_lock *lock, int64_t deadline)
{
	if (deadline != FOREVER && clock_monotonic() >= deadline)
		return false;

	const uint32_t generation = condition->generation;

	condition->has_sleepers = true;
	lock_drop(lock);
	futex_wait(&condition->generation, generation, deadline);
	lock_take(lock);
	return true;
}

void condition_broadcast(struct condition *condition)
{
	if (!condition->has_sleepers)
		return;
	condition->has_sleepers = false;
	condition->generation++;
	futex_wake(&condition->generation, INT_MAX);
}
