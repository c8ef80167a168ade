/* The store thread, on a real loop. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "tests/unit/store/tasks.h"

static struct vix_context *context;
static struct store *store;

static void start(void)
{
	open_with_faults();
	ck_assert_int_eq(vix_context_create(&(struct vix_context_options){1}, &context), VIX_OK);
	MUST(store = store_new(context, database, &problem));
}

static void end(void)
{
	store_free(store);
	vix_context_destroy(context);
}

static void stop_loop(struct test_task *task UNUSED)
{
	vix_context_stop(context);
}

static struct test_task *give(enum store_mode mode, uint64_t id)
{
	struct test_task *task = task_of(mode, id);

	store_submit(store, &task->task);
	return task;
}

static void run_until_done(struct test_task *task)
{
	task->then = stop_loop;
	ck_assert_int_eq(vix_context_run(context), VIX_OK);
}

static void on_turn(struct vix_deferred *deferred UNUSED)
{
	vix_context_stop(context);
}

static void run_one_turn(void)
{
	struct vix_deferred deferred = {0};

	vix_defer(context, &deferred, on_turn);
	ck_assert_int_eq(vix_context_run(context), VIX_OK);
}

TEST(nothing_is_done_before_its_sync_and_what_gathers_meanwhile_shares_the_next)
{
	start();
	faults->sync.seen = 0;
	faults_stall(faults);
	give(STORE_WRITE, 1);
	run_one_turn();
	faults_await_stall(faults);
	give(STORE_KEEP_TRYING_LAZILY, 2);
	run_one_turn();

	struct test_task *last = give(STORE_WRITE, 3);

	run_one_turn();
	ck_assert_str_eq(outcomes, "");
	faults_release(faults);
	run_until_done(last);
	ck_assert_str_eq(outcomes, "1 2 3");
	ck_assert_int_eq(faults->sync.seen, 2);
	end();
}

TEST(a_lazy_write_is_committed_though_nothing_follows, .rounds = 2)
{
	start();
	for (uint64_t id = 1; id <= 3; id++) {
		struct test_task *task = give(STORE_KEEP_TRYING_LAZILY, id);

		if (_i)
			store_hurry(store);
		run_until_done(task);
	}
	end();
	ck_assert_str_eq(unfinished_ids(), "1 2 3");
}

static void on_trouble(void *changes)
{
	++*(int *)changes;
	vix_context_stop(context);
}

TEST(trouble_is_announced_and_clears_by_itself)
{
	int changes = 0;

	start();
	store_on_trouble(store, on_trouble, &changes);
	ck_assert_ptr_null(store_trouble(store));
	fault_always(&faults->write, ENOSPC);
	give(STORE_WRITE, 1);
	vix_context_run(context);
	ck_assert_str_eq(outcomes, "1!");
	ASSERT_CONTAINS(store_trouble(store), "jobs.db: No space left on device");
	fault_clear(&faults->write);
	vix_context_run(context);
	ck_assert_ptr_null(store_trouble(store));
	ck_assert_int_eq(changes, 2);
	end();
}

TEST(abandoning_ends_the_writes_that_are_retried)
{
	start();
	fault_always(&faults->write, EIO);

	struct test_task *kept = give(STORE_KEEP_TRYING, 1);

	run_until_done(give(STORE_WRITE, 2));
	store_abandon(store);
	run_until_done(kept);
	ck_assert_str_eq(outcomes, "2! 1!");
	end();
}

static void give_next(struct test_task *task)
{
	if (task->id == 2000)
		vix_context_stop(context);
	else
		give(task->id % 100 ? STORE_WRITE : STORE_KEEP_TRYING_LAZILY, task->id + 1)->then =
			give_next;
}

TEST(no_wake_up_is_lost_in_a_long_exchange)
{
	start();
	give(STORE_WRITE, 1)->then = give_next;
	vix_context_run(context);
	end();
	ck_assert_int_eq(ask("SELECT count(*) FROM jobs"), 2000);
}

TEST(freeing_runs_what_is_left_and_what_that_gives)
{
	start();
	give(STORE_WRITE, 1997);
	run_one_turn();
	give(STORE_KEEP_TRYING_LAZILY, 1998)->then = give_next;
	store_free(store);
	ck_assert_str_eq(outcomes, "1997 1998 1999 2000");
	vix_context_destroy(context);
}

static void free_store(struct test_task *task)
{
	store_free(store);
	stop_loop(task);
}

TEST(the_store_may_be_freed_when_a_task_is_done)
{
	start();
	give(STORE_WRITE, 1)->then = free_store;
	give(STORE_WRITE, 2);
	give(STORE_READ, 3);
	vix_context_run(context);
	ck_assert_str_eq(outcomes, "1 2 3");
	vix_context_destroy(context);
}

static bool check_mask(struct store_task *task UNUSED, struct database *unused UNUSED,
		       struct problem *cause)
{
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	return (sigismember(&mask, SIGTERM) && sigismember(&mask, SIGUSR1)) ||
	       problem_set(cause, "a signal is not blocked");
}

TEST(tasks_run_on_a_thread_that_takes_no_signals)
{
	start();

	struct test_task *task = give(STORE_READ, 1);

	task->task.run = check_mask;
	run_until_done(task);
	ck_assert_str_eq(outcomes, "1");
	ck_assert(!check_mask(NULL, NULL, &problem));
	end();
}
