/* --background: the caller's process waits for the daemon's word, and exits with it. */
#ifndef DAEMON_BACKGROUND_H
#define DAEMON_BACKGROUND_H

#include "base/problem.h"

enum background_side {
	BACKGROUND_FAILED, /* in the caller's process, with the daemon's problem */
	BACKGROUND_READY,  /* in the caller's process */
	BACKGROUND_DAEMON,
};

/*
 * Forks, before any thread starts. The daemon has a session of its own, and of the caller's
 * descriptors only standard error, until background_open_log. It must call background_report.
 */
enum background_side background_fork(int *report, struct problem *problem);

bool background_open_log(const char *state_directory, struct problem *problem);

/* Says that the daemon is ready, or with a problem that it has failed. Closes the descriptor. */
void background_report(int *report, const struct problem *problem);

#endif
