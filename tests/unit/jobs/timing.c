#include "jobs/lifecycle/timing.h"

#include "base/clock.h"
#include "tests/runner.h"

TEST(a_backoff_doubles_with_each_retry_up_to_an_hour)
{
	ck_assert_int_eq(timing_backoff(0, 1, 0), SECOND);
	ck_assert_int_eq(timing_backoff(0, 4, 0), 8 * SECOND);
	ck_assert_int_eq(timing_backoff(MINUTE, 3, 0), 4 * MINUTE);
	ck_assert_int_eq(timing_backoff(MINUTE, 1000, 0), HOUR);
}

TEST(a_backoff_that_was_asked_for_is_never_shortened)
{
	ck_assert_int_eq(timing_backoff(DAY, 5, 0), DAY);
}

TEST(jitter_adds_at_most_a_quarter)
{
	ck_assert_int_eq(timing_backoff(4 * SECOND, 1, 1), 5 * SECOND);
}

TEST(ticks_keep_their_rate_however_long_a_run_takes)
{
	ck_assert_int_eq(timing_next_tick(100, 10, 100, 100), 110);
	ck_assert_int_eq(timing_next_tick(100, 10, 100, 109), 110);
}

TEST(missed_ticks_become_one)
{
	ck_assert_int_eq(timing_next_tick(100, 10, 100, 175), 170);
	ck_assert_int_eq(timing_next_tick(170, 10, 170, 176), 180);
}

TEST(a_late_run_stands_for_the_ticks_before_it)
{
	ck_assert_int_eq(timing_next_tick(100, 10, 175, 176), 180);
	ck_assert_int_eq(timing_next_tick(100, 10, 175, 195), 190);
}

TEST(a_clock_that_is_set_back_delays_the_next_tick_by_one_period_at_most)
{
	ck_assert_int_eq(timing_next_tick(1000, 10, 1000, 500), 510);
}
