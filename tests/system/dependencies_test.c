/* Jobs that wait for others, and jobs that run again. */
#include "tests/system/harness.h"

#define UNTIL_MENDED "--shell 'test -e mended'"

TEST(a_job_starts_only_when_all_it_depends_on_have_completed)
{
	daemon_start("--slots 3");
	int one = run_number("vixctl post -- hold a");
	int other = run_number("vixctl post -- hold b");
	int both = run_number("vixctl post --after %d,%d -- true", one, other);

	gate_open("a");
	run("vixctl wait %d", one);
	expect_state(both, "waiting");
	gate_open("b");
	run("vixctl wait %d", both);
}

TEST(retrying_a_failure_brings_back_what_it_skipped_with_dependencies_intact)
{
	daemon_start("--slots 3");
	int failing = run_number("vixctl post --shell 'hold a; test -e mended'");
	int slow = run_number("vixctl post -- hold b");
	int both = run_number("vixctl post --after %d --after %d -- true", failing, slow);
	int last = run_number("vixctl post --after %d -- true", both);

	gate_open("a");
	expect_refusal(121, "skipped", "vixctl wait %d", last);
	expect_state(both, "skipped");
	run("touch mended && vixctl retry %d && vixctl wait %d", failing, failing);
	expect_state(both, "waiting");
	expect_state(last, "waiting");
	gate_open("b");
	run("vixctl wait %d %d", both, last);
}

TEST(a_pipeline_is_repaired_after_a_restart_too)
{
	daemon_start("");
	int failing = run_number("vixctl post " UNTIL_MENDED);
	int next = run_number("vixctl post --after %d -- true", failing);

	expect_status(121, "vixctl wait %d", next);
	daemon_stop();
	daemon_start_again();
	run("touch mended && vixctl retry %d && vixctl wait %d", failing, next);
}

TEST(a_job_with_two_failed_dependencies_runs_only_when_both_are_mended)
{
	daemon_start("");
	int one = run_number("vixctl post " UNTIL_MENDED);
	int other = run_number("vixctl post " UNTIL_MENDED);
	int both = run_number("vixctl post --after %d,%d -- touch ran", one, other);

	run("vixctl wait --idle && touch mended && vixctl retry %d && vixctl wait --idle", one);
	expect_state(both, "skipped");
	ck_assert(!file_exists("ran"));
	run("vixctl retry %d && vixctl wait %d", other, both);
}

TEST(a_dependency_that_has_already_finished_counts)
{
	daemon_start("");
	int good = run_number("vixctl post -- true");
	int bad = run_number("vixctl post -- false");

	run("vixctl wait --idle && vixctl submit --after %d -- true", good);
	expect_status(121, "vixctl submit --after %d -- true", bad);
}

TEST(cancelling_a_job_skips_what_depends_on_it)
{
	daemon_start("");
	int first = run_number("vixctl post --delay 1h -- true");
	int second = run_number("vixctl post --after %d -- true", first);

	expect_status(121, "vixctl cancel %d && vixctl wait %d", first, second);
}

TEST(a_flaky_job_is_retried_and_each_attempt_is_kept)
{
	daemon_start("");
	int id = run_number("vixctl handle --retries 5 --backoff 0.01 "
			    "--shell 'echo try $VIX_ATTEMPT; exit $((3 - VIX_ATTEMPT))'");

	run("vixctl wait $(vixctl handle --after %d -- true)", id);
	const Vix__Status *status = job_status(id);

	ck_assert_uint_eq(status->n_attempts, 3);
	for (int i = 0; i < 3; i++) {
		ck_assert_uint_eq(status->attempts[i]->exit_code, 2 - i);
		expect_output(text("try %d", i + 1), "vixctl logs --attempt %d %d", i + 1, id);
	}
}

TEST(retries_back_off_and_run_out)
{
	daemon_start("");
	int id = run_number("vixctl handle --retries 3 --backoff 0.04 --shell 'exit 9'");

	expect_status(9, "vixctl wait %d", id);
	const Vix__Status *status = job_status(id);

	ck_assert_uint_eq(status->n_attempts, 4);
	/* Jitter may take off half. */
	for (int i = 0; i < 3; i++)
		ck_assert_int_ge(status->attempts[i + 1]->started_at -
					 status->attempts[i]->finished_at,
				 (20 * MILLISECOND) << i);
}

TEST(a_job_that_waits_for_its_retry_holds_no_slot_and_can_be_cancelled)
{
	daemon_start("--slots 1");
	int id = run_number("vixctl handle --retries 1 --backoff 1h -- false");

	await_state(id, "waiting");
	run("vixctl submit -- true");
	expect_status(123, "vixctl cancel %d && vixctl wait %d", id, id);
}

/* An attempt keeps the lock for as long as any of its processes lives. */
static void time_out_three_attempts(void)
{
	int id = run_number("vixctl handle --timeout 0.2 --retries 2 --backoff 0.001 --shell "
			    "'trap \"\" TERM; exec 8>lock; flock -n 8 || touch overlapped; "
			    "setsid hold a >/dev/null 2>&1 & hold a'");

	expect_status(124, "vixctl wait %d", id);
	ck_assert_uint_eq(job_status(id)->attempt_count, 3);
}

TEST(attempts_that_ignore_term_never_overlap)
{
	daemon_start("--kill-grace 0.1");
	/* On a busy machine, all three may time out before they get as far as the lock. */
	AWAIT((time_out_three_attempts(), file_exists("lock")));
	ck_assert(!file_exists("overlapped"));
	run("flock -n lock true");
}

TEST(retry_keeps_the_id_and_the_earlier_logs)
{
	daemon_start("");
	int id = run_number("vixctl handle --shell 'echo try $VIX_ATTEMPT; test -e mended'");

	expect_status(1, "vixctl wait %d", id);
	run("touch mended && vixctl retry %d && vixctl wait %d", id, id);
	expect_output("try 1\ntry 2", "vixctl logs --attempt 1 %d && vixctl logs %d", id, id);
}

TEST(retry_failed_takes_the_failures_alone)
{
	daemon_start("");
	int good = run_number("vixctl post -- true");
	int one = run_number("vixctl post " UNTIL_MENDED);
	int other = run_number("vixctl post " UNTIL_MENDED);

	run("vixctl wait --idle && touch mended && vixctl retry --failed");
	run("vixctl wait %d %d", one, other);
	ck_assert_uint_eq(job_status(good)->attempt_count, 1);
}

TEST(a_running_job_cannot_be_retried_or_forgotten)
{
	daemon_start("");
	int id = run_number("vixctl post -- hold a");

	await_arrival("a", 1);
	expect_refusal(125, text("%d", id), "vixctl retry %d", id);
	expect_refusal(125, text("%d", id), "vixctl forget %d", id);
	expect_state(id, "running");
}

TEST(a_key_names_one_job_until_that_has_finished)
{
	daemon_start("");
	int id = run_number("vixctl post --key backup -- hold a");

	ck_assert_int_eq(run_number("vixctl post --key backup -- hold a"), id);
	ck_assert_int_ne(run_number("vixctl post --key other -- true"), id);
	gate_open("a");
	run("vixctl wait --idle");
	ck_assert_int_eq(gate_arrivals("a"), 1);
	ck_assert_int_gt(run_number("vixctl post --key backup -- true"), id);
}

TEST(a_job_that_is_retried_with_what_it_needs_waits_for_that_again)
{
	daemon_start("--slots 2");
	gate_open("a");
	int build = run_number("vixctl post -- hold a");
	int test = run_number("vixctl post --after %d " UNTIL_MENDED, build);

	expect_status(1, "vixctl wait %d", test);
	gate_close("a");
	run("touch mended && vixctl retry %d %d", test, build);
	await_arrival("a", 2);
	expect_contains(run("vixctl show %d", test), text("it needs job %d", build));
	gate_open("a");
	run("vixctl wait %d", test);
}

TEST(a_dependency_that_was_met_is_undone_by_a_retry_that_fails, .rounds = 2)
{
	daemon_start("--slots 2");
	int one = run_number("touch mended; vixctl post " UNTIL_MENDED);
	int other = run_number("vixctl post -- hold b");
	int both = run_number("vixctl post --after %d,%d -- touch ran", one, other);

	run("vixctl wait %d", one);
	if (_i == 1) {
		daemon_kill();
		daemon_start_again();
	}
	expect_status(1, "rm mended; vixctl retry %d; vixctl wait %d", one, one);
	gate_open("b");
	expect_refusal(121, text("needs job %d", one), "vixctl wait %d", both);
	ck_assert(!file_exists("ran"));
	run("touch mended; vixctl retry %d; vixctl wait %d", one, both);
}

TEST(a_queued_job_waits_again_while_what_it_needs_is_retried)
{
	daemon_start("");
	gate_open("a");
	int build = run_number("vixctl post -- hold a");

	run("vixctl wait %d; vixctl queue later --slots 1; vixctl pause later", build);
	int test = run_number("vixctl post -q later --after %d -- true", build);

	gate_close("a");
	run("vixctl retry %d; vixctl resume later", build);
	expect_state(test, "waiting");
	gate_open("a");
	run("vixctl wait %d", test);
}

/* More than any one step of a request takes. */
static int skip_a_wide_graph(int width)
{
	run("vixctl post " UNTIL_MENDED " --delay 1h");
	run("seq %d | vixctl map --no-wait --after 1 --call echo", width);
	int join = run_number("vixctl post --after 2-%d -- touch joined", width + 1);

	expect_status(121, "vixctl cancel 1; vixctl wait %d", join);
	return join;
}

TEST(a_retry_brings_back_a_wide_graph_and_its_join_runs_once)
{
	daemon_start("");
	int join = skip_a_wide_graph(5000);

	run("touch mended; vixctl retry 1; vixctl wait %d", join);
	ck_assert_uint_eq(daemon_metrics()->skipped_tasks, 5001);
	ck_assert_uint_eq(daemon_metrics()->completed_tasks, 5002);
	expect_output("5002", "vixctl forget --finished");
}

TEST(the_next_daemon_finishes_a_retry_that_a_crash_cut_short)
{
	daemon_start("");
	int join = skip_a_wide_graph(20000);

	run("touch mended; vixctl pause");
	struct process *retry = process_start("vixctl retry 1");

	AWAIT(job_status(1)->state == VIX__STATE__STATE_QUEUED);
	daemon_kill();
	process_finish(retry);
	daemon_start_again();
	run("vixctl resume; vixctl wait --idle; vixctl wait %d", join);
}
