/* Calls that a crash cuts off, and calls that cause one. */
#include "tests/system/crash/support.h"

enum {
	MOST_CRASHES = 3, /* one to raise the suspicion, and two to confirm it */
	NEIGHBOURS = 20,
};

TEST(a_call_that_is_cut_off_is_interrupted_unless_it_is_repeatable)
{
	daemon_start(WITH_PLUGIN);
	int once = run_number("vixctl handle --call wait-once");
	int retried = run_number("vixctl handle --retries 1 --call wait-once");
	int idempotent = run_number("vixctl handle --call wait-again");

	run("vixctl queue calls --slots 9"); /* which follows the starts to the disk */
	daemon_crash_and_restart();
	expect_refusal(122, "went down", "vixctl wait %d", once);
	await_state(retried, "running");
	await_state(idempotent, "running");
}

TEST(a_call_whose_plugin_is_gone_waits_for_it_to_come_back)
{
	daemon_start(WITH_PLUGIN);
	run("vixctl pause");
	int id = run_number("vixctl handle --call nothing");

	daemon_kill();
	daemon_start("");
	run("vixctl resume");
	expect_state(id, "waiting");
	daemon_kill();
	daemon_start(WITH_PLUGIN);
	run("vixctl wait %d", id);
}

TEST(a_handler_that_ignores_its_token_is_named_and_left_behind)
{
	daemon_start(WITH_PLUGIN " --drain interrupt --kill-grace 10ms");
	int id = run_number("vixctl handle --call stubborn");

	AWAIT(file_exists("ignoring"));
	daemon_signal(SIGTERM);
	ck_assert_int_eq(daemon_wait(), 1);
	expect_contains(daemon_log(), text("job %d is left behind: its handler stubborn", id));
	daemon_start_again();
	expect_status(122, "vixctl wait %d", id);
}

static bool has_ended(int id)
{
	return strcmp(shell("vixctl show --json %d | grep -c '\"finished_at\": *\"'", id).output,
		      "1\n") == 0;
}

/* Resumes the queues, and restarts the daemon until the job has ended. Counts the crashes. */
static int supervise_until_ended(int id)
{
	shell("vixctl resume");
	for (int crashes = 0;; crashes++) {
		ck_assert_msg(crashes <= MOST_CRASHES, "the daemon is in a crash loop");
		AWAIT(!daemon_is_running() || has_ended(id));
		if (daemon_is_running())
			return crashes;
		ck_assert_int_eq(daemon_wait(), 128 + SIGABRT);
		daemon_spawn("", WITH_PLUGIN);
	}
}

static void start_paused(void)
{
	daemon_start(WITH_PLUGIN);
	run("vixctl pause");
}

static char *give_neighbours(void)
{
	return run("for n in {1..%d}; do vixctl handle --call nothing; done | xargs",
		   NEIGHBOURS / 2);
}

static const char *const repeatable_crashes[] = {
	"--call crash-again",
	"--call crash-on-loop",
	"--call crash-in-wait",
	"--retries 9 --call crash-once",
};

TEST(a_call_that_aborts_fails_after_few_crashes_and_its_neighbours_complete,
     .rounds = ARRAY_LENGTH(repeatable_crashes))
{
	start_paused();
	const char *before = give_neighbours();
	int culprit = run_number("vixctl handle %s", repeatable_crashes[_i]);
	const char *after = give_neighbours();
	int command = run_number("vixctl handle --shell 'echo ran >>runs'");

	ck_assert_int_ge(supervise_until_ended(culprit), 2);
	expect_refusal(1, "went down twice", "vixctl wait %d", culprit);
	run("vixctl wait %s %s %d", before, after, command);
	ck_assert_str_eq(file_read("runs"), "ran\n");
}

TEST(a_call_that_aborts_and_is_not_repeatable_crashes_the_daemon_once)
{
	start_paused();
	int culprit = run_number("vixctl handle --call crash-once");

	ck_assert_int_eq(supervise_until_ended(culprit), 1);
	expect_state(culprit, "interrupted");
}

TEST(waits_beside_a_call_that_aborts_are_not_blamed, .rounds = ARRAY_LENGTH(repeatable_crashes))
{
	start_paused();
	int before = run_number("vixctl handle --call wait-again");
	int culprit = run_number("vixctl handle %s", repeatable_crashes[_i]);
	int after = run_number("vixctl handle --call wait-again");

	supervise_until_ended(culprit);
	expect_state(culprit, "failed");
	await_state(before, "running");
	await_state(after, "running");
}

/* On two threads: many instant calls, then two that never return, then many more. */
static void start_stuck_behind_instant_calls(void)
{
	daemon_start(WITH_PLUGIN " --threads 2");
	run("vixctl pause; (seq 3000; echo stop; echo stop; seq 2000) | "
	    "vixctl map --no-wait --call stop-on-demand; vixctl resume");
	AWAIT(count_lines(file_read("stopped")) == 2);
}

static int count_in_state(const char *state)
{
	return run_number("vixctl list --json --state %s | wc -l", state);
}

TEST(a_crash_interrupts_only_the_calls_that_had_begun)
{
	start_stuck_behind_instant_calls();
	run("vixctl wait 1-3000");
	daemon_crash_and_restart();
	run("vixctl wait --idle");
	expect_refusal(122, "after the call had begun", "vixctl wait 3001");
	ck_assert_int_eq(count_in_state("interrupted"), 2);
	ck_assert_uint_eq(daemon_metrics()->completed_tasks, 2000);
}

TEST(after_a_power_loss_only_a_few_calls_are_in_doubt_and_are_said_to_be)
{
	start_stuck_behind_instant_calls();
	run("vixctl wait 1-3000");
	daemon_kill();
	run("printf 0000 | dd of=state/calls conv=notrunc status=none"); /* another boot's id */
	daemon_start_again();
	run("vixctl wait --idle");
	expect_refusal(122, "may have started", "vixctl wait 3001");
	ck_assert_int_le(count_in_state("interrupted"), 2 + 64);
}

TEST(a_call_that_is_held_back_for_a_suspect_says_so)
{
	daemon_start(WITH_PLUGIN " --threads 2");
	run("vixctl post --retries 1 --call stubborn");
	AWAIT(file_exists("ignoring"));
	daemon_kill();
	run("rm ignoring");
	daemon_start_again();
	AWAIT(file_exists("ignoring"));
	expect_contains(run("vixctl show $(vixctl post --call nothing)"), "may have crashed vixd");
	daemon_kill();
}
