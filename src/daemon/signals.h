/*
 * The signals that the daemon acts on are blocked from its first moment, in every thread, and only
 * the loop's thread lets them in, while the loop is there to hear them. So an early one waits, and
 * a late one is never delivered.
 */
#ifndef DAEMON_SIGNALS_H
#define DAEMON_SIGNALS_H

#include <vix/async.h>

#include "base/problem.h"

/* Before any thread starts. It also makes a closed pipe and a file size limit mere errors. */
void signals_prepare(void);

/* The caller waits for TERM, INT and HUP; USR1 and USR2 are for the handler signal-wait. */
bool signals_catch(struct vix_context *context, struct problem *problem);

void signals_block(void);

#endif
