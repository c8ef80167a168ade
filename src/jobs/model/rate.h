/*
 * A queue's rate: a start follows the last by at least an interval, and no turns are saved up. The
 * interval counts from when a job really starts, so a stalled disk bunches none together.
 *
 * Across a restart, a short interval is simply waited out. With a long one each start is stored.
 */
#ifndef JOBS_MODEL_RATE_H
#define JOBS_MODEL_RATE_H

#include <stdbool.h>

#include "base/clock.h"

#define SHORT_INTERVAL SECOND

/* It starts zeroed. Times are by the boot clock. */
struct rate {
	int64_t interval; /* zero for no limit */
	bool has_started;
	int64_t last_start;
	bool turn_taken; /* by an admitted job that has yet to start */
};

/* For a queue that has a rate. FOREVER while that is not known. */
static inline int64_t rate_next_turn(const struct rate *rate)
{
	if (rate->turn_taken)
		return FOREVER;
	return rate->has_started ? rate->last_start + rate->interval : 0;
}

static inline bool rate_allows(const struct rate *rate, int64_t within)
{
	return !rate->interval || rate_next_turn(rate) <= clock_boottime() + within;
}

static inline bool rate_is_stored(const struct rate *rate)
{
	return rate->interval > SHORT_INTERVAL;
}

static inline void rate_note_start(struct rate *rate, int64_t ago)
{
	rate->has_started = true;
	rate->last_start = clock_boottime() - ago;
}

#endif
