/* Points in time as people type and read them. */
#ifndef VIXCTL_TIMES_H
#define VIXCTL_TIMES_H

#include <stdint.h>

#include "base/problem.h"

/*
 * "17:30", "5pm", "tomorrow 09:00", "2027-03-01 09:00", RFC 3339, "now", "in 10m" or "10m".
 * Local unless a zone is given. A time of day alone is the next such time. The result is positive.
 */
bool time_parse(const char *text, int64_t now, int64_t *time, struct problem *problem);

/* The same, looking back: "2h" and "2h ago" have passed, and "17:30" is the last such time. */
bool time_parse_past(const char *text, int64_t now, int64_t *time, struct problem *problem);

/* Returned by value, so that `time_format(time).text` can be an argument of printf. */
struct time_text {
	char text[48];
};

struct time_text time_format(int64_t time);		       /* "2027-03-01 09:00:00", local */
struct time_text time_format_brief(int64_t time, int64_t now); /* "09:00:00" today, or "Mar 01" */
struct time_text time_format_rfc3339(int64_t time);	       /* "2027-03-01T08:00:00.000000Z" */

#endif
