#include "base/cron.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"

#define BLANKS " \t\r\n"

enum {
	SHORT_NAME_LENGTH = 3,
	LATE_SUNDAY = 7
};

static const char *const months[] = {"january",	 "february", "march",  "april",	    "may",
				     "june",	 "july",     "august", "september", "october",
				     "november", "december", NULL};
static const char *const weekdays[] = {"sunday",   "monday", "tuesday",	 "wednesday",
				       "thursday", "friday", "saturday", NULL};

static const struct field {
	const char *name;
	unsigned lowest, highest;
	const char *const *names; /* of the values from the lowest on; or NULL */
} fields[CRON_FIELD_COUNT] = {
	[CRON_MINUTE] = {"minute", 0, 59, NULL},
	[CRON_HOUR] = {"hour", 0, 23, NULL},
	[CRON_DAY] = {"day of the month", 1, 31, NULL},
	[CRON_MONTH] = {"month", 1, 12, months},
	[CRON_WEEKDAY] = {"day of the week", 0, LATE_SUNDAY, weekdays},
};

static const struct {
	const char *word, *meaning;
} shorthands[] = {
	{"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
	{"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
	{"@annually", "0 0 1 1 *"},
};

struct range {
	unsigned first, last, step;
};

static bool read_number(const char *text, unsigned lowest, unsigned highest, unsigned *value)
{
	struct problem ignored;
	uint64_t number;

	if (!isdigit((unsigned char)text[0]) ||
	    !count_parse(text, lowest, highest, &number, &ignored))
		return false;
	*value = (unsigned)number;
	return true;
}

static bool read_value(const struct field *field, const char *text, unsigned *value,
		       struct problem *problem)
{
	const size_t length = strlen(text);

	for (unsigned i = 0; field->names && field->names[i] && length >= SHORT_NAME_LENGTH; i++) {
		if (strncasecmp(field->names[i], text, length) == 0) {
			*value = field->lowest + i;
			return true;
		}
	}
	return read_number(text, field->lowest, field->highest, value) ||
	       problem_set(problem, "'%.40s' is no %s; give %u to %u%s%.3s", text, field->name,
			   field->lowest, field->highest, field->names ? ", or a name like " : "",
			   field->names ? field->names[0] : "");
}

static bool read_bounds(const struct field *field, char *text, bool stepped, struct range *range,
			struct problem *problem)
{
	const char *first = strsep(&text, "-");

	if (!read_value(field, first, &range->first, problem) ||
	    !read_value(field, text ?: first, &range->last, problem))
		return false;
	if (stepped && !text)
		return problem_set(
			problem,
			"a step needs a star or a range before it; write %u-%u before the slash",
			range->first, field->highest);
	if (field->names == weekdays && range->first > 0 && range->last == 0)
		range->last = LATE_SUNDAY;
	return range->first <= range->last ||
	       problem_set(problem, "the range %u-%u runs backwards; write %u-%u,%u-%u",
			   range->first, range->last, range->first, field->highest, field->lowest,
			   range->last);
}

/* Other crons take a longer step, and silently fire at the start of each round instead. */
static bool read_step(const struct field *field, const char *text, unsigned *step,
		      struct problem *problem)
{
	const unsigned round = field->highest - field->lowest + 1;

	return read_number(text, 1, round, step) ||
	       problem_set(problem, "'%.40s' is no step for the %s; give 1 to %u, or use --every",
			   text, field->name, round);
}

static bool read_range(const struct field *field, char *text, struct range *range,
		       struct problem *problem)
{
	char *bounds = strsep(&text, "/");

	*range = (struct range){field->lowest, field->highest, 1};
	return (strcmp(bounds, "*") == 0 || read_bounds(field, bounds, text, range, problem)) &&
	       (!text || read_step(field, text, &range->step, problem));
}

static bool read_list(const struct field *field, char *text, uint64_t *values,
		      struct problem *problem)
{
	struct range range;

	*values = 0;
	while (text) {
		if (!read_range(field, strsep(&text, ","), &range, problem))
			return false;
		for (unsigned value = range.first; value <= range.last; value += range.step)
			*values |= UINT64_C(1)
				   << (field->names == weekdays ? value % LATE_SUNDAY : value);
	}
	return true;
}

/* Returns how many there are, also of those that find no room. */
static size_t split(char *text, char *words[static CRON_FIELD_COUNT])
{
	size_t count = 0;
	char *rest;

	for (char *word; (word = strtok_r(count ? NULL : text, BLANKS, &rest)); count++)
		if (count < CRON_FIELD_COUNT)
			words[count] = word;
	return count;
}

static const char *expand(const char *word, struct problem *problem)
{
	for (size_t i = 0; i < ARRAY_LENGTH(shorthands); i++)
		if (strcasecmp(word, shorthands[i].word) == 0)
			return shorthands[i].meaning;
	problem_set(problem,
		    "'%.40s' is no time; give @hourly, @daily, @weekly, @monthly or @yearly", word);
	return NULL;
}

bool cron_parse(const char *text, struct cron *cron, struct problem *problem)
{
	char copy[MAX_CRON_SIZE + 1];
	char *words[CRON_FIELD_COUNT];

	if (snprintf(copy, sizeof(copy), "%s", text) > MAX_CRON_SIZE)
		return problem_set(problem, "it is longer than %d bytes; use ranges and steps",
				   MAX_CRON_SIZE);

	size_t count = split(copy, words);

	if (count == 1 && words[0][0] == '@') {
		if (!(text = expand(words[0], problem)))
			return false;
		snprintf(copy, sizeof(copy), "%s", text);
		count = split(copy, words);
	}
	if (count != CRON_FIELD_COUNT)
		return problem_set(
			problem,
			"it needs 5 fields and has %zu; give minute, hour, day, month and weekday "
			"in quotes, as in '30 2 * * mon-fri'",
			count);
	cron->fixed_time = words[CRON_MINUTE][0] != '*' && words[CRON_HOUR][0] != '*';
	cron->either_day = words[CRON_DAY][0] != '*' && words[CRON_WEEKDAY][0] != '*';
	for (size_t i = 0; i < CRON_FIELD_COUNT; i++)
		if (!read_list(&fields[i], words[i], &cron->values[i], problem))
			return false;
	return true;
}
