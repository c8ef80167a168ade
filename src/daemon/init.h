/*
 * Process 1 of a container inherits every orphan, and gets no signal's default action. So it does
 * not become the daemon, which waits only for the children that it knows. It forks the daemon,
 * passes signals on to it, reaps all that ends, and exits as the daemon does.
 */
#ifndef DAEMON_INIT_H
#define DAEMON_INIT_H

#include "base/problem.h"

/* For process 1, before any thread starts. It returns true only in the child. */
bool init_fork_daemon(struct problem *problem);

#endif
