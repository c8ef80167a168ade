/*
 * A cron expression in a time zone, and the times at which it fires.
 *
 * When the clocks change, it does as Vixie cron does. A fixed time that is skipped fires just after
 * the change, and one that is repeated only in its first pass. An expression whose minute or hour
 * begins with a star follows the clock, as all do across a change of more than three hours.
 */
#ifndef BASE_CALENDAR_H
#define BASE_CALENDAR_H

#include "base/clock.h"
#include "base/cron.h"
#include "base/zone.h"

#define LONGEST_CLOCK_CHANGE (3 * HOUR) /* a longer one is a correction */

/* The first time from `earliest` on, which is not negative; or FOREVER. */
int64_t calendar_next(const struct cron *cron, const struct zone *zone, int64_t earliest);

/*
 * Parses the expression, and finds the zone, which is lent as by zone_find. It also fails if the
 * expression never fires from `earliest` on.
 */
bool calendar_check(const char *expression, const char *zone_name, int64_t earliest,
		    struct cron *cron, const struct zone **zone, struct problem *problem);

struct calendar_text {
	char text[48];
};

/* "2027-03-01T09:00:00+01:00" */
struct calendar_text calendar_format(const struct zone *zone, int64_t time);

#endif
