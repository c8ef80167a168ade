/* The static functions count in seconds. A `wall` time is what a zone's clocks show, as if UTC. */

/* Dates after 2038, on 32 bits too. No time_t leaves this file, so the others need not agree. */
/* NOLINTBEGIN(bugprone-reserved-identifier): they are glibc's */
#define _FILE_OFFSET_BITS 64
#define _TIME_BITS 64
/* NOLINTEND(bugprone-reserved-identifier) */

#include "base/calendar.h"

#include <stdio.h>
#include <stdlib.h>

#define IN_SECONDS(duration) ((duration) / SECOND)

/* No offset changes by as much as this, and none changes twice within it. */
#define WINDOW IN_SECONDS(2 * DAY)
#define END (IN_SECONDS(FOREVER) - WINDOW)

static struct tm fields_of(int64_t wall)
{
	struct tm fields = {0};

	gmtime_r(&(time_t){wall}, &fields);
	return fields;
}

static bool has_day(const struct cron *cron, const struct tm *fields)
{
	const bool day = cron_has(cron, CRON_DAY, fields->tm_mday);
	const bool weekday = cron_has(cron, CRON_WEEKDAY, fields->tm_wday);

	return cron->either_day ? day || weekday : day && weekday;
}

static int64_t next_multiple(int64_t wall, int64_t unit)
{
	return roundup(wall + 1, IN_SECONDS(unit));
}

/* The first wall time from this one on that the expression names, or else one past the END. */
static int64_t next_match(const struct cron *cron, int64_t wall)
{
	for (wall = next_multiple(MAX(wall, 0) - 1, MINUTE); wall <= END;) {
		const struct tm now = fields_of(wall);

		if (!cron_has(cron, CRON_MONTH, now.tm_mon + 1))
			wall = timegm(&(struct tm){
				.tm_year = now.tm_year, .tm_mon = now.tm_mon + 1, .tm_mday = 1});
		else if (!has_day(cron, &now))
			wall = next_multiple(wall, DAY);
		else if (!cron_has(cron, CRON_HOUR, now.tm_hour))
			wall = next_multiple(wall, HOUR);
		else if (!cron_has(cron, CRON_MINUTE, now.tm_min))
			wall = next_multiple(wall, MINUTE);
		else
			break;
	}
	return wall;
}

/* The first second of the offset that holds at `after`, and not at `before`. */
static int64_t find_change(const struct zone *zone, int64_t before, int64_t after)
{
	const int32_t old = zone_offset(zone, before);

	while (after - before > 1) {
		const int64_t middle = before + (after - before) / 2;

		if (zone_offset(zone, middle) == old)
			before = middle;
		else
			after = middle;
	}
	return after;
}

/* Walks from one change of the offset to the next, and passes over those far from any match. */
static int64_t next_second(const struct cron *cron, const struct zone *zone, int64_t earliest)
{
	int64_t shown = 0; /* the wall time up to which the clocks got before they went back */

	for (int64_t time = earliest - IN_SECONDS(LONGEST_CLOCK_CHANGE);;) {
		const int32_t offset = zone_offset(zone, time);
		const int64_t wall = next_match(cron, MAX(MAX(time, earliest) + offset, shown));
		const int64_t match = wall - offset;
		const int64_t horizon = MIN(match, time + WINDOW);
		const int32_t jump = zone_offset(zone, horizon) - offset;

		if (jump == 0) {
			if (wall > END || horizon == match)
				return wall > END ? FOREVER : match;
			time = MAX(horizon, match - WINDOW);
			continue;
		}
		time = find_change(zone, time, horizon);
		if (!cron->fixed_time || abs(jump) > IN_SECONDS(LONGEST_CLOCK_CHANGE))
			continue;
		if (jump < 0)
			shown = time + offset;
		else if (time >= earliest && match < time + jump)
			return time;
	}
}

int64_t calendar_next(const struct cron *cron, const struct zone *zone, int64_t earliest)
{
	const int64_t second = next_second(cron, zone, earliest / SECOND + (earliest % SECOND > 0));

	return second == FOREVER ? FOREVER : second * SECOND;
}

bool calendar_check(const char *expression, const char *zone_name, int64_t earliest,
		    struct cron *cron, const struct zone **zone, struct problem *problem)
{
	if (!cron_parse(expression, cron, problem))
		return problem_prefix(problem, "--cron '%.80s'", expression);
	if (!(*zone = zone_find(zone_name, problem)))
		return false;
	return calendar_next(cron, *zone, earliest) != FOREVER ||
	       problem_set(problem, "--cron '%.80s' never fires; name a day and a time that exist",
			   expression);
}

struct calendar_text calendar_format(const struct zone *zone, int64_t time)
{
	const int32_t offset = zone_offset(zone, time / SECOND);
	const struct tm fields = fields_of(time / SECOND + offset);
	struct calendar_text result;
	const size_t length = strftime(result.text, sizeof(result.text), "%FT%T", &fields);

	snprintf(result.text + length, sizeof(result.text) - length, "%c%02d:%02d",
		 offset < 0 ? '-' : '+', abs(offset) / 3600, abs(offset) / 60 % 60);
	return result;
}
