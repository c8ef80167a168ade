/* Commands that outlive their daemon, and those whose keeper or machine goes down. */
#include "tests/system/crash/support.h"

#define TALKER "--shell 'echo before; echo early >&2; hold a; echo after; echo late >&2; exit 7'"

enum departure {
	CRASH,
	DETACH,
	DRAIN_THAT_RUNS_OUT,
	DEPARTURE_COUNT,
};

static void depart(enum departure departure)
{
	if (departure == CRASH) {
		daemon_kill();
		return;
	}
	run("vixctl shutdown %s", departure == DETACH ? "--drain detach" : "--drain-timeout 0.01");
	ck_assert_int_eq(daemon_wait(), 0);
}

/* Returns the process that waits at the gate. */
static pid_t start_holding(int *id, const char *job)
{
	*id = run_number("vixctl handle %s", job);
	return await_arrival("a", 1);
}

static void expect_talker_ran_once(int id)
{
	const struct outcome logs = shell("vixctl logs --follow %d", id);

	ck_assert_int_eq(logs.status, 7);
	ck_assert_str_eq(logs.output, "before\nafter\n");
	ck_assert_str_eq(logs.errors, "early\nlate\n");
	expect_state(id, "failed");
	ck_assert_uint_eq(job_status(id)->attempt_count, 1);
	ck_assert_int_eq(gate_arrivals("a"), 1);
}

TEST(a_running_command_is_adopted_with_its_output_and_its_slot, .rounds = DEPARTURE_COUNT)
{
	int id;

	daemon_start("--slots 1");
	start_holding(&id, TALKER);
	int next = run_number("vixctl handle -- true");

	depart(_i);
	daemon_start_again();
	run("vixctl submit --call echo");
	expect_state(id, "running");
	expect_state(next, "queued");
	gate_open("a");
	expect_talker_ran_once(id);
	run("vixctl wait %d", next);
}

TEST(a_command_that_ended_without_a_daemon_has_its_true_outcome, .rounds = DEPARTURE_COUNT)
{
	int id;

	daemon_start("");
	const pid_t keeper = parent_of(parent_of(start_holding(&id, TALKER)));

	depart(_i);
	gate_open("a");
	AWAIT(!pid_is_alive(keeper));
	daemon_start_again();
	expect_talker_ran_once(id);
	await_no_keepers();
}

TEST(an_adopted_command_can_be_cancelled, .rounds = DEPARTURE_COUNT)
{
	int id;

	daemon_start("");
	const pid_t holder = start_holding(&id, "--shell 'setsid hold a & wait'");

	depart(_i);
	daemon_start_again();
	expect_status(123, "vixctl cancel %d && vixctl wait %d", id, id);
	ck_assert(!pid_is_alive(holder));
}

TEST(a_timeout_holds_across_a_restart, .rounds = DEPARTURE_COUNT)
{
	daemon_start("");
	int id = run_number("vixctl handle --timeout 0.4 -- hold a");

	AWAIT(job_status(id)->state >= VIX__STATE__STATE_RUNNING);
	depart(_i);
	daemon_start_again();
	expect_status(124, "vixctl wait %d", id);
	ck_assert_uint_eq(job_status(id)->attempt_count, 1);
}

TEST(a_cancel_that_was_acknowledged_outlasts_a_crash)
{
	int id;

	daemon_start("--kill-grace 1h");
	start_holding(&id, "--retries 3 --backoff 0.01 --shell 'trap \"\" TERM; hold a; exit 1'");
	run("vixctl cancel %d", id);
	daemon_crash_and_restart();
	expect_state(id, "running");
	gate_open("a");
	expect_status(123, "vixctl wait %d", id);
	ck_assert_int_eq(gate_arrivals("a"), 1);
}

TEST(adoption_works_when_the_program_was_replaced, .rounds = DEPARTURE_COUNT)
{
	int id;

	run("mkdir bin && cp $(command -v vixd) bin");
	daemon_start_under("env PATH=~/bin:$PATH", "");
	const pid_t keeper = parent_of(parent_of(start_holding(&id, TALKER)));

	run("cp bin/vixd bin/new && echo another build >>bin/new && mv bin/new bin/vixd");
	expect_contains(run("readlink /proc/%d/exe", keeper), "(deleted)");
	expect_output("new keeper", "vixctl queue default --slots 2 >/dev/null && "
				    "vixctl submit -- echo new keeper");
	depart(_i);
	daemon_start_again();
	expect_state(id, "running");
	gate_open("a");
	expect_talker_ran_once(id);
}

/* The keeper alone; the keeper and then the daemon; the daemon and then the keeper. */
TEST(a_killed_keepers_job_is_ended_and_does_not_run_again, .rounds = 3)
{
	int id;

	daemon_start("");
	const pid_t command = start_holding(&id, "--shell 'setsid hold b & exec hold a'");
	const pid_t escapee = await_arrival("b", 1);

	if (_i == 2)
		daemon_kill();
	kill_keeper_of(command);
	if (_i == 1)
		daemon_kill();
	if (_i > 0)
		daemon_start_again();
	expect_refusal(122, "keeper", "vixctl wait %d", id);
	ck_assert(!pid_is_alive(command) && !pid_is_alive(escapee));
	daemon_crash_and_restart();
	expect_state(id, "interrupted");
	ck_assert_int_eq(gate_arrivals("a"), 1);
	await_no_keepers();
}

/* While no daemon runs, and under the eyes of one. */
TEST(a_killed_keepers_job_runs_again_if_it_is_repeatable, .rounds = 2)
{
	int id;

	daemon_start("");
	const pid_t first = start_holding(&id, "--retries 1 -- hold a");

	if (_i == 0)
		daemon_kill();
	kill_keeper_of(first);
	if (_i == 0)
		daemon_start_again();
	await_arrival("a", 2);
	ck_assert(!pid_is_alive(first));
	gate_open("a");
	run("vixctl wait %d", id);
}

TEST(a_job_that_kills_its_keeper_runs_no_more_often_than_its_retries_allow)
{
	daemon_start("");
	int id = run_number("vixctl handle --retries 1 --backoff 1ms "
			    "--shell 'echo ran >>runs; kill -KILL $PPID; exec hold a'");

	expect_refusal(122, "keeper", "vixctl wait %d", id);
	ck_assert_str_eq(file_read("runs"), "ran\nran\n");
}

static void power_off(pid_t command)
{
	kill_keeper_of(command);
	ck_assert_int_eq(kill(command, SIGKILL), 0);
	AWAIT(!pid_is_alive(command));
}

TEST(a_reboot_interrupts_what_ran_and_only_repeatable_jobs_run_again)
{
	int once;

	faulty_daemon_start("--slots 2");
	const pid_t first = start_holding(&once, "-- hold a");
	int again = run_number("vixctl handle --retries 1 -- hold b");
	int queued = run_number("vixctl handle -- true");
	const pid_t second = await_arrival("b", 1);

	daemon_kill();
	power_off(first);
	power_off(second);
	faults_lose_power("state");
	pretend_reboot();
	gate_open("b");
	daemon_start_again();
	expect_status(122, "vixctl wait %d", once);
	run("vixctl wait %d %d", again, queued);
	ck_assert_int_eq(gate_arrivals("a"), 1);
	ck_assert_int_eq(gate_arrivals("b"), 2);
	await_no_keepers();
}

/* The job's start is written and hangs in its sync, so the next daemon finds it on record. */
TEST(a_start_that_reached_no_keeper_is_queued_again_unless_the_machine_restarted, .rounds = 2)
{
	const bool reboot = _i;

	struct faults *faults = faulty_daemon_start("--drain finish");

	run("vixctl pause");
	int id = run_number("vixctl handle --shell 'echo ran >>runs'");

	run("vixctl stop && vixctl resume");
	faults_stall(faults);
	run("vixctl start");
	faults_await_stall(faults);
	daemon_kill();
	faults_release(faults);
	if (reboot)
		pretend_reboot();
	daemon_start_again();
	expect_contains(daemon_log(), "of which had started: 1");
	if (reboot)
		expect_refusal(122, "may have started", "vixctl wait %d", id);
	else
		run("vixctl wait %d", id);
	ck_assert_str_eq(file_read("runs"), reboot ? "" : "ran\n");
}

TEST(a_submitted_command_ends_with_its_daemon)
{
	daemon_start("");
	struct process *client = process_start("vixctl submit -- hold a");
	const pid_t command = await_arrival("a", 1);

	daemon_kill();
	ck_assert_int_eq(process_finish(client).status, 119);
	AWAIT(!pid_is_alive(command));
	daemon_start_again();
	await_no_keepers();
}

TEST(a_job_whose_keepers_files_were_removed_is_not_run_again_by_itself)
{
	int id;

	daemon_start("");
	const pid_t command = start_holding(&id, "--retries 3 -- hold a");
	const pid_t keeper = parent_of(command);

	depart(DETACH);
	run("rm -r state/keepers");
	daemon_start_again();
	expect_refusal(122, "keepers/ are missing", "vixctl wait %d", id);
	ck_assert(pid_is_alive(command));
	ck_assert_int_eq(gate_arrivals("a"), 1);
	gate_open("a");
	AWAIT(!pid_is_alive(keeper));
}

TEST(more_keepers_than_descriptors_are_adopted_and_clients_are_served)
{
	daemon_start("--slots 70");
	run("for i in $(seq 70); do vixctl handle --shell \"hold a; exit 7\"; done");
	await_arrival("a", 70);
	depart(DETACH);
	daemon_start_under("prlimit --nofile=64", "--slots 71");
	expect_output("served", "vixctl logs --follow $(vixctl handle -- echo served)");
	expect_status(123, "vixctl cancel 35 && vixctl wait 35");
	gate_open("a");
	for (int id = 1; id <= 70; id++)
		expect_status(id == 35 ? 123 : 7, "vixctl wait %d", id);
	ck_assert_int_eq(gate_arrivals("a"), 70);
	await_no_keepers();
}
