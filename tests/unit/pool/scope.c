#include <string.h>

#include "tests/unit/pool/support.h"

static struct vix_scope *scope;

static void make_scope(unsigned threads)
{
	make_pool(threads);
	assert_ok(vix_scope_create(pool, &scope));
}

static struct probe *spawn(struct probe *probe)
{
	assert_ok(vix_scope_spawn(scope, run_probe, probe, OPTIONS()));
	return probe;
}

TEST(a_scope_waits_for_its_own_tasks_only_and_may_be_used_again)
{
	make_scope(2);

	struct probe *outsider = hold_worker(), *member = spawn(new_gate());

	assert_error(vix_scope_wait(scope, VIX_MILLISECOND), NOT_READY);
	let_go(member);
	assert_ok(vix_scope_wait(scope, VIX_FOREVER));
	assert_ran_once(member);
	member = spawn(new_probe());
	vix_scope_destroy(scope);
	assert_ran_once(member);
	let_go(outsider);
}

TEST(a_scope_gives_the_first_error_after_all_tasks_have_ended)
{
	struct probe *first = new_probe(), *second = new_probe();

	make_scope(1);
	first->result = VIX_ERROR_NOT_FOUND;
	second->result = VIX_ERROR_FAILED;
	spawn(first);
	spawn(second);
	assert_error(vix_scope_wait(scope, VIX_FOREVER), NOT_FOUND);
	assert_ran_once(second);
	vix_scope_destroy(scope);
}

TEST(spawn_reports_a_closed_scope_and_a_stopped_pool, .rounds = 2)
{
	struct probe *probe = new_probe();

	make_scope(1);
	if (_i)
		vix_scope_close(scope);
	else
		shut_down();
	assert_error(vix_scope_spawn(scope, run_probe, probe, OPTIONS()), REJECTED);
	assert_released_unrun(probe);
	ck_assert_uint_eq(metrics().rejected_tasks, 1);
	assert_ok(vix_scope_wait(scope, 0));
	vix_scope_destroy(scope);
}

TEST(cancelling_a_scope_reaches_its_running_queued_and_later_tasks)
{
	struct probe *running = new_gate(), *with_token = new_probe();
	struct vix_token token = {0};

	make_scope(1);
	assert_ok(vix_scope_spawn(scope, run_until_cancelled, running, NULL));
	assert_ok(vix_scope_spawn(scope, run_probe, with_token, OPTIONS(.token = &token)));
	await_start(running);

	struct probe *queued = spawn(new_probe());

	vix_scope_cancel(scope);
	assert_released_unrun(queued);
	assert_released_unrun(with_token);
	assert_ok(vix_token_check(&token));
	assert_error(vix_scope_spawn(scope, run_probe, new_probe(), NULL), CANCELLED);
	let_go(running);
	assert_error(vix_scope_wait(scope, VIX_FOREVER), CANCELLED);
	vix_scope_destroy(scope);
}

TEST(the_token_of_one_task_leaves_the_rest_of_its_scope_alone)
{
	struct probe *cancelled = new_probe();
	struct vix_token token = {0};

	make_scope(1);

	struct probe *gate = hold_worker(), *other = spawn(new_probe());

	assert_ok(vix_scope_spawn(scope, run_probe, cancelled, OPTIONS(.token = &token)));
	vix_token_cancel(&token);
	let_go(gate);
	vix_scope_destroy(scope);
	assert_released_unrun(cancelled);
	assert_ran_once(other);
}

TEST(a_scope_on_a_stopped_pool_says_stopped_and_can_be_destroyed)
{
	make_scope(1);

	struct probe *gate = hold_worker(), *kept = spawn(new_probe());

	stop_without_draining(gate);
	assert_error(vix_scope_wait(scope, VIX_FOREVER), STOPPED);
	vix_scope_destroy(scope);
	assert_released_unrun(kept);
	ck_assert(vix_pool_idle(pool));
}

TEST(a_scope_may_outlive_its_pool)
{
	make_scope(1);

	struct probe *probe = spawn(new_probe());

	destroy_pool();
	assert_ran_once(probe);
	assert_error(vix_scope_spawn(scope, run_probe, new_probe(), NULL), REJECTED);
	vix_scope_destroy(scope);
}

struct fibonacci {
	int index;
	int value;
};

static enum vix_error fibonacci(void *argument, struct vix_token *token UNUSED)
{
	struct fibonacci *term = argument;
	struct fibonacci parts[] = {{term->index - 1}, {term->index - 2}};
	struct vix_scope *nested;

	term->value = term->index;
	if (term->index < 2)
		return VIX_OK;
	assert_ok(vix_scope_create(pool, &nested));
	for (int i = 0; i < 2; i++)
		assert_ok(vix_scope_spawn(nested, fibonacci, &parts[i], NULL));
	vix_scope_destroy(nested);
	term->value = parts[0].value + parts[1].value;
	return VIX_OK;
}

TEST(nested_scopes_cannot_starve_the_pool, .rounds = 3)
{
	struct fibonacci term = {.index = 12};

	make_pool(_i + 1);
	assert_ok(run_on_pool(fibonacci, &term));
	ck_assert_int_eq(term.value, 144);
}

static enum vix_error wait_for_scope(void *probe, struct vix_token *token)
{
	run_probe(probe, token);
	return vix_scope_wait(scope, VIX_FOREVER);
}

TEST(a_waiting_worker_runs_what_is_spawned_later_and_nothing_else)
{
	struct probe *waiter = new_probe(), *bystander = new_probe();

	make_scope(2);

	struct probe *gate = spawn(new_gate());

	await_start(gate);

	struct vix_future *future = vix_pool_submit(pool, wait_for_scope, waiter, NULL);

	await_start(waiter);
	await_sleep(waiter->thread);
	post(bystander);

	struct probe *late = spawn(new_probe());

	await_start(late);
	ck_assert_int_eq(late->thread, waiter->thread);
	ck_assert_int_eq(bystander->runs, 0);
	let_go(gate);
	assert_ok(outcome_of(future));
	vix_scope_destroy(scope);
}

TEST(a_task_cannot_wait_for_its_own_scope)
{
	make_scope(2);
	assert_ok(vix_scope_spawn(scope, wait_for_scope, new_probe(), NULL));
	assert_error(vix_scope_wait(scope, VIX_FOREVER), WOULD_DEADLOCK);
	vix_scope_destroy(scope);
}

/* As freeing it might: whoever touches the token afterwards finds it locked for good. */
static void spoil_token(void *token)
{
	memset(token, 1, sizeof(struct vix_token));
}

static enum vix_error do_nothing(void *argument UNUSED, struct vix_token *token UNUSED)
{
	return VIX_OK;
}

TEST(the_token_of_a_spawned_task_may_live_in_its_argument, .rounds = 2, .seconds = 10)
{
	struct vix_token token = {0};
	const struct vix_task_options options = {.token = &token, .release = spoil_token};

	make_scope(1);

	struct probe *gate = hold_worker();

	assert_ok(vix_scope_spawn(scope, do_nothing, &token, &options));
	if (_i)
		vix_token_cancel(&token);
	let_go(gate);
	ck_assert_int_eq(vix_scope_wait(scope, VIX_FOREVER), _i ? VIX_ERROR_CANCELLED : VIX_OK);
	vix_scope_destroy(scope);
}
