/* The daemon's life: the order of start-up and of exit, and what its signals mean. */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "daemon/config.h"

struct daemon;

/* Loads the plugins as a start would, but runs none of their hooks. */
bool daemon_check_handlers(const struct config *config, struct problem *problem);

/*
 * Returns when clients can connect. Both arguments must outlive the daemon. In the background it
 * logs to a file in the state directory.
 */
struct daemon *daemon_new(const struct config *config, const struct config_source *source,
			  bool background, struct problem *problem);

/* Serves until a shutdown is over, and frees the daemon. After an unclean one it exits with 1. */
void daemon_run(struct daemon *daemon);

#endif
