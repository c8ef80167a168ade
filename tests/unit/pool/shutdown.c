#include <sched.h>

#include "tests/unit/pool/support.h"

static enum vix_error call_shutdown(void *argument UNUSED)
{
	return vix_pool_shutdown(pool, VIX_SHUTDOWN_DEFAULT, VIX_FOREVER);
}

static enum vix_error call_destroy(void *argument UNUSED)
{
	vix_pool_destroy(pool);
	return VIX_OK;
}

static enum vix_error call_wait(void *future)
{
	return vix_future_wait(future, VIX_FOREVER);
}

static void begin_shutdown(enum vix_shutdown mode)
{
	assert_error(vix_pool_shutdown(pool, mode, 0), NOT_READY);
}

TEST(shutdown_waits_for_a_running_task_and_does_not_cancel_it)
{
	struct call closer;

	make_pool(1);

	struct probe *gate = hold_worker();

	begin_blocking_call(&closer, call_shutdown, NULL);
	ck_assert_int_eq(gate->releases, 0);
	let_go(gate);
	assert_ok(finish_call(&closer));
	assert_ran_once(gate);
	ck_assert_uint_eq(metrics().completed_tasks, 1);
}

static void note_exit(void *exited)
{
	*(bool *)exited = true;
}

static enum vix_error watch_exit(void *exited, struct vix_token *token UNUSED)
{
	pthread_key_t key;

	ck_assert_int_eq(pthread_key_create(&key, note_exit), 0);
	return vix_error_from_errno(pthread_setspecific(key, exited));
}

TEST(shutdown_joins_the_workers)
{
	bool exited = false;

	make_pool(2);
	assert_ok(run_on_pool(watch_exit, &exited));
	shut_down();
	ck_assert(exited);
}

TEST(shutdown_may_be_repeated)
{
	make_pool(2);
	for (int i = 0; i < 3; i++) {
		shut_down();
		ck_assert(!vix_pool_running(pool));
	}
	assert_ok(vix_pool_shutdown(pool, VIX_SHUTDOWN_DRAIN, 0));
}

TEST(several_threads_may_shut_down_at_once)
{
	struct call closers[4];

	make_pool(2);

	struct probe *gate = hold_worker();

	for (size_t i = 0; i < ARRAY_LENGTH(closers); i++)
		begin_blocking_call(&closers[i], call_shutdown, NULL);
	let_go(gate);
	for (size_t i = 0; i < ARRAY_LENGTH(closers); i++)
		assert_ok(finish_call(&closers[i]));
}

TEST(a_shutdown_goes_on_after_its_timeout)
{
	make_pool(1);

	struct probe *gate = hold_worker();
	struct vix_future *queued = submit(new_probe());

	assert_error(vix_pool_shutdown(pool, VIX_SHUTDOWN_DRAIN, VIX_MILLISECOND), NOT_READY);
	ck_assert(!vix_pool_running(pool));
	assert_error(vix_pool_post(pool, run_probe, new_probe(), NULL), REJECTED);
	assert_error(vix_pool_start(pool), BUSY);
	let_go(gate);
	assert_ok(outcome_of(queued));
	shut_down();
}

static enum vix_error shut_down_inside(void *argument, struct vix_token *token UNUSED)
{
	return call_shutdown(argument);
}

TEST(a_shutdown_from_a_worker_takes_effect_without_deadlock)
{
	make_pool(2);
	assert_error(run_on_pool(shut_down_inside, NULL), WOULD_DEADLOCK);
	ck_assert(!vix_pool_running(pool));
	while (vix_pool_start(pool) == VIX_ERROR_BUSY)
		sched_yield();
	assert_ok(outcome_of(submit(new_probe())));
}

static enum vix_error destroy_inside(void *gate, struct vix_token *token)
{
	run_probe(gate, token);
	destroy_pool();
	return VIX_OK;
}

TEST(a_task_may_destroy_its_pool)
{
	struct probe *gate = new_gate();

	make_pool_with((struct vix_pool_config){.threads = 1, .shutdown = VIX_SHUTDOWN_KEEP});

	struct vix_future *destroyer = vix_pool_submit(pool, destroy_inside, gate, NULL);
	struct vix_future *kept = submit(new_probe());

	let_go(gate);
	assert_ok(outcome_of(destroyer));
	while (!vix_future_ready(kept))
		sched_yield();
	assert_ended(kept, VIX_STATUS_CANCELLED, VIX_ERROR_STOPPED);
}

TEST(by_default_shutdown_runs_the_queued_tasks_first)
{
	make_pool(1);

	struct probe *gate = hold_worker();

	for (int i = 0; i < 8; i++)
		post(new_probe());
	begin_shutdown(VIX_SHUTDOWN_DEFAULT);
	let_go(gate);
	shut_down();
	ck_assert_uint_eq(metrics().completed_tasks, 9);
}

TEST(destroying_a_pool_blocks_until_it_has_drained)
{
	struct probe *queued = new_probe();
	struct call destroyer;

	make_pool(1);

	struct probe *gate = hold_worker();
	struct vix_future *future = submit(queued);

	begin_blocking_call(&destroyer, call_destroy, NULL);
	let_go(gate);
	finish_call(&destroyer);
	pool = NULL;
	assert_ran_once(queued);
	assert_ended(future, VIX_STATUS_COMPLETED, VIX_OK);
}

TEST(the_mode_of_a_call_overrides_the_configured_one, .rounds = 6)
{
	enum vix_shutdown configured = _i / 3 ? VIX_SHUTDOWN_KEEP : VIX_SHUTDOWN_DRAIN;
	enum vix_shutdown chosen = _i % 3;

	make_pool_with((struct vix_pool_config){.threads = 1, .shutdown = configured});

	struct probe *gate = hold_worker();

	post(new_probe());
	begin_shutdown(chosen);
	let_go(gate);
	assert_ok(vix_pool_shutdown(pool, chosen, VIX_FOREVER));
	ck_assert_uint_eq(vix_pool_pending(pool),
			  (chosen ? chosen : configured) == VIX_SHUTDOWN_KEEP);
}

TEST(a_shutdown_that_keeps_the_queue_cuts_a_drain_short)
{
	make_pool(1);

	struct probe *gate = hold_worker();

	post(new_probe());
	begin_shutdown(VIX_SHUTDOWN_DRAIN);
	stop_without_draining(gate);
	ck_assert_uint_eq(vix_pool_pending(pool), 1);
}

/* Task A is running and task B is queued when the pool stops without draining. */
static struct vix_future *keep(struct probe *task_b)
{
	make_pool(1);

	struct probe *task_a = hold_worker();
	struct vix_future *future = submit(task_b);

	stop_without_draining(task_a);
	assert_ran_once(task_a);
	ck_assert_int_eq(task_b->runs + task_b->releases, 0);
	ck_assert_uint_eq(vix_pool_pending(pool), 1);
	ck_assert_int_eq(vix_future_status(future), VIX_STATUS_QUEUED);
	return future;
}

TEST(a_wait_on_a_kept_task_says_stopped_and_succeeds_after_a_restart)
{
	struct probe *task_b = new_probe();
	struct vix_future *future = keep(task_b);

	assert_error(vix_future_wait(future, VIX_FOREVER), STOPPED);
	ck_assert(!vix_future_ready(future));
	assert_ok(vix_pool_start(pool));
	assert_ok(outcome_of(future));
	assert_ran_once(task_b);
}

TEST(a_kept_task_that_is_cleared_does_not_run_after_a_restart)
{
	struct probe *task_b = new_probe();
	struct vix_future *future = keep(task_b);

	ck_assert_uint_eq(vix_pool_clear(pool), 1);
	assert_ended(future, VIX_STATUS_CANCELLED, VIX_ERROR_CANCELLED);
	ck_assert(!vix_pool_running(pool));
	assert_ok(vix_pool_start(pool));
	shut_down();
	assert_released_unrun(task_b);
}

TEST(destroying_the_pool_ends_a_kept_task_as_stopped)
{
	struct probe *task_b = new_probe();
	struct vix_future *future = keep(task_b);

	destroy_pool();
	assert_ended(future, VIX_STATUS_CANCELLED, VIX_ERROR_STOPPED);
	assert_released_unrun(task_b);
}

TEST(a_wait_that_began_before_the_stop_says_stopped_too)
{
	struct call waiter;

	make_pool(1);

	struct probe *gate = hold_worker();
	struct vix_future *future = submit(new_probe());

	begin_blocking_call(&waiter, call_wait, future);
	stop_without_draining(gate);
	assert_error(finish_call(&waiter), STOPPED);
	vix_future_destroy(future);
}

TEST(after_shutdown_every_kind_of_submission_is_rejected_and_counted)
{
	struct probe *probes[] = {new_probe(), new_probe(), new_probe()};

	make_pool(1);
	shut_down();
	assert_error(vix_pool_post(pool, run_probe, probes[0], OPTIONS()), REJECTED);
	assert_ended(submit(probes[1]), VIX_STATUS_REJECTED, VIX_ERROR_REJECTED);

	struct vix_handle *handle = vix_pool_handle(pool, run_probe, probes[2], OPTIONS());

	ck_assert_uint_eq(vix_handle_id(handle), 1);
	vix_handle_cancel(handle);
	ck_assert_int_eq(vix_future_status(vix_handle_future(handle)), VIX_STATUS_REJECTED);
	vix_handle_destroy(handle);
	for (size_t i = 0; i < ARRAY_LENGTH(probes); i++)
		assert_released_unrun(probes[i]);
	ck_assert_uint_eq(metrics().rejected_tasks, 3);
}

static enum vix_error post_after_stop(struct probe *probe)
{
	return vix_pool_post(pool, run_probe, probe, OPTIONS(.allow_after_stop = true));
}

TEST(allow_after_stop_gets_a_task_run_for_as_long_as_the_drain_lasts)
{
	struct probe *early = new_probe(), *late = new_probe();

	make_pool(2);

	struct probe *gate = hold_worker();

	begin_shutdown(VIX_SHUTDOWN_DRAIN);
	assert_ok(post_after_stop(early));
	await_start(early);
	await_sleep(early->thread);
	assert_ok(post_after_stop(late));
	let_go(gate);
	shut_down();
	assert_ran_once(early);
	assert_ran_once(late);
}

TEST(allow_after_stop_does_not_help_without_a_drain)
{
	make_pool(1);

	struct probe *gate = hold_worker();

	begin_shutdown(VIX_SHUTDOWN_KEEP);
	assert_error(post_after_stop(new_probe()), REJECTED);
	let_go(gate);
	shut_down();
	assert_error(post_after_stop(new_probe()), REJECTED);
}

TEST(clearing_the_queue_lets_a_drain_end_early)
{
	struct probe *queued = new_probe();

	make_pool(1);

	struct probe *gate = hold_worker();

	post(queued);
	begin_shutdown(VIX_SHUTDOWN_DRAIN);
	ck_assert_uint_eq(vix_pool_clear(pool), 1);
	let_go(gate);
	shut_down();
	assert_released_unrun(queued);
}
