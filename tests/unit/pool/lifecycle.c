#include <sched.h>
#include <signal.h>

#include "tests/unit/pool/support.h"

static enum vix_error answer(void *result, struct vix_token *token UNUSED)
{
	*(int *)result = 42;
	return VIX_OK;
}

static enum vix_error call_wait_idle(void *argument UNUSED)
{
	return vix_pool_wait_idle(pool, VIX_FOREVER);
}

TEST(a_new_pool_is_running_and_gives_a_result)
{
	int result = 0;

	make_pool(4);
	ck_assert(vix_pool_running(pool));
	ck_assert_uint_eq(metrics().worker_count, 4);
	assert_ok(run_on_pool(answer, &result));
	ck_assert_int_eq(result, 42);
	shut_down();
	ck_assert(!vix_pool_running(pool));
}

TEST(by_default_there_is_a_worker_for_each_usable_core)
{
	cpu_set_t cores;

	ck_assert_int_eq(sched_getaffinity(0, sizeof(cores), &cores), 0);
	assert_ok(vix_pool_create(NULL, &pool));
	ck_assert(vix_pool_running(pool));
	ck_assert_uint_eq(metrics().worker_count, CPU_COUNT(&cores));
	destroy_pool();

	CPU_ZERO(&cores);
	CPU_SET(sched_getcpu(), &cores);
	ck_assert_int_eq(sched_setaffinity(0, sizeof(cores), &cores), 0);
	make_pool(0);
	ck_assert_uint_eq(metrics().worker_count, 1);
}

TEST(an_unknown_shutdown_mode_is_refused)
{
	assert_error(vix_pool_create(&(struct vix_pool_config){.shutdown = 7}, &pool),
		     INVALID_ARGUMENT);
	ck_assert_ptr_null(pool);
	make_pool(1);
	assert_error(vix_pool_shutdown(pool, 7, 0), INVALID_ARGUMENT);
	ck_assert(vix_pool_running(pool));
}

static enum vix_error check_thread(void *argument UNUSED, struct vix_token *token UNUSED)
{
	char name[16];
	sigset_t blocked;

	pthread_getname_np(pthread_self(), name, sizeof(name));
	ck_assert_str_eq(name, "vix-pool-0");
	pthread_sigmask(SIG_SETMASK, NULL, &blocked);
	ck_assert(sigismember(&blocked, SIGTERM) && sigismember(&blocked, SIGCHLD));
	return VIX_OK;
}

TEST(workers_have_names_and_block_signals_which_their_maker_still_gets)
{
	sigset_t blocked;

	make_pool(1);
	assert_ok(run_on_pool(check_thread, NULL));
	pthread_sigmask(SIG_SETMASK, NULL, &blocked);
	ck_assert(!sigismember(&blocked, SIGTERM));
}

TEST(starting_a_running_pool_fails_and_leaves_its_workers_alone)
{
	struct probe *before = new_probe(), *after = new_probe();

	make_pool(1);
	assert_ok(outcome_of(submit(before)));
	assert_error(vix_pool_start(pool), BUSY);
	assert_ok(outcome_of(submit(after)));
	ck_assert_int_eq(after->thread, before->thread);
}

TEST(a_restart_makes_new_threads_and_keeps_ids_and_counters)
{
	struct probe *probes[] = {new_probe(), new_probe()};

	make_pool(1);
	for (unsigned i = 0; i < 2; i++) {
		struct vix_handle *handle = vix_pool_handle(pool, run_probe, probes[i], NULL);

		ck_assert_uint_eq(vix_handle_id(handle), i + 1);
		vix_handle_destroy(handle);
		shut_down();
		assert_ok(vix_pool_start(pool));
		ck_assert(vix_pool_running(pool));
		ck_assert_uint_eq(metrics().completed_tasks, i + 1);
	}
	ck_assert_int_ne(probes[0]->thread, probes[1]->thread);
}

TEST(running_is_about_the_lifecycle_and_idle_about_the_work)
{
	make_pool(1);
	ck_assert(vix_pool_running(pool) && vix_pool_idle(pool));

	struct probe *gate = hold_worker();

	ck_assert(vix_pool_running(pool) && !vix_pool_idle(pool));
	post(new_probe());
	stop_without_draining(gate);
	ck_assert(!vix_pool_running(pool) && !vix_pool_idle(pool));
	vix_pool_clear(pool);
	ck_assert(!vix_pool_running(pool) && vix_pool_idle(pool));
}

TEST(pending_counts_queued_tasks_and_not_running_ones)
{
	make_pool(2);

	struct probe *first = hold_worker(), *second = hold_worker();

	ck_assert_uint_eq(vix_pool_pending(pool), 0);
	for (int i = 0; i < 6; i++)
		post(new_probe());
	ck_assert_uint_eq(vix_pool_pending(pool), 6);
	ck_assert_uint_eq(metrics().active_tasks, 2);
	ck_assert_uint_eq(metrics().busy_workers, 2);
	let_go(first);
	let_go(second);
}

TEST(wait_idle_sees_all_work_done_and_leaves_the_pool_running)
{
	struct probe *probes[8];

	make_pool(4);
	for (int i = 0; i < 8; i++)
		post(probes[i] = new_probe());
	assert_ok(vix_pool_wait_idle(pool, VIX_FOREVER));
	for (int i = 0; i < 8; i++)
		assert_ran_once(probes[i]);
	ck_assert_uint_eq(metrics().idle_workers, 4);
	ck_assert(vix_pool_running(pool));
	assert_ok(outcome_of(submit(new_probe())));
}

TEST(wait_idle_sleeps_and_keeps_no_producer_out)
{
	struct probe *late = new_probe();
	struct call waiter;

	make_pool(1);

	struct probe *gate = hold_worker();

	begin_blocking_call(&waiter, call_wait_idle, NULL);
	post(late);
	let_go(gate);
	assert_ok(finish_call(&waiter));
	assert_ran_once(late);
}

TEST(a_timed_wait_idle_gives_up_on_a_busy_pool)
{
	make_pool(1);
	assert_ok(vix_pool_wait_idle(pool, 0));

	struct probe *gate = hold_worker();
	int64_t start = vix_now();

	assert_error(vix_pool_wait_idle(pool, 0), NOT_READY);
	assert_error(vix_pool_wait_idle(pool, VIX_MILLISECOND), NOT_READY);
	ck_assert_int_ge(vix_now() - start, VIX_MILLISECOND);
	let_go(gate);
}

TEST(wait_idle_says_stopped_while_a_stopped_pool_holds_tasks)
{
	struct call waiter;

	make_pool(1);

	struct probe *gate = hold_worker();

	post(new_probe());
	begin_blocking_call(&waiter, call_wait_idle, NULL);
	stop_without_draining(gate);
	assert_error(finish_call(&waiter), STOPPED);
	assert_error(vix_pool_wait_idle(pool, VIX_FOREVER), STOPPED);
	vix_pool_clear(pool);
	assert_ok(vix_pool_wait_idle(pool, VIX_FOREVER));
}

static enum vix_error wait_idle_inside(void *argument, struct vix_token *token UNUSED)
{
	return call_wait_idle(argument);
}

TEST(a_task_cannot_wait_for_its_own_pool_to_be_idle)
{
	make_pool(2);
	assert_error(run_on_pool(wait_idle_inside, NULL), WOULD_DEADLOCK);
}

TEST(clear_removes_queued_tasks_and_touches_nothing_else)
{
	struct probe *posted = new_probe(), *submitted = new_probe();

	make_pool(1);

	struct probe *gate = hold_worker();
	struct vix_future *future = submit(submitted);

	post(posted);
	ck_assert_uint_eq(vix_pool_clear(pool), 2);
	ck_assert_uint_eq(vix_pool_clear(pool), 0);
	assert_ended(future, VIX_STATUS_CANCELLED, VIX_ERROR_CANCELLED);
	ck_assert(vix_pool_running(pool));
	ck_assert_uint_eq(metrics().active_tasks, 1);
	ck_assert_uint_eq(metrics().cancelled_tasks, 2);
	let_go(gate);
	assert_ok(outcome_of(submit(new_probe())));
	assert_ran_once(gate);
	assert_released_unrun(posted);
	assert_released_unrun(submitted);
}

TEST(clear_racing_the_workers_counts_exactly_what_did_not_run)
{
	struct probe *probes[1000];
	size_t cleared = 0, ran = 0;

	make_pool(2);
	for (size_t i = 0; i < ARRAY_LENGTH(probes); i++) {
		post(probes[i] = new_probe());
		if (i % 37 == 0)
			cleared += vix_pool_clear(pool);
	}
	assert_ok(vix_pool_wait_idle(pool, VIX_FOREVER));
	for (size_t i = 0; i < ARRAY_LENGTH(probes); i++) {
		ran += probes[i]->runs;
		ck_assert_int_eq(probes[i]->releases, 1);
	}
	ck_assert_uint_eq(ran + cleared, ARRAY_LENGTH(probes));
}

TEST(every_destructor_accepts_null)
{
	make_pool(1);
	vix_pool_destroy(NULL);
	vix_future_destroy(NULL);
	vix_handle_destroy(NULL);
	vix_scope_destroy(NULL);
	vix_periodic_destroy(NULL);
	ck_assert(vix_pool_running(pool));
}
