/* Starting keeper processes, and connecting to them. These set errno on failure. */
#ifndef KEEPER_DAEMON_SPAWN_H
#define KEEPER_DAEMON_SPAWN_H

#include "keeper/procfs.h"

/* Returns a connection to the new keeper, which is the caller's child, or -1. */
int spawn_keeper(const char *state_directory, int directory, struct process_name *keeper);

/* Does not wait. ECONNREFUSED or ENOENT says that the keeper has exited. */
int connect_keeper(int directory, struct process_name keeper);

#endif
