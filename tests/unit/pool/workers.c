#include "pool/lock.h"
#include "tests/unit/pool/support.h"

static enum vix_error meet(void *barrier, struct vix_token *token UNUSED)
{
	pthread_barrier_wait(barrier);
	return VIX_OK;
}

/* Each round hangs unless every worker, spinning, asleep or on its way, takes one task. */
TEST(no_task_waits_behind_a_busy_worker_while_another_is_idle)
{
	enum {
		WORKERS = 4
	};
	pthread_barrier_t barrier;

	make_pool(WORKERS);
	pthread_barrier_init(&barrier, NULL, WORKERS);
	for (int round = 0; round < 200; round++) {
		for (int i = 0; i < WORKERS; i++)
			assert_ok(vix_pool_post(pool, meet, &barrier, NULL));
		if (round % 2)
			assert_ok(vix_pool_wait_idle(pool, VIX_FOREVER));
	}
	shut_down();
	ck_assert_uint_eq(metrics().completed_tasks, 200 * WORKERS);
}

static enum vix_error find_cpu_clock(void *clock, struct vix_token *token UNUSED)
{
	return vix_error_from_errno(pthread_getcpuclockid(pthread_self(), clock));
}

/* The worker may still be on its way to sleep, so this looks until it has seen a quiet spell. */
TEST(an_idle_worker_uses_no_cpu, .seconds = 20)
{
	struct probe *probe = new_probe();
	clockid_t clock;
	int64_t before;

	make_pool(1);
	post(probe);
	assert_ok(run_on_pool(find_cpu_clock, &clock));
	do {
		await_sleep(probe->thread);
		before = clock_read(clock);
		vix_token_sleep(NULL, 50 * VIX_MILLISECOND);
	} while (clock_read(clock) != before);
	ck_assert(is_asleep(probe->thread));
}

static enum vix_error count_up(void *counter, struct vix_token *token UNUSED)
{
	atomic_fetch_add((atomic_int *)counter, 1);
	return VIX_OK;
}

static void *produce(void *counter)
{
	for (int i = 0; i < 20000; i++)
		vix_pool_post(pool, count_up, counter, NULL);
	return NULL;
}

TEST(several_producers_lose_no_task)
{
	pthread_t producers[3];
	atomic_int counter = 0;

	make_pool(2);
	for (int i = 0; i < 3; i++)
		ck_assert_int_eq(pthread_create(&producers[i], NULL, produce, &counter), 0);
	for (int i = 0; i < 3; i++)
		pthread_join(producers[i], NULL);
	assert_ok(vix_pool_wait_idle(pool, VIX_FOREVER));
	ck_assert_int_eq(counter, 60000);
	ck_assert_uint_eq(metrics().completed_tasks, 60000);
}

static enum vix_error wait_for_a_child(void *bystander, struct vix_token *token UNUSED)
{
	assert_ok(vix_pool_post(pool, run_probe, bystander,
				OPTIONS(.priority = VIX_PRIORITY_HIGHEST)));

	struct vix_future *child = submit(new_probe());

	assert_error(vix_future_wait(child, 0), NOT_READY);
	assert_ok(outcome_of(child));
	ck_assert_int_eq(((struct probe *)bystander)->runs, 0);
	return VIX_OK;
}

TEST(a_worker_runs_the_task_that_it_waits_for_and_no_other)
{
	make_pool(1);
	assert_ok(run_on_pool(wait_for_a_child, new_probe()));
	shut_down();
	ck_assert_uint_eq(metrics().completed_tasks, 3);
}

static struct vix_future *own_future;

static enum vix_error wait_for_itself(void *gate, struct vix_token *token)
{
	run_probe(gate, token);
	return vix_future_wait(own_future, VIX_FOREVER);
}

TEST(a_task_cannot_wait_for_its_own_future)
{
	struct probe *gate = new_gate();

	make_pool(2);
	own_future = vix_pool_submit(pool, wait_for_itself, gate, NULL);
	let_go(gate);
	assert_error(outcome_of(own_future), WOULD_DEADLOCK);
}

static brief_lock contested;
static int counter;

static enum vix_error count_under_lock(void *argument UNUSED, struct vix_token *token UNUSED)
{
	lock_take(&contested);
	counter++;
	lock_drop(&contested);
	return VIX_OK;
}

TEST(dropping_the_lock_wakes_each_of_its_sleepers_in_turn)
{
	make_pool(4);
	lock_take(&contested);
	for (int i = 0; i < 10000; i++)
		assert_ok(vix_pool_post(pool, count_under_lock, NULL, NULL));
	while (metrics().active_tasks < 4 ||
	       __atomic_load_n(&contested.state, __ATOMIC_RELAXED) != LOCK_CONTENDED)
		sched_yield();
	ck_assert_int_eq(counter, 0);
	lock_drop(&contested);
	shut_down();
	ck_assert_int_eq(counter, 10000);
}
