#include "jobs/model/index.h"

#include "tests/runner.h"

enum {
	IDS = 5000
};

/* The index never looks into a job, so an id can stand for one. */
static struct job *job_for(uint64_t id)
{
	return (struct job *)(uintptr_t)(id * 8);
}

static void assert_same(struct job_index *index, const bool *present)
{
	size_t position = index_position(index, 0);
	size_t count = 0;

	for (uint64_t id = 1; id < IDS; id++) {
		if (present[id])
			ck_assert_ptr_eq(index_next(index, &position), job_for(id));
		count += present[id];
	}
	ck_assert_ptr_null(index_next(index, &position));
	ck_assert_uint_eq(index->job_count, count);
}

TEST(the_index_agrees_with_a_plain_table_as_jobs_come_go_and_return, .rounds = 10)
{
	uint64_t seed = test_seed() + (uint64_t)_i;
	struct job_index index = {0};
	bool present[IDS] = {false};

	for (uint64_t next = 1; next < IDS; next++) {
		ck_assert(index_add(&index, next, job_for(next)));
		present[next] = true;
		for (uint64_t moves = test_random(&seed, 40) ? 1 : 60; moves > 0; moves--) {
			const uint64_t id = 1 + test_random(&seed, next);

			if (!present[id] && moves > 1) {
				ck_assert(index_add(&index, id, job_for(id)));
				present[id] = true;
			} else if (present[id] && test_random(&seed, 10) <= (uint64_t)_i) {
				ck_assert_ptr_eq(index_find(&index, id), job_for(id));
				index_remove(&index, id);
				ck_assert_ptr_null(index_find(&index, id));
				present[id] = false;
			}
		}
		index_tidy(&index);
		if (next % 1000 == 999)
			assert_same(&index, present);
	}
	index_release(&index);
}

TEST(the_index_stays_small_while_one_job_stays_and_many_pass)
{
	struct job_index index = {0};

	for (uint64_t id = 1; id <= 100000 && index_add(&index, id, job_for(id)); id++)
		if (id > 1)
			index_remove(&index, id);
	ck_assert_uint_eq(index.job_count, 1);
	ck_assert_uint_le(index.capacity, 1024);
	index_release(&index);
}
