/* A lock file that names its holder. The kernel frees the lock however the process ends. */
#ifndef DAEMON_LOCK_H
#define DAEMON_LOCK_H

#include "base/problem.h"

/* Zeroed while it is not held. */
struct lock {
	char *path;
	int descriptor;
};

/* Locks the file `guarded` + `suffix`. If another vixd has it, the problem's number is EAGAIN. */
bool lock_take(struct lock *lock, const char *guarded, const char *suffix, struct problem *problem);

/* Removes the file. Harmless if the lock is not held. */
void lock_release(struct lock *lock);

#endif
