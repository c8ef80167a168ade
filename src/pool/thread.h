/* Threads, locks and timeouts as the pool uses them. */
#ifndef POOL_THREAD_H
#define POOL_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <vix/error.h>

#include "base/clock.h"

/* The thread blocks every signal, so that the program's own threads get them. */
static inline enum vix_error thread_start(pthread_t *thread, void *(*function)(void *),
					  void *argument)
{
	sigset_t all, previous;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);

	int number = pthread_create(thread, NULL, function, argument);

	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return vix_error_from_errno(number);
}

/* For a lock that is held too briefly to be worth sleeping for. */
static inline void mutex_init_adaptive(pthread_mutex_t *mutex)
{
	*mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

static inline int64_t deadline_after(int64_t timeout)
{
	if (timeout <= 0 || timeout == FOREVER)
		return timeout;
	return clock_add(clock_monotonic(), timeout);
}

/* One wait, which may end early. False, with no wait, if the deadline has passed. */
static inline bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex,
				  int64_t deadline)
{
	if (deadline == FOREVER) {
		pthread_cond_wait(condition, mutex);
		return true;
	}
	if (clock_monotonic() >= deadline)
		return false;

	struct timespec until = clock_timespec(deadline);

	pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until);
	return true;
}

#endif
