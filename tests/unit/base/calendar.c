/* The reference is a walk over minutes as Vixie cron makes it, with glibc's reading of the zone. */

/* NOLINTBEGIN(bugprone-reserved-identifier): dates after 2038, on 32 bits too */
#define _FILE_OFFSET_BITS 64
#define _TIME_BITS 64
/* NOLINTEND(bugprone-reserved-identifier) */

#include "base/calendar.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/zone_name.h"
#include "tests/runner.h"

static struct cron parsed(const char *text)
{
	struct cron cron;
	struct problem problem;

	ck_assert_msg(cron_parse(text, &cron, &problem), "%s: %s", text, problem.text);
	return cron;
}

static const struct zone *found(const char *name)
{
	struct problem problem;
	const struct zone *zone = zone_find(name, &problem);

	ck_assert_msg(zone, "%s", problem.text);
	return zone;
}

static int64_t utc(const char *text)
{
	struct tm fields = {0};

	ck_assert_ptr_nonnull(strptime(text, "%F %R", &fields));
	return timegm(&fields) * SECOND;
}

static void expect_times(const char *expression, const char *zone_name, const char *from,
			 const char *const *times)
{
	const struct cron cron = parsed(expression);
	const struct zone *zone = found(zone_name);

	for (int64_t time = utc(from); *times; times++, time++) {
		time = calendar_next(&cron, zone, time);

		const struct calendar_text text = calendar_format(zone, time);

		ck_assert_str_eq(text.text, *times);
	}
}

#define EXPECT_TIMES(expression, zone, from, ...) \
	expect_times(expression, zone, from, (const char *const[]){__VA_ARGS__, NULL})

static void expect_refusal(const char *expression, const char *zone_name, const char *message)
{
	const struct zone *zone;
	struct problem problem;
	struct cron cron;

	ck_assert_msg(!calendar_check(expression, zone_name, utc("2027-01-01 00:00"), &cron, &zone,
				      &problem),
		      "'%s' in %s was taken", expression, zone_name);
	ck_assert_msg(strstr(problem.text, message), "%s", problem.text);
}

TEST(names_lists_ranges_and_steps_mean_their_numbers)
{
	static const char *const pairs[][2] = {
		{"0-59/20 1-3 01,2 JAN-Mar mon-fri", "0,20,40 1,2,3 1,2 1,2,3 1,2,3,4,5"},
		{" \t*/25  */24 */15 */6 */3\r\n", "0,25,50 0 1,16,31 1,7 0,3,6"},
		{"0 0 1 september sat-sun", "0 0 1 9 0,6"},
		{"0 0 1 1 7", "0 0 1 1 0"},
		{"0 0 1 1 sun-sun", "0 0 1 1 0"},
		{"@Weekly ", "0 0 1-31 1-12 0"},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++) {
		const struct cron one = parsed(pairs[i][0]), other = parsed(pairs[i][1]);

		ck_assert_mem_eq(one.values, other.values, sizeof(one.values));
	}
}

TEST(a_bad_expression_is_refused_with_its_cause)
{
	char overlong[MAX_CRON_SIZE + 2] = "";

	expect_refusal("", "UTC", "it needs 5 fields and has 0");
	expect_refusal("0 0 12 * * *", "UTC", "it needs 5 fields and has 6");
	expect_refusal("60 * * * *", "UTC", "'60' is no minute; give 0 to 59");
	expect_refusal("0 0 0 * *", "UTC", "'0' is no day of the month");
	expect_refusal("0 0 * * mo", "UTC", "give 0 to 7, or a name like sun");
	expect_refusal("1,,2 * * * *", "UTC", "'' is no minute");
	expect_refusal("0 22-2 * * *", "UTC", "runs backwards; write 22-23,0-2");
	expect_refusal("*/90 * * * *", "UTC", "'90' is no step for the minute");
	expect_refusal("*/0 * * * *", "UTC", "'0' is no step");
	expect_refusal("5/10 * * * *", "UTC", "write 5-59");
	expect_refusal("@reboot", "UTC", "give @hourly");
	expect_refusal(memset(overlong, '1', MAX_CRON_SIZE + 1), "UTC", "longer than 1000 bytes");
}

TEST(an_expression_that_never_fires_is_refused)
{
	expect_refusal("0 0 30 feb *", "UTC", "never fires");
	expect_refusal("0 0 31 4,6 */2", "Europe/Berlin", "never fires");
	expect_refusal("* 2 8-14 mar */7", "America/New_York", "never fires");
}

TEST(only_a_zone_of_the_database_is_taken)
{
	static const char *const names[] = {
		"Mars/Olympus",	  "",	   "Europe", "../zoneinfo/Japan",
		"/etc/localtime", "UTC+2", "+02"};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		expect_refusal("@daily", names[i], "there is no time zone");
	expect_refusal("@daily", "leapseconds", "cannot be read as a time zone");
}

TEST(either_kind_of_day_will_do_unless_one_begins_with_a_star)
{
	EXPECT_TIMES("0 0 13 * fri", "UTC", "2027-01-09 00:00", "2027-01-13T00:00:00+00:00",
		     "2027-01-15T00:00:00+00:00");
	EXPECT_TIMES("0 0 29 2 */7", "Asia/Kathmandu", "2027-01-01 00:00",
		     "2032-02-29T00:00:00+05:45", "2060-02-29T00:00:00+05:45");
}

TEST(a_fixed_time_fires_once_on_a_night_when_the_clocks_change)
{
	EXPECT_TIMES("15,30 2 * * *", "Europe/Berlin", "2024-03-30 12:00",
		     "2024-03-31T03:00:00+02:00", "2024-04-01T02:15:00+02:00");
	EXPECT_TIMES("30 1 * * *", "America/New_York", "2024-11-02 12:00",
		     "2024-11-03T01:30:00-04:00", "2024-11-04T01:30:00-05:00");
}

TEST(a_zone_whose_standard_time_is_in_summer_is_right_past_its_listed_changes)
{
	EXPECT_TIMES("0 9 1 1,7 *", "Europe/Dublin", "2039-01-01 00:00",
		     "2039-01-01T09:00:00+00:00", "2039-07-01T09:00:00+01:00");
}

TEST(a_star_follows_the_clock)
{
	EXPECT_TIMES("*/30 2 27 10 *", "Europe/Berlin", "2024-01-01 00:00",
		     "2024-10-27T02:00:00+02:00", "2024-10-27T02:30:00+02:00",
		     "2024-10-27T02:00:00+01:00", "2024-10-27T02:30:00+01:00");
	EXPECT_TIMES("30 * * * *", "Europe/Berlin", "2024-03-31 00:00", "2024-03-31T01:30:00+01:00",
		     "2024-03-31T03:30:00+02:00");
}

TEST(the_name_of_the_own_zone_comes_from_each_form_of_tz)
{
	static const char *const pairs[][2] = {
		{"Asia/Tokyo", "Asia/Tokyo"},
		{":Asia/Tokyo", "Asia/Tokyo"},
		{":/usr/share/zoneinfo/Asia/Tokyo", "Asia/Tokyo"},
		{"", "UTC"},
	};
	struct zone_name name;
	struct problem problem;

	for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++) {
		setenv("TZ", pairs[i][0], true);
		ck_assert(zone_name_own(&name, &problem));
		ck_assert_str_eq(name.text, pairs[i][1]);
	}
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	ck_assert(!zone_name_own(&name, &problem));
	ck_assert_ptr_nonnull(strstr(problem.text, "--zone Europe/Berlin"));
}

/* ---- Against the walk ---- */

static const struct {
	const char *zone, *day; /* on which its clocks change, give or take one */
} changes[] = {
	{"Europe/Berlin", "2024-03-31 00:00"},	     {"Europe/Berlin", "2024-10-27 00:00"},
	{"Europe/Dublin", "2024-10-27 00:00"},	     {"Australia/Lord_Howe", "2024-04-07 00:00"},
	{"Australia/Lord_Howe", "2024-10-06 00:00"}, {"Pacific/Apia", "2011-12-30 00:00"},
	{"America/Sao_Paulo", "2017-10-15 00:00"},   {"America/Sao_Paulo", "2018-02-18 00:00"},
	{"Antarctica/Troll", "2024-10-27 00:00"},    {"Antarctica/Casey", "2018-03-11 00:00"},
	{"Antarctica/Casey", "2016-10-22 00:00"},    {"Asia/Kathmandu", "1986-01-01 00:00"},
	{"America/Nuuk", "2025-03-30 00:00"},	     {"America/St_Johns", "2006-10-29 00:00"},
};

enum {
	MINUTES_WALKED = 9 * 24 * 60
};

static bool names(const struct cron *cron, int64_t wall)
{
	struct tm at;

	gmtime_r(&(time_t){wall / SECOND}, &at);

	const int days =
		cron_has(cron, CRON_DAY, at.tm_mday) + cron_has(cron, CRON_WEEKDAY, at.tm_wday);

	return cron_has(cron, CRON_MINUTE, at.tm_min) && cron_has(cron, CRON_HOUR, at.tm_hour) &&
	       cron_has(cron, CRON_MONTH, at.tm_mon + 1) && days >= (cron->either_day ? 1 : 2);
}

static int64_t wall_at(int64_t time)
{
	struct tm fields;

	return time + localtime_r(&(time_t){time / SECOND}, &fields)->tm_gmtoff * SECOND;
}

/* `served` is the last wall time for which the fixed times have run. */
static bool fires(const struct cron *cron, int64_t wall, int64_t *served)
{
	bool fired = false;

	if (!cron->fixed_time || llabs(wall - MINUTE - *served) > 3 * HOUR)
		*served = wall - MINUTE;
	while (*served < wall)
		fired |= names(cron, *served += MINUTE);
	return fired;
}

static const char *pick(uint64_t *seed, const char *const *choices, size_t count)
{
	return choices[test_random(seed, count)];
}

#define PICK(seed, ...) \
	pick(seed, (const char *[]){__VA_ARGS__}, ARRAY_LENGTH(((const char *[]){__VA_ARGS__})))

static void walk(const char *expression, const char *zone_name, int64_t start, uint64_t *seed)
{
	const struct cron cron = parsed(expression);
	const struct zone *zone = found(zone_name);
	const int64_t end = start + MINUTES_WALKED * MINUTE;
	int64_t served = wall_at(start) - MINUTE;
	int64_t earliest = start;

	for (int64_t time = start; time < end; time += MINUTE) {
		if (!fires(&cron, wall_at(time), &served))
			continue;

		const int64_t between =
			earliest +
			(int64_t)test_random(seed, (uint64_t)(time - earliest) / SECOND + 1) *
				SECOND;

		if (calendar_next(&cron, zone, earliest) != time ||
		    calendar_next(&cron, zone, between) != time ||
		    calendar_next(&cron, zone, time) != time)
			ck_abort_msg("'%s' in %s misses %s", expression, zone_name,
				     calendar_format(zone, time).text);
		earliest = time + 1;
	}
	ck_assert_msg(calendar_next(&cron, zone, earliest) >= end, "'%s' in %s fires too often",
		      expression, zone_name);
}

TEST(the_next_time_is_the_one_that_a_walk_over_minutes_finds, .rounds = ARRAY_LENGTH(changes))
{
	uint64_t seed = test_seed() + (uint64_t)_i;
	const int64_t day = utc(changes[_i].day);
	char expression[100];

	setenv("TZ", changes[_i].zone, true);
	tzset();
	ck_assert_int_ne(wall_at(day + DAY) - wall_at(day - DAY), 2 * DAY);
	for (uint64_t round = test_rounds(60); round > 0; round--) {
		snprintf(expression, sizeof(expression), "%s %s %s %s %s",
			 PICK(&seed, "*/7", "*/30", "0", "1", "30", "59", "0,15,45", "0-59/10"),
			 PICK(&seed, "*", "*/2", "0", "1", "2", "3", "23", "0-4", "0-23", "12"),
			 PICK(&seed, "*", "*", "*", "*/2", "1,6,7,11,15,18,22,27,29-31"),
			 PICK(&seed, "*", "*", "*", "2-4,10,12"),
			 PICK(&seed, "*", "*", "*", "sun", "sat", "mon-fri", "*/7"));
		walk(expression, changes[_i].zone, day - 5 * DAY, &seed);
	}
}
