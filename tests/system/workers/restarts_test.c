/* Workers' jobs across the end of the daemon, and of their keepers. */
#include "tests/system/workers/support.h"

#define LONG_JOB "echo before; progress half; hold a; echo after; answer ok done"

static void end_daemon(bool crash)
{
	if (crash) {
		daemon_kill();
		return;
	}
	run("vixctl shutdown --drain detach");
	ck_assert_int_eq(daemon_wait(), 0);
}

static void expect_long_job_completed(void)
{
	expect_output("done", "vixctl result 1");
	expect_output("before\nafter", "vixctl logs 1");
	ck_assert_int_eq(gate_arrivals("a"), 1);
}

TEST(a_running_job_outlives_the_daemon_and_keeps_its_place, .rounds = 2)
{
	start_with_puppet("");
	give(LONG_JOB);
	give(":");
	await_arrival("a", 1);
	end_daemon(_i);
	daemon_start_again();
	AWAIT(strstr(run("vixctl show 1"), "half"));
	expect_contains(run("vixctl show 2"), "is busy");
	ck_assert_int_eq(count_starts(), 1);
	gate_open("a");
	expect_long_job_completed();
	run("vixctl wait 2");
}

TEST(a_job_that_ends_without_a_daemon_leaves_its_result, .rounds = 2)
{
	start_with_puppet("");
	give(LONG_JOB);

	const pid_t keeper = parent_of(parent_of(await_arrival("a", 1)));

	end_daemon(_i);
	gate_open("a");
	AWAIT(!pid_is_alive(keeper));
	daemon_start_again();
	expect_long_job_completed();
}

/* The process exits without a daemon, or under the next one. */
TEST(a_job_that_was_never_read_starts_afresh_after_a_crash, .rounds = 2)
{
	start_with_puppet("");
	give("answer ok; until read -t 0 <&3; do sleep 0.01; done; hold a; exit 1");
	give("answer ok $attempt");

	const pid_t keeper = parent_of(parent_of(await_arrival("a", 1)));

	daemon_kill();
	if (_i)
		daemon_start_again();
	gate_open("a");
	AWAIT(!pid_is_alive(keeper));
	if (!_i)
		daemon_start_again();
	expect_output("1", "vixctl result 2");
}

TEST(an_adopted_job_can_be_cancelled_and_can_wait_for_its_own_worker)
{
	start_with_puppet("processes = 2");
	give("hold a");
	give("hold b; vixctl submit --call w : || answer fail no");
	await_arrival("a", 1);
	await_arrival("b", 1);
	daemon_crash_and_restart();
	gate_open("b");
	run("vixctl wait 2; vixctl cancel 1");
	await_state(1, "cancelled");
}

TEST(a_job_goes_on_where_it_began_when_its_handler_has_become_a_plugin)
{
	daemon_start_configured(puppet("nothing", ""));
	run("vixctl handle --call nothing '" LONG_JOB "'; vixctl handle --call nothing 'exit 1'");
	await_arrival("a", 1);
	daemon_kill();
	daemon_start(WITH_PLUGIN);
	run("vixctl wait 2");
	gate_open("a");
	expect_long_job_completed();
}

TEST(a_stop_waits_for_a_busy_worker_but_not_for_an_idle_or_broken_one)
{
	daemon_start_configured(
		text("[daemon]\ndrain-timeout = none\n[worker bad]\ncommand = false\n%s",
		     puppet("w", "processes = 2")));
	give(LONG_JOB);
	run("vixctl post --call bad x");
	await_arrival("a", 1);
	daemon_signal(SIGTERM);
	await_phase(VIX__PHASE__PHASE_STOPPING);
	gate_open("a");
	ck_assert_int_eq(daemon_wait(), 0);
	daemon_start_again();
	expect_long_job_completed();
}

TEST(an_interrupted_job_runs_again_only_if_its_worker_is_idempotent, .rounds = 2)
{
	start_with_puppet(_i ? "idempotent = yes" : "");
	give("hold a");
	await_arrival("a", 1);
	run("vixctl shutdown --drain interrupt");
	ck_assert_int_eq(daemon_wait(), 0);
	gate_open("a");
	daemon_start_again();
	await_state(1, _i ? "completed" : "interrupted");
}

TEST(a_submitted_job_ends_with_the_daemon)
{
	start_with_puppet("");

	struct process *submit = process_start("vixctl submit --call w 'echo some; hold a'");
	const pid_t job = await_arrival("a", 1);

	daemon_kill();
	process_finish(submit);
	AWAIT(!pid_is_alive(job));
	daemon_start_again();
	await_no_logs();
}

TEST(a_job_that_kills_its_keeper_ends_and_leaves_no_process)
{
	start_with_puppet("idempotent = yes");
	expect_refusal(VIXC_EXIT_INTERRUPTED, "keeper was killed", "vixctl wait %d",
		       give("(setsid hold a &); until [ -s .arrivals-a ]; do sleep 0.01; done; "
			    "kill -KILL $PPID; sleep 999"));
	ck_assert(!pid_is_alive(await_arrival("a", 1)));
	puppet_pid();
}

/* Quick jobs have their starts recorded ahead, so only the keeper's record tells them apart. */
TEST(when_daemon_and_keeper_die_together_no_job_runs_twice_or_is_blamed_unrun)
{
	start_with_puppet("");
	run("vixctl pause; seq 300 | sed 's/.*/echo & >>ran/; 150s/$/; kill -KILL %d $PPID; sleep "
	    "999/' | "
	    "vixctl map --no-wait --call w",
	    daemon_id());
	shell("vixctl resume");
	ck_assert_int_eq(daemon_wait(), 128 + SIGKILL);
	daemon_start_again();
	run("vixctl wait --idle; sort -n ran | cmp - <(seq 300)");
	expect_state(150, "interrupted");
	expect_state(151, "completed");
}
