#include "base/units.h"

#include <string.h>

#include "base/clock.h"
#include "tests/runner.h"

static struct problem problem;

static int64_t duration_of(const char *text)
{
	int64_t duration;

	ck_assert_msg(duration_parse(text, &duration, &problem), "%s", problem.text);
	return duration;
}

static uint64_t size_of(const char *text)
{
	uint64_t size;

	ck_assert_msg(size_parse(text, &size, &problem), "%s", problem.text);
	return size;
}

TEST(durations_are_read_as_people_type_them)
{
	ck_assert_int_eq(duration_of("0"), 0);
	ck_assert_int_eq(duration_of("90"), 90 * SECOND);
	ck_assert_int_eq(duration_of("1.5s"), 1500 * MILLISECOND);
	ck_assert_int_eq(duration_of(".3"), 300 * MILLISECOND);
	ck_assert_int_eq(duration_of("250ms"), 250 * MILLISECOND);
	ck_assert_int_eq(duration_of("1h30m"), 90 * MINUTE);
	ck_assert_int_eq(duration_of(" 1 Hour 5 MINUTES\r"), 65 * MINUTE);
	ck_assert_int_eq(duration_of("2w"), 14 * DAY);
	ck_assert_int_eq(duration_of("36525d"), 36525 * DAY);
}

TEST(what_is_not_clearly_a_duration_is_refused_with_examples)
{
	const char *texts[] = {"",     " ",    "s",    ".",   "-1",	"+1",  "1e3",
			       "0x10", "1,5s", "1h30", "1 2", "1.2.3s", "inf", "5 fortnights",
			       "1s;"};

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		int64_t duration = 7;

		ck_assert_msg(!duration_parse(texts[i], &duration, &problem), "took '%s'",
			      texts[i]);
		ck_assert_ptr_nonnull(strstr(problem.text, "1h30m"));
		ck_assert_int_eq(duration, 7);
	}
}

TEST(a_quantity_past_its_limit_is_refused_however_many_digits_it_has)
{
	static char digits[10000];
	int64_t duration;
	uint64_t size;

	ck_assert(!duration_parse("36526d", &duration, &problem));
	ck_assert_ptr_nonnull(strstr(problem.text, "100 years"));
	ck_assert(!size_parse("16777216T", &size, &problem));
	memset(digits, '9', sizeof(digits) - 1);
	ck_assert(!duration_parse(digits, &duration, &problem));
	ck_assert(!size_parse(digits, &size, &problem));
	ck_assert_ptr_nonnull(strstr(problem.text, "too large"));
}

TEST(sizes_are_read_in_powers_of_1024)
{
	uint64_t size;

	ck_assert_uint_eq(size_of("4096"), 4096);
	ck_assert_uint_eq(size_of("64k"), 64 << 10);
	ck_assert_uint_eq(size_of("1.5G"), 3 << 29);
	ck_assert_uint_eq(size_of("20 GiB"), UINT64_C(20) << 30);
	ck_assert_uint_eq(size_of("1 mb"), 1 << 20);
	ck_assert(!size_parse("1 furlong", &size, &problem));
	ck_assert(!size_parse("-1", &size, &problem));
}

TEST(a_count_is_a_whole_number_within_its_bounds)
{
	const char *texts[] = {"", "0", "11", "-1", "+1", "1.0", "0x2", "2 3", "2k"};
	uint64_t count;

	ck_assert(count_parse(" 010 ", 1, 10, &count, &problem));
	ck_assert_uint_eq(count, 10);
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		ck_assert_msg(!count_parse(texts[i], 1, 10, &count, &problem), "took '%s'",
			      texts[i]);
		ck_assert_ptr_nonnull(strstr(problem.text, "from 1 to 10"));
	}
	ck_assert(count_parse("18446744073709551615", 0, UINT64_MAX, &count, &problem));
	ck_assert(!count_parse("18446744073709551616", 0, UINT64_MAX, &count, &problem));
}

#define assert_text(formatted, expected)                 \
	do {                                             \
		struct unit_text actual = formatted;     \
		ck_assert_str_eq(actual.text, expected); \
	} while (0)

TEST(durations_and_sizes_are_written_briefly)
{
	assert_text(duration_format(-1), "0s");
	assert_text(duration_format(12 * MILLISECOND), "12ms");
	assert_text(duration_format(1500 * MILLISECOND), "1.5s");
	assert_text(duration_format(MINUTE - 1), "59.9s");
	assert_text(duration_format(125 * SECOND), "2m05s");
	assert_text(duration_format(HOUR), "1h");
	assert_text(duration_format(76 * HOUR), "3d04h");
	assert_text(size_format(0), "0B");
	assert_text(size_format(1023), "1023B");
	assert_text(size_format(1536), "1.5K");
	assert_text(size_format(UINT64_C(20) << 30), "20G");
	assert_text(size_format(UINT64_MAX), "16777215T");
}

TEST(what_is_written_reads_back_within_a_tenth)
{
	uint64_t seed = test_seed();

	for (int i = 0; i < 1000; i++) {
		int64_t value = 1000 + (int64_t)test_random(&seed, UINT64_C(1) << (i % 62));
		int64_t duration = duration_of(duration_format(value).text);
		int64_t size = (int64_t)size_of(size_format((uint64_t)value).text);

		ck_assert(duration <= value && value - duration <= value / 10);
		ck_assert(size <= value && value - size <= value / 10);
	}
}
