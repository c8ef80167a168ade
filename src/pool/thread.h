/* Threads and timeouts as the pool uses them. */
#ifndef POOL_THREAD_H
#define POOL_THREAD_H

#include <pthread.h>
#include <signal.h>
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

static inline int64_t deadline_after(int64_t timeout)
{
	if (timeout <= 0 || timeout == FOREVER)
		return timeout;
	return clock_add(clock_monotonic(), timeout);
}

#endif
