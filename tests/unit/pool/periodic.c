#include <sched.h>

#include "tests/unit/pool/support.h"

#define INTERVAL (2 * VIX_MILLISECOND)

static struct vix_periodic *periodic;

static void start(int64_t interval, vix_task_function *function, struct probe *probe)
{
	assert_ok(vix_periodic_create(pool, interval, function, probe, OPTIONS(), &periodic));
	assert_ok(vix_periodic_start(periodic));
}

static void stop_and_join(void)
{
	vix_periodic_stop(periodic);
	assert_ok(vix_periodic_join(periodic, VIX_FOREVER));
}

static void await_queued_tick(void)
{
	while (vix_pool_pending(pool) == 0)
		sched_yield();
}

TEST(a_periodic_task_ticks_through_failures_until_stopped_and_can_start_again)
{
	struct probe *probe = new_probe();
	int64_t origin = vix_now();

	make_pool(2);
	probe->result = VIX_ERROR_FAILED;
	start(INTERVAL, run_probe, probe);
	assert_error(vix_periodic_start(periodic), BUSY);
	assert_error(vix_periodic_join(periodic, 0), NOT_READY);
	for (int i = 0; i < 3; i++)
		await_start(probe);
	stop_and_join();
	ck_assert_int_le(probe->runs, (vix_now() - origin) / INTERVAL);
	ck_assert(vix_pool_idle(pool));

	int runs = probe->runs;

	assert_ok(vix_periodic_start(periodic));
	while (probe->runs == runs)
		await_start(probe);
	ck_assert_int_eq(probe->releases, 0);
	vix_periodic_destroy(periodic);
	ck_assert_int_eq(probe->releases, 1);
}

TEST(a_slow_tick_is_neither_overlapped_nor_made_up_for)
{
	struct probe *gate = new_gate();

	make_pool(2);
	start(INTERVAL, run_probe, gate);
	await_start(gate);
	vix_token_sleep(NULL, 20 * INTERVAL);
	ck_assert_uint_eq(metrics().submitted_tasks, 1);

	int64_t resumed = vix_now();

	for (int i = 0; i < 5; i++) {
		let_go(gate);
		await_start(gate);
	}
	ck_assert_int_ge(vix_now() - resumed, 4 * INTERVAL);
	vix_periodic_stop(periodic);
	let_go(gate);
	vix_periodic_destroy(periodic);
}

TEST(stop_does_not_wait_out_the_interval)
{
	struct probe *probe = new_probe();

	make_pool(1);
	start(HOUR, run_probe, probe);
	stop_and_join();
	vix_periodic_destroy(periodic);
	assert_released_unrun(probe);
}

TEST(stop_cancels_a_running_tick)
{
	struct probe *probe = new_probe();

	make_pool(1);
	start(INTERVAL, run_until_cancelled, probe);
	await_start(probe);
	stop_and_join();
	vix_periodic_destroy(periodic);
	assert_ran_once(probe);
}

TEST(stop_withdraws_a_queued_tick)
{
	struct probe *probe = new_probe();

	make_pool(1);

	struct probe *gate = hold_worker();

	start(INTERVAL, run_probe, probe);
	await_queued_tick();
	stop_and_join();
	let_go(gate);
	vix_periodic_destroy(periodic);
	assert_released_unrun(probe);
}

TEST(a_periodic_task_stops_when_the_pool_rejects_it)
{
	make_pool(1);
	start(INTERVAL, run_probe, new_probe());
	destroy_pool();
	assert_error(vix_periodic_join(periodic, VIX_FOREVER), REJECTED);
	vix_periodic_destroy(periodic);
}

TEST(a_periodic_task_leaves_no_tick_in_a_stopped_pool)
{
	make_pool(1);

	struct probe *gate = hold_worker();

	start(INTERVAL, run_probe, new_probe());
	await_queued_tick();
	stop_without_draining(gate);
	assert_error(vix_periodic_join(periodic, VIX_FOREVER), STOPPED);
	ck_assert(vix_pool_idle(pool));
	vix_periodic_destroy(periodic);
}

static enum vix_error stop_inside(void *probe, struct vix_token *token)
{
	vix_periodic_stop(periodic);
	assert_error(vix_periodic_join(periodic, VIX_FOREVER), WOULD_DEADLOCK);
	return run_probe(probe, token);
}

TEST(a_tick_may_stop_its_task_but_not_join_it)
{
	struct probe *probe = new_probe();

	make_pool(1);
	start(INTERVAL, stop_inside, probe);
	assert_ok(vix_periodic_join(periodic, VIX_FOREVER));
	vix_periodic_destroy(periodic);
	assert_ran_once(probe);
}

TEST(a_token_stops_a_periodic_task)
{
	struct vix_token token = {0};

	make_pool(1);
	assert_ok(vix_periodic_create(pool, HOUR, run_probe, new_probe(), OPTIONS(.token = &token),
				      &periodic));
	assert_ok(vix_periodic_start(periodic));
	vix_token_cancel(&token);
	assert_ok(vix_periodic_join(periodic, VIX_FOREVER));
	vix_periodic_destroy(periodic);
}

TEST(a_periodic_task_needs_an_interval)
{
	struct probe *probe = new_probe();

	make_pool(1);
	assert_error(vix_periodic_create(pool, 0, run_probe, probe, OPTIONS(), &periodic),
		     INVALID_ARGUMENT);
	ck_assert_ptr_null(periodic);
	assert_released_unrun(probe);
}
