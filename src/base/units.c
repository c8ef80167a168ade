#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_SIZE (INT64_C(1) << 62)

struct unit {
	int64_t scale;
	const char *names[6];
};

static const struct unit duration_units[] = {
	{MICROSECOND, {"us", "usec", "microsecond", "microseconds"}},
	{MILLISECOND, {"ms", "msec", "millisecond", "milliseconds"}},
	{SECOND, {"s", "sec", "secs", "second", "seconds"}},
	{MINUTE, {"m", "min", "mins", "minute", "minutes"}},
	{HOUR, {"h", "hr", "hrs", "hour", "hours"}},
	{DAY, {"d", "day", "days"}},
	{7 * DAY, {"w", "week", "weeks"}},
	{0},
};

static const struct unit size_units[] = {
	{1, {"B", "byte", "bytes"}},
	{INT64_C(1) << 10, {"K", "KB", "KiB"}},
	{INT64_C(1) << 20, {"M", "MB", "MiB"}},
	{INT64_C(1) << 30, {"G", "GB", "GiB"}},
	{INT64_C(1) << 40, {"T", "TB", "TiB"}},
	{0},
};

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Not strtod: that takes signs, exponents, hexadecimal and the locale's comma. */
static bool read_number(const char **cursor, long double *number)
{
	const char *text = *cursor;
	long double divisor = 1;

	for (*number = 0; isdigit((unsigned char)*text); text++)
		*number = *number * 10 + (*text - '0');
	if (*text == '.' && isdigit((unsigned char)text[1]))
		for (text++; isdigit((unsigned char)*text); text++, divisor *= 10)
			*number = *number * 10 + (*text - '0');
	if (text == *cursor)
		return false;
	*number /= divisor;
	*cursor = skip_space(text);
	return true;
}

/* The scale of the unit at the cursor, or 0. */
static int64_t read_unit(const char **cursor, const struct unit *units)
{
	const char *word = *cursor;
	size_t length = 0;

	while (isalpha((unsigned char)word[length]))
		length++;
	*cursor = skip_space(word + length);
	for (; units->scale; units++)
		for (const char *const *name = units->names; *name; name++)
			if (strlen(*name) == length && strncasecmp(*name, word, length) == 0)
				return units->scale;
	return 0;
}

/* Sums terms of a number and a unit. Only a lone number may lack its unit: "1h30" is ambiguous. */
static bool read_quantity(const char *text, const struct unit *units, int64_t bare_scale,
			  long double *total)
{
	bool first = true;

	*total = 0.5L; /* so that the caller's conversion rounds */
	for (text = skip_space(text); first || *text; first = false) {
		long double number;

		if (!read_number(&text, &number))
			return false;

		int64_t scale = first && !*text ? bare_scale : read_unit(&text, units);

		if (scale == 0)
			return false;
		*total += number * (long double)scale;
	}
	return true;
}

bool duration_parse(const char *text, int64_t *duration, struct problem *problem)
{
	long double total;

	if (!read_quantity(text, duration_units, SECOND, &total))
		return problem_set(problem,
				   "'%.80s' is not a duration; write it like 90, 1.5s, 2m or 1h30m",
				   text);
	if (!(total < LONGEST_DURATION + 1))
		return problem_set(problem, "'%.80s' is too long; the most is 100 years", text);
	*duration = (int64_t)total;
	return true;
}

bool size_parse(const char *text, uint64_t *size, struct problem *problem)
{
	long double total;

	if (!read_quantity(text, size_units, 1, &total))
		return problem_set(problem,
				   "'%.80s' is not a size; write it like 4096, 64K or 1.5G", text);
	if (!(total < LARGEST_SIZE))
		return problem_set(problem,
				   "'%.80s' is too large; give a size that a disk can hold", text);
	*size = (uint64_t)total;
	return true;
}

/* A period may be a bare unit. */
static bool read_period(const char *text, int64_t *period)
{
	const char *rest = skip_space(text);
	struct problem ignored;

	*period = read_unit(&rest, duration_units);
	return (*period > 0 && !*rest) || duration_parse(text, period, &ignored);
}

bool rate_parse(const char *text, int64_t *interval, struct problem *problem)
{
	const char *rest = skip_space(text);
	long double count;
	int64_t period;

	*interval = 0;
	if (strcasecmp(text, "none") == 0)
		return true;
	if (!read_number(&rest, &count) || count <= 0 || *rest != '/' ||
	    !read_period(rest + 1, &period))
		return problem_set(
			problem,
			"'%.80s' is not a rate; write it like 5/s, 100/m or 1/2h, or 'none'", text);

	const long double exact = (long double)period / count;

	if (!(exact >= SHORTEST_RATE_INTERVAL && exact <= LONGEST_DURATION))
		return problem_set(problem,
				   "'%.80s' is out of range; give at most %s, or else 'none'", text,
				   rate_format(SHORTEST_RATE_INTERVAL).text);
	*interval = (int64_t)(exact + 0.5L);
	return true;
}

bool count_parse(const char *text, uint64_t lowest, uint64_t highest, uint64_t *count,
		 struct problem *problem)
{
	const char *digits = skip_space(text);
	char *end;

	errno = 0;

	uint64_t value = strtoull(digits, &end, 10);

	if (!isdigit((unsigned char)*digits) || *skip_space(end) || errno || value < lowest ||
	    value > highest)
		return problem_set(problem,
				   "'%.80s' is not a whole number from %" PRIu64 " to %" PRIu64,
				   text, lowest, highest);
	*count = value;
	return true;
}

/* One decimal below 100, unless it is zero. */
static struct unit_text format_scaled(uint64_t value, uint64_t scale, const char *unit)
{
	struct unit_text result;
	uint64_t whole = value / scale;
	unsigned tenths = (unsigned)(value % scale * 10 / scale);

	if (whole < 100 && tenths)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 ".%u%s", whole, tenths, unit);
	else
		snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", whole, unit);
	return result;
}

static struct unit_text format_pair(int64_t duration, const struct unit *major)
{
	const struct unit *minor = major - 1;
	int rest = (int)(duration % major->scale / minor->scale);
	struct unit_text result;
	int length = snprintf(result.text, sizeof(result.text), "%" PRId64 "%s",
			      duration / major->scale, major->names[0]);

	if (rest)
		snprintf(result.text + length, sizeof(result.text) - (size_t)length, "%02d%s", rest,
			 minor->names[0]);
	return result;
}

struct unit_text duration_format(int64_t duration)
{
	const struct unit *unit = duration_units;

	if (duration <= 0)
		return (struct unit_text){"0s"};
	while (unit->scale < DAY && duration >= unit[1].scale)
		unit++;
	if (unit->scale > SECOND)
		return format_pair(duration, unit);
	return format_scaled((uint64_t)duration, (uint64_t)unit->scale, unit->names[0]);
}

struct unit_text rate_format(int64_t interval)
{
	struct unit_text result;

	interval = MAX(interval, 1);
	for (const struct unit *unit = duration_units; unit->scale <= DAY; unit++) {
		const int64_t count = (unit->scale + interval / 2) / interval;

		/* The interval was rounded to a nanosecond. */
		if (unit->scale >= SECOND && imaxabs(count * interval - unit->scale) <= count &&
		    (count == 1 || interval <= MINUTE || unit->scale % interval != 0)) {
			snprintf(result.text, sizeof(result.text), "%" PRId64 "/%s", count,
				 unit->names[0]);
			return result;
		}
	}
	snprintf(result.text, sizeof(result.text), "1/%.24s", duration_format(interval).text);
	return result;
}

struct unit_text size_format(uint64_t size)
{
	const struct unit *unit = size_units;

	while (unit[1].scale && size >= (uint64_t)unit[1].scale)
		unit++;
	return format_scaled(size, (uint64_t)unit->scale, unit->names[0]);
}
