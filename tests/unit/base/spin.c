#include "base/spin.h"

#include "tests/runner.h"

static bool count_down(void *polls_left)
{
	return --*(int64_t *)polls_left <= 0;
}

TEST(a_spin_ends_as_soon_as_the_answer_is_there)
{
	struct spin spin = {.limit = HOUR};
	int64_t polls_left = 3;

	ck_assert(spin_until(&spin, count_down, &polls_left));
	ck_assert_int_eq(polls_left, 0);
}

TEST(spins_that_come_to_nothing_become_rare_but_do_not_cease)
{
	struct spin spin = {0};
	int spins = 0;

	for (int i = 0; i < 10000; i++) {
		int64_t polls_left = INT64_MAX;

		spin_until(&spin, count_down, &polls_left);
		spins += polls_left != INT64_MAX;
	}
	ck_assert_int_gt(spins, 2);
	ck_assert_int_lt(spins, 200);
}

TEST(losing_the_core_sets_spinning_back_further_than_a_miss_until_hits_make_up_for_it)
{
	struct spin missed = {0}, stalled = {0};

	for (int i = 0; i < 10; i++) {
		spin_learn(&missed, false, 0);
		spin_learn(&stalled, true, 3 * MILLISECOND);
	}
	ck_assert_uint_gt(stalled.skips, 10 * missed.skips);
	for (int i = 0; i < 200; i++)
		spin_learn(&stalled, true, 0);
	spin_learn(&stalled, true, 3 * MILLISECOND);
	ck_assert_uint_lt(stalled.skips, missed.skips);
}
