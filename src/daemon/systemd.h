/* All that the daemon asks of libsystemd. A build without it links systemd_absent.c instead. */
#ifndef DAEMON_SYSTEMD_H
#define DAEMON_SYSTEMD_H

#include <stdint.h>

#include "base/problem.h"

/*
 * The listening Unix socket that was passed, or -1. Call it once, before any thread starts. It
 * loads the library, so until then the other two do nothing.
 */
bool systemd_take_listener(int *descriptor, struct problem *problem);

/* Sends lines of sd_notify(3). False if nobody listens. */
bool systemd_notify(const char *state);

/* How long the daemon may be silent, or FOREVER. */
int64_t systemd_watchdog_limit(void);

#endif
