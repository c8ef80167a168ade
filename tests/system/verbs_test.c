/* The main verbs, and what their exit codes say. */
#include <stdlib.h>

#include "tests/system/harness.h"

TEST(the_main_job_needs_no_configuration)
{
	unsetenv("VIX_SOCKET");
	run("cp " SOURCE_DIRECTORY "/configure.ac sample");
	run("vixd --background");
	run("vixctl submit -- gzip -c <sample | gunzip | cmp - sample");
	expect_status(3, "id=$(vixctl handle --shell 'echo hi; exit 3'); vixctl wait $id");
	expect_contains(run("vixctl metrics"), "submitted_tasks");
	run("test -S ~/.local/state/vixd/socket");
	run("vixctl shutdown");
	expect_status(125, "vixctl metrics");
}

TEST(post_replies_before_its_command_has_ended)
{
	daemon_start("");
	int id = run_number("vixctl post --shell 'hold a; touch made'");

	await_arrival("a", 1);
	expect_state(id, "running");
	gate_open("a");
	run("vixctl wait %d && test -e made", id);
	expect_state(id, "completed");
}

TEST(submit_has_the_streams_and_status_of_its_command)
{
	daemon_start("");
	struct outcome outcome =
		shell("echo in | vixctl submit --shell 'cat; echo err >&2; exit 5'");

	ck_assert_int_eq(outcome.status, 5);
	ck_assert_str_eq(outcome.output, "in\n");
	ck_assert_str_eq(outcome.errors, "err\n");
	expect_status(128 + SIGUSR1, "vixctl submit --shell 'kill -USR1 $$'");
}

TEST(handle_keeps_stdout_and_stderr_apart)
{
	daemon_start("");
	int id = run_number("echo in | vixctl handle --stdin --shell 'cat; echo err >&2'");

	run("vixctl wait %d", id);
	struct outcome outcome = shell("vixctl logs %d", id);

	ck_assert_str_eq(outcome.output, "in\n");
	ck_assert_str_eq(outcome.errors, "err\n");
}

TEST(a_call_returns_its_bytes_at_once_or_through_result)
{
	daemon_start("");
	expect_output(" 61 ff 0a", "vixctl submit --call echo $'a\\xff\\n' | od -An -tx1");
	expect_output("kept", "vixctl result $(vixctl handle --call echo kept)");
	run("vixctl submit --call sleep 0.01");
	expect_status(1, "vixctl submit --call sleep soon");
}

TEST(wait_gives_the_code_of_the_job_or_says_that_there_is_none)
{
	daemon_start("");
	expect_status(7, "vixctl wait $(vixctl handle --shell 'exit 7')");
	expect_refusal(125, "987654321", "vixctl wait 987654321");
}

TEST(a_wait_that_runs_out_leaves_the_job_running)
{
	daemon_start("");
	int id = run_number("vixctl handle -- hold a");
	const char *line = text("vixctl wait --timeout 0.05 %d", id);
	struct outcome outcome;

	await_arrival("a", 1);
	/* If the daemon takes a second to answer, vixctl gives up in words of its own. */
	AWAIT(!strstr((outcome = shell("%s", line)).errors, "timed out while vixd was"));
	ck_assert_int_eq(outcome.status, 120);
	ck_assert_int_eq(count_lines(outcome.errors), 1);
	expect_contains(outcome.errors, "the wait ran out of time; the work goes on");
	expect_state(id, "running");
}

TEST(wait_any_ends_with_the_first_job_and_wait_idle_with_the_last)
{
	daemon_start("--slots 2");
	int slow = run_number("vixctl handle -- hold a");
	int quick = run_number("vixctl handle --shell 'exit 4'");

	expect_status(4, "vixctl wait --any %d %d", slow, quick);
	expect_status(120, "vixctl wait --idle --timeout 0.05");
	gate_open("a");
	run("vixctl wait --idle");
	expect_state(slow, "completed");
}

TEST(following_a_queued_job_waits_streams_and_exits_with_its_code)
{
	daemon_start("--slots 1");
	run("vixctl post -- hold a");
	int id = run_number("vixctl handle --shell 'echo one; hold b; echo two; exit 6'");
	struct process *follower = process_start("vixctl logs --follow %d", id);

	expect_state(id, "queued");
	gate_open("a");
	AWAIT(strcmp(process_output(follower), "one\n") == 0);
	gate_open("b");
	struct outcome outcome = process_finish(follower);

	ck_assert_str_eq(outcome.output, "one\ntwo\n");
	ck_assert_int_eq(outcome.status, 6);
}

TEST(clear_cancels_what_is_queued_and_tells_its_waiters)
{
	daemon_start("--slots 1");
	int running = run_number("vixctl post -- hold a");
	int waiting = run_number("vixctl post --delay 1h -- true");
	int queued = run_number("vixctl handle -- hold b");
	struct process *waiter = process_start("vixctl wait %d", queued);
	struct process *submitter = process_start("vixctl submit -- hold b");

	AWAIT(daemon_metrics()->pending_tasks == 2);
	expect_output("2", "vixctl clear");
	ck_assert_int_eq(process_finish(waiter).status, 123);
	ck_assert_int_eq(process_finish(submitter).status, 123);
	expect_state(waiting, "waiting");
	expect_output("1", "vixctl clear --waiting");
	expect_state(waiting, "cancelled");
	expect_state(running, "running");
	ck_assert_int_eq(gate_arrivals("b"), 0);
}

TEST(metrics_count_each_submission_once)
{
	daemon_start("--slots 1 --threads 3");
	run("vixctl submit --call echo");
	expect_status(1, "vixctl submit -- false");
	expect_status(124, "vixctl submit --timeout 0.01 -- hold a");
	int cancelled = run_number("vixctl post --delay 1h -- true");

	run("vixctl post --after %d -- true && vixctl cancel %d", cancelled, cancelled);
	run("vixctl post -- hold b && vixctl post -- true && vixctl post --delay 1h -- true");
	await_arrival("b", 1);
	run("vixctl stop --drain detach");
	expect_status(125, "vixctl post -- true");
	expect_output("[3,9,1,1,1,1,1,1,1,1,1,0]",
		      "vixctl metrics --json | jq -c '[.worker_count, .submitted_tasks, "
		      ".rejected_tasks, .waiting_tasks, .pending_tasks, .active_tasks, "
		      ".completed_tasks, .failed_tasks, .timed_out_tasks, .cancelled_tasks, "
		      ".skipped_tasks, .interrupted_tasks]'");
}

TEST(a_selection_with_two_labels_is_refused_and_changes_nothing)
{
	daemon_start("");
	run("vixctl post --hold -l a true; vixctl post --hold -l b true");
	expect_refusal(125, "takes one --label", "vixctl cancel -l a -l b");
	expect_output("1-2", "vixctl list --ids -s waiting -s queued");
}

TEST(a_kill_for_memory_is_reported_with_its_figures)
{
	daemon_start("");
	expect_refusal(128 + SIGKILL, "past its limit of 20M",
		       "vixctl submit --memory 20M --shell 'x=$(yes | head -c 60M); sleep 99'");
}

TEST(the_plain_environment_finds_vixctl_beside_the_daemon)
{
	daemon_start_configured("[daemon]\non-failure = vixctl show $VIX_ENDED_ID >shown\n");
	run("vixctl post false; vixctl wait --idle");
	expect_contains(file_read("shown"), "failed");
}
