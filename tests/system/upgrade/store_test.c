/* This version takes over from the released daemon, whose keepers are still running commands. */
#include "tests/system/upgrade/support.h"

static void fill_old_daemon(void)
{
	use_release();
	start_daemon(OLD);
	run(OLD FILL);
}

static void stop_old_daemon(bool crash)
{
	if (crash) {
		daemon_kill();
		return;
	}
	run(OLD "vixctl shutdown --drain detach");
	ck_assert_int_eq(daemon_wait(), 0);
}

static void upgrade(bool crash)
{
	stop_old_daemon(crash);
	start_daemon(NEW);
}

TEST(both_versions_of_vixctl_find_every_job_as_it_was, .rounds = 2)
{
	use_release();
	start_daemon(OLD);
	run(OLD FILL " && " OLD "vixctl handle --queue wide --shell 'kill -KILL $PPID'");
	expect_status(122, OLD "vixctl wait %d", AFTER_GATE_A + 1);
	expect_output("9", OLD "vixctl list --all --json | jq .state | sort -u | wc -l");
	run(OLD SURVEY " >before");
	upgrade(_i);
	run(OLD SURVEY " | diff before - >&2");
	run(NEW SURVEY " | diff before - >&2");
	ck_assert_int_gt(run_number("vixctl post -- true"), AFTER_GATE_A + 1);
}

TEST(unfinished_jobs_run_as_they_were_given, .rounds = 2)
{
	fill_old_daemon();
	upgrade(_i);
	ck_assert_int_eq(run_number("vixctl post --key once -- true"), QUEUED);
	run("vixctl resume slow");
	expect_output("dependent", "vixctl result %d", DEPENDENT);
	expect_output("hello world / 0022\ninput", "vixctl logs %d", QUEUED);
	run("vixctl result %d | cmp - <(seq 100000)", QUEUED_CALL);
}

TEST(finished_jobs_can_be_joined_retried_edited_and_forgotten)
{
	fill_old_daemon();
	upgrade(false);
	expect_output("1", "vixctl post --key done --once -- true");
	run("vixctl edit %d --retry -- true", FAILED);
	expect_output("revived", "vixctl logs --follow %d", SKIPPED);
	run("vixctl retry %d", CHECKSUM);
	expect_output(run("cksum <hello"), "vixctl result %d", CHECKSUM);
	run("vixctl forget --finished");
	expect_output("", "vixctl list --all --json | jq 'select(.finished_at) | .id'");
}

TEST(running_commands_go_on_or_end_meanwhile_and_never_run_twice, .rounds = 2)
{
	fill_old_daemon();

	struct process *follower = process_start("exec " OLD "vixctl logs --follow %d", AT_GATE_A);
	const pid_t ending = await_arrival("b", 1);

	AWAIT(count_lines(process_output(follower)) == 1);
	stop_old_daemon(_i);
	gate_open("b");
	AWAIT(!pid_is_alive(ending));
	start_daemon(NEW);
	expect_status(3, "vixctl wait %d", AT_GATE_B);
	expect_output("before\nafter", "vixctl logs %d", AT_GATE_B);
	expect_state(AT_GATE_A, "running");
	gate_open("a");

	const struct outcome followed = process_finish(follower);

	ck_assert_int_eq(followed.status, 0);
	ck_assert_str_eq(followed.output, "before\nafter\n");
	ck_assert_str_eq(followed.errors, "late\n");
	expect_output("next", "vixctl logs --follow %d", AFTER_GATE_A);
	ck_assert(gate_arrivals("a") == 1 && gate_arrivals("b") == 1);
}

TEST(a_command_under_a_released_keeper_can_be_cancelled_but_not_suspended)
{
	fill_old_daemon();

	const pid_t command = await_arrival("a", 1);

	upgrade(false);
	expect_status(125, "vixctl hold %d", AT_GATE_A);
	run("vixctl cancel %d", AT_GATE_A);
	expect_status(123, "vixctl wait %d", AT_GATE_A);
	ck_assert(!pid_is_alive(command));
	expect_status(121, "vixctl wait %d", AFTER_GATE_A);
}

/* The release did not note its machine, so nothing proves that the command has ended. */
TEST(a_command_that_a_reboot_cut_off_under_the_release_waits_for_a_retry)
{
	use_release();
	start_daemon(OLD);
	run(OLD "vixctl handle --retries 1 -- hold a");

	const pid_t command = await_arrival("a", 1);
	const pid_t keeper = run_number("awk '/^PPid/ { print $2 }' /proc/%d/status", command);

	stop_old_daemon(true);
	run("kill -KILL %d %d", keeper, command);
	AWAIT(!pid_is_alive(keeper) && !pid_is_alive(command));
	run("rm state/keepers/*.slot");
	file_write("state/keepers/boot", "00000000-0000-0000-0000-000000000000");
	start_daemon(NEW);
	expect_refusal(122, "before a restart", "vixctl wait 1");
	gate_open("a");
	run("vixctl retry 1 && vixctl wait 1");
	ck_assert_int_eq(gate_arrivals("a"), 2);
}

TEST(the_released_daemon_refuses_the_upgraded_store_and_leaves_it_alone)
{
	use_release();
	start_daemon(OLD);
	run(OLD "vixctl wait $(" OLD "vixctl handle -- true)");
	upgrade(false);
	daemon_stop();
	run("cp state/jobs.db upgraded");
	daemon_spawn(OLD, "");
	ck_assert_int_eq(daemon_wait(), 1);
	expect_contains(daemon_log(), "run the newer vixd");
	run("cmp state/jobs.db upgraded");
}
