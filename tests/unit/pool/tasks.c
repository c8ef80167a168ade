#include <errno.h>

#include "pool/task.h"
#include "tests/unit/pool/support.h"

TEST(what_a_task_returns_decides_its_status_and_its_counter)
{
	const struct {
		enum vix_error result;
		enum vix_status status;
	} cases[] = {
		{VIX_OK, VIX_STATUS_COMPLETED},
		{VIX_ERROR_FAILED, VIX_STATUS_FAILED},
		{-ENOENT, VIX_STATUS_FAILED},
		{VIX_ERROR_REJECTED, VIX_STATUS_FAILED},
		{VIX_ERROR_CANCELLED, VIX_STATUS_CANCELLED},
		{VIX_ERROR_TIMED_OUT, VIX_STATUS_TIMED_OUT},
	};

	make_pool(2);
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct probe *posted = new_probe(), *submitted = new_probe();

		posted->result = submitted->result = cases[i].result;
		post(posted);

		struct vix_future *future = submit(submitted);

		vix_future_wait(future, VIX_FOREVER);
		assert_ended(future, cases[i].status, cases[i].result);
	}
	shut_down();
	ck_assert_uint_eq(metrics().completed_tasks, 2);
	ck_assert_uint_eq(metrics().failed_tasks, 6);
	ck_assert_uint_eq(metrics().cancelled_tasks, 2);
	ck_assert_uint_eq(metrics().timed_out_tasks, 2);
}

TEST(a_status_is_true_at_each_step_and_agrees_with_the_metrics)
{
	struct probe *task = new_gate();

	make_pool(1);

	struct probe *gate = hold_worker();
	struct vix_future *future = submit(task);

	ck_assert_int_eq(vix_future_status(future), VIX_STATUS_QUEUED);
	assert_error(vix_future_error(future), NOT_READY);
	assert_error(vix_future_wait(future, 0), NOT_READY);
	let_go(gate);
	await_start(task);
	ck_assert_int_eq(vix_future_status(future), VIX_STATUS_RUNNING);
	assert_error(vix_future_wait(future, VIX_MILLISECOND), NOT_READY);
	ck_assert_uint_eq(metrics().active_tasks, 1);
	let_go(task);
	while (metrics().completed_tasks < 2)
		continue;
	assert_ended(future, VIX_STATUS_COMPLETED, VIX_OK);
	assert_ran_once(task);
}

static void note_outcome(void *argument, enum vix_error outcome)
{
	struct probe *listener = argument;

	listener->result = outcome;
	listener->runs++;
}

TEST(a_callback_runs_once_even_if_its_future_is_destroyed_first)
{
	struct probe *task = new_gate(), *listener = new_probe();

	make_pool(1);
	task->result = VIX_ERROR_FAILED;

	struct vix_future *future = submit(task);

	assert_error(vix_future_on_ready(future, NULL, NULL), INVALID_ARGUMENT);
	assert_ok(vix_future_on_ready(future, note_outcome, listener));
	assert_error(vix_future_on_ready(future, note_outcome, listener), BUSY);
	vix_future_destroy(future);
	ck_assert_int_eq(listener->runs, 0);
	let_go(task);
	assert_ok(vix_pool_wait_idle(pool, VIX_FOREVER));
	ck_assert_int_eq(listener->runs, 1);
	assert_error(listener->result, FAILED);
}

TEST(a_callback_on_a_ready_future_runs_at_once)
{
	struct probe *listener = new_probe();

	make_pool(1);

	struct vix_future *future = submit(new_probe());

	assert_ok(vix_future_wait(future, VIX_FOREVER));
	assert_ok(vix_future_on_ready(future, note_outcome, listener));
	ck_assert_int_eq(listener->runs, 1);
	vix_future_destroy(future);
}

TEST(tasks_start_by_priority_across_the_pool_and_then_in_order)
{
	enum {
		COUNT = 15
	};
	struct probe *probes[COUNT];

	make_pool(2);

	struct probe *stays = hold_worker(), *leaves = hold_worker();

	for (int i = 0; i < COUNT; i++)
		assert_ok(vix_pool_post(
			pool, run_probe, probes[i] = new_probe(),
			OPTIONS(.priority = VIX_PRIORITY_LOWEST + i % 5, .timeout = i % 2 * HOUR)));
	let_go(leaves);
	for (int i = 0; i < COUNT; i++) {
		await_start(probes[i]);
		ck_assert_int_eq(probes[i]->place, leaves->place + 1 + (4 - i % 5) * 3 + i / 5);
	}
	let_go(stays);
}

TEST(an_urgent_task_overtakes_a_backlog_that_the_workers_have_begun_on)
{
	struct probe *second_gate = new_gate(), *backlog = new_probe(), *urgent = new_probe();

	make_pool(1);

	struct probe *gate = hold_worker();

	post(second_gate);
	post(backlog);
	let_go(gate);
	await_start(second_gate);
	assert_ok(vix_pool_post(pool, run_probe, urgent, OPTIONS(.priority = VIX_PRIORITY_HIGH)));
	let_go(second_gate);
	shut_down();
	ck_assert_int_lt(urgent->place, backlog->place);
}

TEST(bad_options_and_a_missing_function_are_refused)
{
	struct probe *probe = new_probe();

	make_pool(1);
	assert_error(vix_pool_post(pool, run_probe, probe, OPTIONS(.priority = 3)),
		     INVALID_ARGUMENT);
	assert_error(vix_pool_post(pool, run_probe, probe, OPTIONS(.priority = -3)),
		     INVALID_ARGUMENT);
	assert_error(vix_pool_post(pool, run_probe, probe, OPTIONS(.timeout = -1)),
		     INVALID_ARGUMENT);
	assert_error(vix_pool_post(pool, NULL, probe, OPTIONS()), INVALID_ARGUMENT);

	struct vix_handle *handle = vix_pool_handle(pool, NULL, probe, OPTIONS());

	assert_error(vix_future_error(vix_handle_future(handle)), INVALID_ARGUMENT);
	vix_handle_destroy(handle);
	ck_assert_int_eq(probe->releases, 5);
	ck_assert_uint_eq(metrics().rejected_tasks, 5);
}

TEST(a_running_task_sees_its_timeout_and_a_shared_token_does_not)
{
	struct vix_token shared = {0};
	int64_t start = vix_now();

	make_pool(1);
	assert_error(
		outcome_of(vix_pool_submit(pool, run_until_cancelled, new_probe(),
					   OPTIONS(.timeout = VIX_MILLISECOND, .token = &shared))),
		TIMED_OUT);
	ck_assert_int_ge(vix_now() - start, VIX_MILLISECOND);
	assert_ok(vix_token_check(&shared));
}

static enum vix_error outlast_token(void *argument UNUSED, struct vix_token *token)
{
	vix_token_sleep(token, VIX_FOREVER);
	return VIX_OK;
}

TEST(a_task_that_succeeds_after_its_timeout_has_timed_out)
{
	make_pool(1);
	assert_ok(vix_pool_post(pool, outlast_token, new_probe(), OPTIONS(.timeout = 1)));
	shut_down();
	ck_assert_uint_eq(metrics().timed_out_tasks, 1);
}

static enum vix_error note_deadline(void *deadline, struct vix_token *token)
{
	*(int64_t *)deadline = vix_token_deadline(token);
	return VIX_OK;
}

TEST(a_timeout_does_not_count_the_time_in_the_queue)
{
	int64_t deadline;

	make_pool(1);

	struct probe *gate = hold_worker();
	struct vix_future *future = vix_pool_submit(pool, note_deadline, &deadline,
						    &(struct vix_task_options){.timeout = HOUR});
	int64_t still_queued = vix_now();

	let_go(gate);
	assert_ok(outcome_of(future));
	ck_assert_int_ge(deadline, still_queued + HOUR);
}

TEST(a_task_past_its_deadline_is_not_started)
{
	struct probe *late = new_probe(), *timely = new_probe();

	make_pool(1);
	assert_ok(vix_pool_post(pool, run_probe, late, OPTIONS(.deadline = vix_now())));
	assert_ok(vix_pool_post(pool, run_probe, timely, OPTIONS(.deadline = vix_now() + HOUR)));
	shut_down();
	assert_released_unrun(late);
	assert_ran_once(timely);
	ck_assert_uint_eq(metrics().timed_out_tasks, 1);
}

TEST(a_wait_ends_at_the_deadline_though_every_worker_is_busy, .rounds = 2)
{
	struct probe *late = new_probe();
	struct vix_token token = {0};
	struct vix_task_options *options = OPTIONS(.token = &token);

	make_pool(1);

	struct probe *gate = hold_worker();

	if (_i)
		vix_token_set_deadline(&token, vix_now() + 5 * VIX_MILLISECOND);
	else
		options->deadline = vix_now() + 5 * VIX_MILLISECOND;
	assert_error(outcome_of(vix_pool_submit(pool, run_probe, late, options)), TIMED_OUT);
	assert_released_unrun(late);
	let_go(gate);
}

TEST(a_task_with_a_cancelled_token_is_not_queued)
{
	struct probe *probe = new_probe();
	struct vix_token token = {0};

	make_pool(1);
	vix_token_cancel(&token);
	assert_ended(vix_pool_submit(pool, run_probe, probe, OPTIONS(.token = &token)),
		     VIX_STATUS_CANCELLED, VIX_ERROR_CANCELLED);
	assert_released_unrun(probe);
	ck_assert_uint_eq(metrics().cancelled_tasks, 1);
}

TEST(a_full_queue_says_so_until_a_cancelled_task_frees_its_place)
{
	struct probe *cancelled = new_probe(), *refused = new_probe();

	make_pool_with((struct vix_pool_config){.threads = 1, .capacity = 2});

	struct probe *gate = hold_worker();
	struct vix_handle *handle = vix_pool_handle(pool, run_probe, cancelled, OPTIONS());

	post(new_probe());
	assert_error(vix_pool_post(pool, run_probe, new_probe(), NULL), QUEUE_FULL);
	assert_ended(submit(refused), VIX_STATUS_REJECTED, VIX_ERROR_QUEUE_FULL);
	assert_released_unrun(refused);
	vix_handle_cancel(handle);
	assert_error(vix_future_error(vix_handle_future(handle)), CANCELLED);
	assert_released_unrun(cancelled);
	post(new_probe());
	vix_handle_destroy(handle);
	let_go(gate);
}

TEST(one_token_cancels_its_queued_tasks_at_once_and_reaches_its_running_one)
{
	struct probe *running = new_gate(), *posted = new_probe(), *handled = new_probe();
	struct vix_token token = {0};

	make_pool(1);

	struct vix_future *future = vix_pool_submit(pool, run_until_cancelled, running,
						    OPTIONS(.token = &token, .timeout = HOUR));
	struct vix_handle *handle =
		vix_pool_handle(pool, run_probe, handled, OPTIONS(.token = &token));

	assert_ok(vix_pool_post(pool, run_probe, posted, OPTIONS(.token = &token)));
	await_start(running);
	vix_token_cancel(&token);
	assert_released_unrun(posted);
	assert_released_unrun(handled);
	ck_assert_int_eq(vix_future_status(future), VIX_STATUS_RUNNING);
	let_go(running);
	assert_error(outcome_of(future), CANCELLED);
	vix_handle_destroy(handle);
}

TEST(a_handle_cancels_its_running_task_and_no_other)
{
	struct probe *probe = new_probe();
	struct vix_token shared = {0};

	make_pool(1);

	struct vix_handle *handle =
		vix_pool_handle(pool, run_until_cancelled, probe, OPTIONS(.token = &shared));

	await_start(probe);
	vix_handle_cancel(handle);
	assert_error(vix_future_wait(vix_handle_future(handle), VIX_FOREVER), CANCELLED);
	assert_ok(vix_token_check(&shared));
	vix_handle_destroy(handle);
}

TEST(a_task_that_finishes_despite_a_cancellation_has_completed)
{
	struct probe *gate = new_gate();

	make_pool(1);

	struct vix_handle *handle = vix_pool_handle(pool, run_probe, gate, NULL);

	await_start(gate);
	vix_handle_cancel(handle);
	let_go(gate);
	assert_ok(vix_future_wait(vix_handle_future(handle), VIX_FOREVER));
	vix_handle_destroy(handle);
}

static enum vix_error take_time(void *argument UNUSED, struct vix_token *token)
{
	return vix_token_sleep(token, 2 * VIX_MILLISECOND);
}

TEST(run_times_cover_the_tasks_and_not_the_idle_time_and_outlast_shutdown)
{
	make_pool(1);
	assert_ok(run_on_pool(run_probe, new_probe()));
	assert_ok(vix_pool_wait_idle(pool, VIX_FOREVER));
	vix_token_sleep(NULL, 10 * VIX_MILLISECOND);

	int64_t before = metrics().total_run_time, start = vix_now();

	assert_ok(vix_pool_post(pool, take_time, NULL, NULL));
	assert_ok(run_on_pool(take_time, NULL));
	shut_down();
	ck_assert_int_le(metrics().total_run_time - before, vix_now() - start);
	ck_assert_int_ge(metrics().longest_run_time, 2 * VIX_MILLISECOND);
	ck_assert_int_ge(metrics().total_run_time,
			 metrics().longest_run_time + 2 * VIX_MILLISECOND);
}

static atomic_int tasks_ended;

static void count_end(struct pool_task *task UNUSED)
{
	tasks_ended++;
}

TEST(a_task_in_the_callers_memory_is_run_withdrawn_or_refused_and_ends_once)
{
	struct pool_task tasks[3];

	make_pool_with((struct vix_pool_config){.threads = 1, .capacity = 2});

	struct probe *gate = hold_worker();

	for (int i = 0; i < 3; i++)
		pool_task_init(&tasks[i], run_probe, new_probe(), OPTIONS(), count_end);
	ck_assert(!pool_withdraw(&tasks[0], VIX_ERROR_CANCELLED));
	for (int i = 0; i < 3; i++)
		pool_submit(pool, &tasks[i]);
	assert_error(tasks[2].error, QUEUE_FULL);
	ck_assert(pool_withdraw(&tasks[0], VIX_ERROR_CANCELLED));
	ck_assert_int_eq(tasks_ended, 2);
	let_go(gate);
	shut_down();
	ck_assert(!pool_withdraw(&tasks[1], VIX_ERROR_CANCELLED));
	ck_assert_int_eq(tasks_ended, 3);
	assert_released_unrun(tasks[0].entry.argument);
	assert_ran_once(tasks[1].entry.argument);
	assert_released_unrun(tasks[2].entry.argument);
}
