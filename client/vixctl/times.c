/*
 * A time is read as what a clock on the wall shows, counted in seconds as if that were UTC, and is
 * then placed in a zone. mktime(3) is no help there: it guesses when the clocks change.
 */

/* Dates after 2038, on 32 bits too. No time_t leaves this file, so the others need not agree. */
/* NOLINTBEGIN(bugprone-reserved-identifier): they are glibc's */
#define _FILE_OFFSET_BITS 64
#define _TIME_BITS 64
/* NOLINTEND(bugprone-reserved-identifier) */

#include "client/vixctl/times.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"

enum {
	SECONDS_IN_A_DAY = 24 * 60 * 60,
	FIRST_YEAR = 1971,
	LAST_YEAR = 2199
};

enum day {
	DAY_NEXT,
	DAY_LAST,
	DAY_YESTERDAY,
	DAY_TODAY,
	DAY_TOMORROW,
	DAY_DATED
};

struct reading {
	bool looks_back;
	enum day day;
	struct tm date;
	time_t time_of_day;
	int64_t fraction;
	bool zoned;
	long offset; /* east of UTC, in seconds */
};

/* The instants at which the wall clock shows a time: equal, except when the clocks change. */
struct placing {
	time_t early, late;
	bool exists;
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

/* Moves the cursor only on a match. strptime ignores the case of names, but not of literals. */
static bool read_word(const char **cursor, const char *word)
{
	size_t length = strlen(word);

	if (strncasecmp(*cursor, word, length) != 0)
		return false;
	*cursor = skip_blanks(*cursor + length);
	return true;
}

static bool read_format(const char **cursor, const char *format, struct tm *fields)
{
	*fields = (struct tm){0};

	const char *end = strptime(*cursor, format, fields);

	if (end)
		*cursor = end;
	return end;
}

static enum day read_day(const char **cursor, struct tm *date)
{
	if (read_word(cursor, "yesterday"))
		return DAY_YESTERDAY;
	if (read_word(cursor, "today"))
		return DAY_TODAY;
	if (read_word(cursor, "tomorrow"))
		return DAY_TOMORROW;
	if (!read_format(cursor, "%Y-%m-%d", date))
		return DAY_NEXT;
	if (toupper((unsigned char)**cursor) == 'T' && isdigit((unsigned char)(*cursor)[1]))
		++*cursor;
	*cursor = skip_blanks(*cursor);
	return DAY_DATED;
}

static int64_t read_fraction(const char **cursor)
{
	int64_t fraction = 0;

	if (**cursor != '.' || !isdigit((unsigned char)(*cursor)[1]))
		return 0;
	for (int64_t scale = SECOND / 10; isdigit((unsigned char)*++*cursor); scale /= 10)
		fraction += (**cursor - '0') * scale;
	return fraction;
}

static bool read_time_of_day(const char **cursor, struct reading *reading)
{
	static const char *const formats[] = {"%I:%M:%S %p", "%I:%M %p", "%I %p", "%H:%M:%S",
					      "%H:%M"};
	struct tm fields;

	for (size_t index = 0; index < ARRAY_LENGTH(formats); index++) {
		if (!read_format(cursor, formats[index], &fields))
			continue;
		reading->time_of_day = (fields.tm_hour * 60 + fields.tm_min) * 60 + fields.tm_sec;
		if (strcmp(formats[index], "%H:%M:%S") == 0)
			reading->fraction = read_fraction(cursor);
		*cursor = skip_blanks(*cursor);
		return true;
	}
	return false;
}

static bool read_zone(const char **cursor, long *offset)
{
	struct tm fields;

	if (read_word(cursor, "Z") || read_word(cursor, "UTC") || read_word(cursor, "GMT"))
		return true;
	if (!read_format(cursor, "%z", &fields))
		return false;
	*offset = fields.tm_gmtoff;
	return true;
}

static bool read_time(const char *text, struct reading *reading)
{
	reading->day = read_day(&text, &reading->date);

	const bool may_be_midnight =
		reading->day == DAY_DATED || (reading->looks_back && reading->day != DAY_NEXT);

	if (!read_time_of_day(&text, reading) && !may_be_midnight)
		return false;
	if (reading->looks_back && reading->day == DAY_NEXT)
		reading->day = DAY_LAST;
	reading->zoned = read_zone(&text, &reading->offset);
	return !*skip_blanks(text) && labs(reading->offset) < SECONDS_IN_A_DAY;
}

static long offset_at(const struct reading *reading, time_t instant)
{
	struct tm fields = {0};

	if (reading->zoned)
		return reading->offset;
	localtime_r(&instant, &fields);
	return fields.tm_gmtoff;
}

static struct placing place(const struct reading *reading, time_t wall)
{
	time_t one = wall - offset_at(reading, wall - SECONDS_IN_A_DAY);
	time_t other = wall - offset_at(reading, wall + SECONDS_IN_A_DAY);
	bool one_fits = one + offset_at(reading, one) == wall;
	bool other_fits = other + offset_at(reading, other) == wall;

	if (one_fits != other_fits)
		one = other = one_fits ? one : other;
	return (struct placing){MIN(one, other), MAX(one, other), one_fits || other_fits};
}

static bool dated_wall(const struct reading *reading, time_t *wall, struct problem *problem)
{
	struct tm date = reading->date;
	int year = date.tm_year + 1900;

	if (year < FIRST_YEAR || year > LAST_YEAR)
		return problem_set(problem, "give a year from %d to %d, as in 2027-03-01",
				   FIRST_YEAR, LAST_YEAR);
	*wall = timegm(&date) + reading->time_of_day;
	if (date.tm_mday != reading->date.tm_mday)
		return problem_set(problem, "that month has no day %d", reading->date.tm_mday);
	return true;
}

static time_t undated_wall(const struct reading *reading, time_t now)
{
	time_t wall_now = now + offset_at(reading, now);
	time_t wall = wall_now - wall_now % SECONDS_IN_A_DAY + reading->time_of_day;
	bool passed = reading->day == DAY_NEXT && place(reading, wall).late < now;

	if (reading->day == DAY_YESTERDAY ||
	    (reading->day == DAY_LAST && place(reading, wall).early > now))
		return wall - SECONDS_IN_A_DAY;
	return passed || reading->day == DAY_TOMORROW ? wall + SECONDS_IN_A_DAY : wall;
}

static struct time_text format_local(time_t instant, const char *format)
{
	struct time_text result = {""};
	struct tm fields;

	if (localtime_r(&instant, &fields))
		strftime(result.text, sizeof(result.text), format, &fields);
	return result;
}

static bool resolve(const struct reading *reading, int64_t now, int64_t *time,
		    struct problem *problem)
{
	time_t wall = 0;

	if (reading->day != DAY_DATED)
		wall = undated_wall(reading, now / SECOND);
	else if (!dated_wall(reading, &wall, problem))
		return false;

	struct placing placing = place(reading, wall);

	if (!placing.exists)
		return problem_set(
			problem, "the clocks go forward past that time; give another, such as '%s'",
			format_local(placing.late, "%F %R").text);
	if (placing.early != placing.late)
		return problem_set(
			problem, "the clocks go back and show that time twice; write '%s' or '%s'",
			format_local(placing.early, "%F %R%z").text,
			format_local(placing.late, "%F %R%z").text);
	*time = placing.early * SECOND + reading->fraction;
	return true;
}

/* A bare number could be a year, an hour or seconds, so it needs its "in" or its unit. */
static bool read_relative(const char *text, int64_t *duration)
{
	struct problem ignored;

	*duration = 0;
	if (read_word(&text, "now"))
		return !*text;

	bool marked = read_word(&text, "in ") || read_word(&text, "+");

	return (marked || text[strspn(text, "0123456789. \t")]) &&
	       duration_parse(text, duration, &ignored);
}

bool time_parse(const char *text, int64_t now, int64_t *time, struct problem *problem)
{
	struct reading reading = {0};
	int64_t duration;

	text = skip_blanks(text);
	if (read_relative(text, &duration)) {
		*time = clock_add(now, duration);
		return true;
	}
	if (!read_time(text, &reading))
		return problem_set(
			problem,
			"'%.80s' is not a time; write it like 17:30, '2027-03-01 09:00', "
			"2027-03-01T09:00:00+01:00 or 'in 10m'",
			text);
	tzset();
	return resolve(&reading, now, time, problem) || problem_prefix(problem, "'%.80s'", text);
}

static bool read_age(const char *text, int64_t *age)
{
	static const char ago[] = " ago";
	const char *mark = strcasestr(text, ago);
	char duration[64];

	if (mark && *skip_blanks(mark + strlen(ago)))
		return false;
	return snprintf(duration, sizeof(duration), "%.*s", mark ? (int)(mark - text) : INT_MAX,
			text) < (int)sizeof(duration) &&
	       (isdigit((unsigned char)*text) || strcasecmp(text, "now") == 0) &&
	       read_relative(duration, age);
}

bool time_parse_past(const char *text, int64_t now, int64_t *time, struct problem *problem)
{
	struct reading reading = {.looks_back = true};
	int64_t age;

	text = skip_blanks(text);
	if (read_age(text, &age)) {
		*time = MAX(now - age, 1);
		return true;
	}
	if (!read_time(text, &reading))
		return problem_set(problem,
				   "'%.80s' is not a time; write it like 09:00, yesterday, "
				   "'2027-03-01 09:00' or '2h ago'",
				   text);
	tzset();
	return resolve(&reading, now, time, problem) || problem_prefix(problem, "'%.80s'", text);
}

struct time_text time_format(int64_t time)
{
	return format_local(time / SECOND, "%F %T");
}

struct time_text time_format_brief(int64_t time, int64_t now)
{
	bool today = strcmp(format_local(time / SECOND, "%F").text,
			    format_local(now / SECOND, "%F").text) == 0;

	return format_local(time / SECOND, today ? "%T" : "%b %d");
}

struct time_text time_format_rfc3339(int64_t time)
{
	struct time_text result = {""};
	struct tm fields = {0};

	gmtime_r(&(time_t){time / SECOND}, &fields);

	size_t length = strftime(result.text, sizeof(result.text), "%FT%T", &fields);

	snprintf(result.text + length, sizeof(result.text) - length, ".%06dZ",
		 (int)(time % SECOND / MICROSECOND));
	return result;
}
