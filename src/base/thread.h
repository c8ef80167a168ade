#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

/* The thread blocks every signal, so that the program's own threads get them. Returns an errno. */
static inline int thread_start(pthread_t *thread, void *(*function)(void *), void *argument)
{
	sigset_t all, previous;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);

	int number = pthread_create(thread, NULL, function, argument);

	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return number;
}

#endif
