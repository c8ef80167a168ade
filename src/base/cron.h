/* The expressions of crontab(5). calendar.h says when one fires. */
#ifndef BASE_CRON_H
#define BASE_CRON_H

#include <stdint.h>

#include "base/problem.h"

enum {
	MAX_CRON_SIZE = 1000
};

enum cron_field {
	CRON_MINUTE,
	CRON_HOUR,
	CRON_DAY,
	CRON_MONTH,
	CRON_WEEKDAY, /* from 0 for Sunday, to 6 */
	CRON_FIELD_COUNT
};

struct cron {
	uint64_t values[CRON_FIELD_COUNT]; /* a bit for each; none is empty */
	bool fixed_time;		   /* neither the minute nor the hour begins with a star */
	bool either_day; /* neither the day nor the weekday does, so one will do */
};

static inline bool cron_has(const struct cron *cron, enum cron_field field, int value)
{
	return cron->values[field] >> value & 1;
}

/* Five fields, or a word such as "@daily". Letter case never matters. */
bool cron_parse(const char *text, struct cron *cron, struct problem *problem);

#endif
