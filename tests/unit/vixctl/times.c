#include "client/vixctl/times.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "tests/runner.h"

#define NOON (INT64_C(1803898800) * SECOND) /* 2027-03-01 12:00 in central Europe */

static void enter_zone(const char *zone)
{
	ck_assert_int_eq(setenv("TZ", zone, 1), 0);
	tzset();
}

static void enter_central_europe(void)
{
	enter_zone("CET-1CEST,M3.5.0,M10.5.0/3");
}

static int64_t parse(const char *text, int64_t now)
{
	struct problem problem;
	int64_t time;

	ck_assert_msg(time_parse(text, now, &time, &problem), "%s", problem.text);
	return time;
}

static void expect_time(const char *text, const char *utc)
{
	struct time_text result = time_format_rfc3339(parse(text, NOON));

	ck_assert_msg(strncmp(result.text, utc, strlen(utc)) == 0, "%s is %s", text, result.text);
}

static void expect_refusal(const char *text, const char *words)
{
	struct problem problem;
	int64_t time;

	ck_assert_msg(!time_parse(text, NOON, &time, &problem), "'%s' was accepted", text);
	ck_assert_msg(strstr(problem.text, words), "%s", problem.text);
}

TEST(a_time_that_looks_back_has_passed)
{
	static const int64_t noon = 730 * DAY + 12 * HOUR;
	static const struct {
		const char *text;
		int64_t age;
	} cases[] = {
		{"2h", 2 * HOUR},	    {"2 hours ago", 2 * HOUR},	     {"09:00Z", 3 * HOUR},
		{"13:00Z", 23 * HOUR},	    {"today UTC", 12 * HOUR},	     {"now", 0},
		{"yesterday Z", 36 * HOUR}, {"yesterday 11:00Z", 25 * HOUR},
	};
	struct problem problem;
	int64_t time;

	for (size_t index = 0; index < ARRAY_LENGTH(cases); index++) {
		ck_assert_msg(time_parse_past(cases[index].text, noon, &time, &problem), "%s",
			      problem.text);
		ck_assert_int_eq(noon - time, cases[index].age);
	}
	ck_assert(!time_parse_past("7", noon, &time, &problem));
	ck_assert(!time_parse_past("2h ago soon", noon, &time, &problem));
}

TEST(a_time_of_day_is_the_next_such_time)
{
	enter_central_europe();
	expect_time("17:30", "2027-03-01T16:30:00");
	expect_time(" 9:05:07 ", "2027-03-02T08:05:07");
	expect_time("5pm", "2027-03-01T16:00:00");
	expect_time("12:30 AM", "2027-03-01T23:30:00");
	expect_time("11:30 UTC", "2027-03-01T11:30:00");
}

TEST(a_day_may_be_a_date_or_a_word)
{
	enter_central_europe();
	expect_time("2027-07-01 09:00", "2027-07-01T07:00:00");
	expect_time("2028-02-29", "2028-02-28T23:00:00");
	expect_time("today 09:00", "2027-03-01T08:00:00");
	expect_time("Tomorrow 17:30", "2027-03-02T16:30:00");
}

TEST(a_given_zone_overrides_the_local_one)
{
	enter_central_europe();
	expect_time("2027-03-01T09:00:00Z", "2027-03-01T09:00:00.000000Z");
	expect_time("2027-03-01t09:00:00.25z", "2027-03-01T09:00:00.250000Z");
	expect_time("2027-03-01T09:00:00-05:30", "2027-03-01T14:30:00");
	expect_time("2027-10-31 02:30+0200", "2027-10-31T00:30:00");
}

TEST(a_time_may_be_relative_to_now)
{
	ck_assert_int_eq(parse("now", NOON), NOON);
	ck_assert_int_eq(parse("in 1 hour", NOON), NOON + HOUR);
	ck_assert_int_eq(parse("+90", NOON), NOON + 90 * SECOND);
	ck_assert_int_eq(parse("10m", NOON), NOON + 10 * MINUTE);
}

TEST(tomorrow_keeps_its_hour_when_the_clocks_change)
{
	enter_central_europe();

	int64_t eve = parse("2027-03-27 12:00", NOON);

	ck_assert_int_eq(parse("11:00", eve), eve + 22 * HOUR);
}

TEST(a_time_that_the_clocks_skip_or_repeat_is_refused_with_a_way_out)
{
	enter_central_europe();
	expect_refusal("2027-03-28 02:30", "such as '2027-03-28 03:30'");
	expect_refusal("2027-10-31 02:30", "'2027-10-31 02:30+0200' or '2027-10-31 02:30+0100'");
}

TEST(what_could_be_misread_is_refused)
{
	static const char *const texts[] = {"",	     "1730",	  "01/02/2027", "25:00",
					    "17:60", "17:30 CET", "tomorrow",	"13pm"};

	for (size_t index = 0; index < ARRAY_LENGTH(texts); index++)
		expect_refusal(texts[index], "is not a time");
	expect_refusal("2027-02-29 09:00", "no day 29");
	expect_refusal("27-03-01", "give a year");
	expect_refusal("9999-01-01", "give a year");
}

TEST(a_printed_time_reads_back_or_is_called_ambiguous)
{
	uint64_t seed = test_seed();

	enter_zone("<+1030>-10:30<+11>-11,M10.1.0,M4.1.0");
	for (int round = 0; round < 20000; round++) {
		int64_t time = NOON + (int64_t)test_random(&seed, 3 * 365 * 24 * 60) * MINUTE;
		struct problem problem;
		int64_t again;

		if (time_parse(time_format(time).text, NOON, &again, &problem))
			ck_assert_int_eq(again, time);
		else
			ck_assert_ptr_nonnull(strstr(problem.text, "twice"));
	}
}
