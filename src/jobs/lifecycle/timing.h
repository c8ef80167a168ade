/* When a job runs again. */
#ifndef JOBS_LIFECYCLE_TIMING_H
#define JOBS_LIFECYCLE_TIMING_H

#include <stdint.h>

/* Before a retry, counted from one. `chance`, from 0 to 1, adds up to a quarter. */
int64_t timing_backoff(int64_t first, uint32_t retry, double chance);

/*
 * The next tick of a job that was due at `last`. Its run stands for every tick up to `started`.
 * Those that have passed since, by `now`, become one, the latest of them.
 */
int64_t timing_next_tick(int64_t last, int64_t every, int64_t started, int64_t now);

#endif
