/* Durations, sizes, rates and counts as people type and read them. Letter case never matters. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include <stdint.h>

#include "base/clock.h"
#include "base/problem.h"

#define LONGEST_DURATION (36525 * DAY)
#define SHORTEST_RATE_INTERVAL (100 * MICROSECOND)

/* "90" (seconds), "1.5s", "250ms", "1h30m", "1 hour". At most 100 years. */
bool duration_parse(const char *text, int64_t *duration, struct problem *problem);

/* "4096", "64k", "1.5G", "20 GiB". Every unit is a power of 1024. */
bool size_parse(const char *text, uint64_t *size, struct problem *problem);

/* "5/s", "100/m", "1/2h", as the time from one to the next. "none" gives zero. */
bool rate_parse(const char *text, int64_t *interval, struct problem *problem);

/* A whole number within bounds. */
bool count_parse(const char *text, uint64_t lowest, uint64_t highest, uint64_t *count,
		 struct problem *problem);

/* Returned by value, so that `duration_format(time).text` can be an argument of printf. */
struct unit_text {
	char text[32];
};

struct unit_text duration_format(int64_t duration); /* "12ms", "1.5s", "2m05s", "3d04h" */
struct unit_text rate_format(int64_t interval);	    /* "5/s", "100/m", "1/2h" */
struct unit_text size_format(uint64_t size);	    /* "512B", "1.5K", "20G" */

#endif
