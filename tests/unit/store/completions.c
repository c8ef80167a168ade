#include "store/transaction.h"
#include "tests/unit/store/support.h"

enum {
	IDS = 200
};

static bool has_completion(uint64_t id)
{
	bool found;

	MUST(database_has_completion(database, id, &found, &problem));
	return found;
}

TEST(completions_come_and_go_in_any_order_and_neighbours_share_a_row, .rounds = 3)
{
	uint64_t seed = test_seed() + (uint64_t)_i;
	bool completed[IDS + 2] = {0};
	int ranges = 0;

	open_database();
	for (int move = 0; move < 500; move++) {
		const uint64_t id = 1 + test_random(&seed, IDS);
		uint64_t removed = 0;

		if (completed[id] || test_random(&seed, 8) == 0) {
			MUST(database_remove_record(database, id, &removed, &problem));
			MUST(removed == completed[id]);
			completed[id] = false;
		} else {
			MUST(database_drop_jobs(database, id, 1, &problem));
			completed[id] = true;
		}
	}
	MUST(database_drop_jobs(database, 2 * IDS, 1,
				&problem)); /* which alone is not in the table */
	for (uint64_t id = 1; id <= IDS + 1; id++) {
		MUST(has_completion(id) == completed[id]);
		ranges += completed[id] && !completed[id - 1];
	}
	ck_assert_int_eq(ask("SELECT count(*) FROM completions"), ranges);
}

TEST(scattered_completions_are_bounded_and_the_latest_stay_whatever_their_ids)
{
	open_database();
	MUST(transaction_begin(database, &problem));
	for (uint64_t i = 0; i < 200000; i++) {
		MUST(database_drop_jobs(database, 10 + 2 * i, 1, &problem));
		if (i == 150000)
			MUST(database_drop_jobs(database, 1, 1, &problem));
	}
	MUST(transaction_end(database, true, &problem));
	ck_assert_int_lt(ask("SELECT count(*) FROM completions"), 150000);
	ck_assert(has_completion(1) && has_completion(10 + 2 * 101000) && !has_completion(10));
}
