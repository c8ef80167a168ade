#include "tests/unit/pool/support.h"

struct visits {
	struct vix_range range;
	char counts[200];
};

static enum vix_error visit(void *argument, size_t begin, size_t end,
			    struct vix_token *token UNUSED)
{
	struct visits *visits = argument;

	ck_assert(visits->range.begin <= begin && begin < end && end <= visits->range.end);
	ck_assert(!visits->range.chunk || end - begin <= visits->range.chunk);
	while (begin < end)
		visits->counts[begin++ - visits->range.begin]++;
	return VIX_OK;
}

static void assert_visits_all(struct vix_range range)
{
	struct visits visits = {range};

	assert_ok(vix_parallel_for(pool, range, visit, &visits, NULL));
	for (size_t i = 0; i < range.end - range.begin; i++)
		if (visits.counts[i] != 1)
			ck_abort_msg("index %zu had %d visits", range.begin + i, visits.counts[i]);
}

TEST(parallel_for_visits_each_index_of_a_half_open_range_once)
{
	uint64_t seed = test_seed();

	make_pool(3);
	assert_visits_all((struct vix_range){5, 5});
	assert_visits_all((struct vix_range){SIZE_MAX - 100, SIZE_MAX, 7});
	assert_visits_all((struct vix_range){1, 100, SIZE_MAX});
	for (int i = 0; i < 50; i++) {
		size_t begin = test_random(&seed, 1000), end = begin + test_random(&seed, 200);

		assert_visits_all((struct vix_range){begin, end, test_random(&seed, 4) * 9});
	}
}

static enum vix_error visit_inside(void *argument UNUSED, struct vix_token *token UNUSED)
{
	assert_visits_all((struct vix_range){0, 100, 1});
	return VIX_OK;
}

TEST(parallel_for_works_from_the_only_worker)
{
	make_pool(1);
	assert_ok(run_on_pool(visit_inside, NULL));
}

TEST(parallel_for_gets_by_with_one_place_in_the_queue)
{
	make_pool_with((struct vix_pool_config){.threads = 4, .capacity = 1});
	assert_visits_all((struct vix_range){0, 100, 1});
}

static enum vix_error meet(void *barrier, size_t begin UNUSED, size_t end UNUSED,
			   struct vix_token *token UNUSED)
{
	pthread_barrier_wait(barrier);
	return VIX_OK;
}

TEST(chunks_run_on_all_workers_at_once)
{
	pthread_barrier_t barrier;

	make_pool(3);
	pthread_barrier_init(&barrier, NULL, 3);
	assert_ok(vix_parallel_for(pool, (struct vix_range){0, 3}, meet, &barrier, NULL));
}

static enum vix_error fail_at_3(void *probe, size_t begin, size_t end UNUSED,
				struct vix_token *token)
{
	run_probe(probe, token);
	return begin == 3 ? VIX_ERROR_NOT_FOUND : VIX_OK;
}

TEST(no_chunk_starts_after_an_error)
{
	struct probe *probe = new_probe();

	make_pool(1);
	assert_error(
		vix_parallel_for(pool, (struct vix_range){0, 100, 1}, fail_at_3, probe, OPTIONS()),
		NOT_FOUND);
	ck_assert_int_eq(probe->runs, 4);
	ck_assert_int_eq(probe->releases, 1);
}

static enum vix_error cancel_loop(void *token, size_t begin, size_t end UNUSED,
				  struct vix_token *own UNUSED)
{
	ck_assert_uint_eq(begin, 0);
	vix_token_cancel(token);
	return VIX_OK;
}

TEST(no_chunk_starts_after_a_cancellation)
{
	struct vix_token token = {0};

	make_pool(1);
	assert_error(vix_parallel_for(pool, (struct vix_range){0, 100, 1}, cancel_loop, &token,
				      &(struct vix_task_options){.token = &token}),
		     CANCELLED);
}

TEST(a_loop_reports_a_backward_range_and_a_stopped_pool)
{
	make_pool(1);
	assert_error(vix_parallel_for(pool, (struct vix_range){2, 1}, visit, NULL, NULL),
		     INVALID_ARGUMENT);
	shut_down();
	assert_error(vix_parallel_for(pool, (struct vix_range){1, 2}, visit, NULL, NULL), REJECTED);
}

static enum vix_error sum_chunk(void *argument UNUSED, size_t begin, size_t end, void *sum,
				struct vix_token *token UNUSED)
{
	while (begin < end)
		*(size_t *)sum += begin++;
	return end > 100 ? VIX_ERROR_FAILED : VIX_OK;
}

static void add(void *argument UNUSED, void *total, const void *value)
{
	*(size_t *)total += *(const size_t *)value;
}

static void append_digit(void *argument UNUSED, void *total, const void *value)
{
	*(size_t *)total = *(size_t *)total * 10 + *(const size_t *)value;
}

static size_t reduce(struct vix_range range, void (*combine)(void *, void *, const void *),
		     enum vix_error expected)
{
	struct vix_reducer reducer = {sizeof(size_t), sum_chunk, combine};
	size_t total = 10;

	ck_assert_int_eq(vix_parallel_reduce(pool, range, &reducer, NULL, &total, NULL), expected);
	return total;
}

TEST(parallel_reduce_counts_the_initial_value_once)
{
	make_pool(4);
	for (size_t chunk = 0; chunk < 6; chunk++)
		ck_assert_uint_eq(reduce((struct vix_range){1, 5, chunk}, add, VIX_OK), 20);
	ck_assert_uint_eq(reduce((struct vix_range){3, 3}, add, VIX_OK), 10);
}

TEST(parallel_reduce_combines_chunks_in_order)
{
	make_pool(4);
	ck_assert_uint_eq(reduce((struct vix_range){1, 8, 1}, append_digit, VIX_OK), 101234567);
}

TEST(a_failed_reduction_leaves_the_total_alone)
{
	make_pool(2);
	ck_assert_uint_eq(reduce((struct vix_range){0, 200}, add, VIX_ERROR_FAILED), 10);
	ck_assert_uint_eq(reduce((struct vix_range){0, 10}, NULL, VIX_ERROR_INVALID_ARGUMENT), 10);
}
