#include "jobs/lifecycle/timing.h"

#include "base/clock.h"
#include "base/macros.h"

#define USUAL_BACKOFF SECOND
#define LONGEST_GROWN_BACKOFF HOUR

int64_t timing_backoff(int64_t first, uint32_t retry, double chance)
{
	int64_t wait = first > 0 ? first : USUAL_BACKOFF;

	for (uint32_t i = 1; i < retry && wait < LONGEST_GROWN_BACKOFF; i++)
		wait = MIN(wait * 2, LONGEST_GROWN_BACKOFF);
	return wait + (int64_t)((double)wait * chance / 4);
}

int64_t timing_next_tick(int64_t last, int64_t every, int64_t started, int64_t now)
{
	if (now < last) /* the clock was set back */
		return now + every;

	const int64_t served = MAX(MIN(started, now) - last, 0) / every;

	return clock_add(last, MAX((now - last) / every, served + 1) * every);
}
