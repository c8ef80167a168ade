/* The daemon as process 1 of a PID namespace, as a container runs it. */
#include "tests/system/harness.h"

/* The id that process 1 has outside. */
static pid_t first_process(void)
{
	return run_number("xargs </proc/%d/task/%d/children", daemon_id(), daemon_id());
}

TEST(process_1_reaps_orphans_and_exit_codes_stay_true, .skip = without_containers)
{
	daemon_start_under(CONTAINED, "");

	/* What enters a container and exits leaves its children to process 1. */
	run("nsenter --target %d --user --pid --preserve-credentials sh -c 'hold a &' >/dev/null",
	    first_process());

	const int id = run_number("vixctl handle --shell 'hold b; exit 7'");
	const int orphan = await_arrival("a", 1);
	const char *entry = text("/proc/%d/root/proc/%d", first_process(), orphan);

	ck_assert(file_exists(entry));
	gate_open("a");
	AWAIT(!file_exists(entry));
	gate_open("b");
	expect_status(7, "vixctl wait %d", id);
}

TEST(process_1_reloads_and_drains_on_signals, .skip = without_containers)
{
	daemon_start_under(CONTAINED, "");
	run("vixctl post --shell 'hold a; touch drained'");
	kill(first_process(), SIGHUP);
	await_log("received SIGHUP");
	kill(first_process(), SIGTERM);
	await_log("shutting down");
	gate_open("a");
	ck_assert_int_eq(daemon_wait(), 0);
	ck_assert(file_exists("drained"));
}

TEST(process_1_ends_on_a_signal_that_the_daemon_does_not_catch, .skip = without_containers)
{
	daemon_start_under(CONTAINED, "");
	kill(first_process(), SIGALRM);
	ck_assert_int_eq(daemon_wait(), 128 + SIGALRM);
	expect_contains(daemon_log(), "the daemon died (Alarm clock)");
}

TEST(a_command_that_ended_with_its_container_is_interrupted, .skip = without_containers)
{
	daemon_start_under(CONTAINED, "");

	const int id = run_number("vixctl handle -- hold a");

	await_arrival("a", 1);
	run("vixctl shutdown --drain detach");
	ck_assert_int_eq(daemon_wait(), 0);
	expect_contains(daemon_log(), "end with it");
	daemon_start_again();
	await_state(id, "interrupted");
	ck_assert_int_eq(gate_arrivals("a"), 1);
}

TEST(process_1_refuses_to_go_into_the_background, .skip = without_containers)
{
	expect_refusal(1, "leave out --background",
		       CONTAINED " vixd --background --state-dir state");
	ck_assert(!file_exists("state"));
}
