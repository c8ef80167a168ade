/* What one daemon leaves to the next after an orderly exit. */
#include "tests/system/harness.h"

static void restart(void)
{
	daemon_stop();
	daemon_start_again();
}

TEST(queued_jobs_run_in_order_after_a_restart)
{
	daemon_start("--slots 1");
	run("vixctl post -- hold a");
	run("for n in 1 2 3; do N=$n vixctl post --shell 'echo $N >>order'; done");
	await_arrival("a", 1);
	run("vixctl shutdown --drain interrupt");
	ck_assert_int_eq(daemon_wait(), 0);
	ck_assert(!file_exists("order"));
	daemon_start_again();
	AWAIT(strcmp(file_read("order"), "1\n2\n3\n") == 0);
}

TEST(outcomes_logs_and_results_survive_a_restart)
{
	daemon_start("");
	int command = run_number("vixctl handle --shell 'echo out; exit 7'");
	int call = run_number("vixctl handle --call echo bytes");

	restart();
	expect_status(7, "vixctl wait %d", command);
	expect_output("out", "vixctl logs %d", command);
	expect_output("bytes", "vixctl result %d", call);
}

TEST(an_id_is_not_reused_when_every_job_was_forgotten)
{
	daemon_start("");
	int old = run_number("vixctl handle -- true");

	run("vixctl wait %d && vixctl forget --finished", old);
	restart();
	expect_output("", "vixctl list --all --json");
	ck_assert_int_gt(run_number("vixctl handle -- true"), old);
	expect_refusal(125, "no longer", "vixctl show %d", old);
}

TEST(a_cancel_and_a_clear_hold_after_a_restart)
{
	daemon_start("");
	run("vixctl pause");
	int cancelled = run_number("vixctl post -- true");
	int cleared = run_number("vixctl post -- true");

	run("vixctl cancel %d && vixctl clear", cancelled);
	restart();
	expect_state(cancelled, "cancelled");
	expect_state(cleared, "cancelled");
}

TEST(queues_and_their_pauses_survive_a_restart)
{
	daemon_start("");
	run("vixctl queue wide --slots 3 && vixctl pause wide");
	run("for n in 1 2 3 4; do vixctl post --queue wide -- hold a; done");
	restart();
	ck_assert_uint_eq(daemon_metrics()->pending_tasks, 4);
	run("vixctl resume wide");
	await_arrival("a", 3);
	ck_assert_uint_eq(daemon_metrics()->pending_tasks, 1);
}

TEST(dependencies_keys_and_due_times_survive_a_restart)
{
	daemon_start("--drain detach");
	int first = run_number("vixctl post --key once -- hold a");
	int second = run_number("vixctl post --after %d -- true", first);
	int later = run_number("vixctl post --delay 1h -- true");
	int64_t due_at = job_status(later)->due_at;

	restart();
	ck_assert_int_eq(run_number("vixctl post --key once -- true"), first);
	ck_assert_int_eq(job_status(later)->due_at, due_at);
	expect_state(second, "waiting");
	gate_open("a");
	run("vixctl wait %d", second);
}

TEST(an_interrupted_job_with_retries_runs_again_and_uses_none_up)
{
	daemon_start("--drain interrupt");
	int id = run_number("vixctl handle --retries 1 --backoff 0.01 --shell 'hold a; exit 3'");

	await_arrival("a", 1);
	restart();
	gate_open("a");
	expect_status(3, "vixctl wait %d", id);
	ck_assert_int_eq(gate_arrivals("a"), 3);
}

/* As a keeper does that the daemon was starting when it was killed. */
TEST(a_start_outwaits_a_lock_that_outlives_its_daemon)
{
	daemon_start("");
	daemon_kill();

	struct process *holder = process_start("flock state/lock sh -c 'touch locked; sleep 1'");

	AWAIT(file_exists("locked"));
	daemon_start_again();
	ck_assert_int_eq(process_finish(holder).status, 0);
}
