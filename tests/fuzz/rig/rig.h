/*
 * Stand-ins for what would make the daemon slow to fuzz, or a finding hard to repeat: time, the
 * store's thread and files, and processes. They take their places when the target is linked.
 */
#ifndef TESTS_FUZZ_RIG_RIG_H
#define TESTS_FUZZ_RIG_RIG_H

#include <vix/async.h>

#include "tests/fuzz/target.h"

/* Between these two the clocks stand still, and always at first at the same time. */
void time_freeze(void);
void time_thaw(void);

/* Moves the clocks to the earliest timer, or by a week if that is less. */
void time_skip(const struct vix_context *context);

/* Has the next turn fire the timers that are due. False if there is none. */
bool time_ring(struct vix_context *context);

/* Empties the one database that every database_open gives. Returns its state directory. */
const char *storage_reset(void);

#endif
