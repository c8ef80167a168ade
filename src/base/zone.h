/* Time zones by name, whatever TZ says. Only one thread of a process may use these. */
#ifndef BASE_ZONE_H
#define BASE_ZONE_H

#include <stdint.h>

#include "base/problem.h"

struct zone;

/*
 * Takes a name of the tz database, such as "Europe/Berlin", or one of those in zone_name.h. Zones
 * are cached, but a file that was replaced or removed is noticed. The result is lent until the next
 * call.
 */
const struct zone *zone_find(const char *name, struct problem *problem);

/* In seconds east of UTC, at so many seconds after the Unix epoch. */
int32_t zone_offset(const struct zone *zone, int64_t seconds);

#endif
