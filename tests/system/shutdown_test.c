/* The drain policies, their bounds, and stop and start. */
#include "tests/system/harness.h"

/* With one slot: a job that runs until gate a opens, and one queued for gate b. */
struct load {
	int running;
	int queued;
	pid_t command;
};

static struct load start_loaded(const char *flags)
{
	struct load load;

	daemon_start(text("--slots 1 %s", flags));
	load.running = run_number("vixctl handle -- hold a");
	load.queued = run_number("vixctl handle -- hold b");
	load.command = await_arrival("a", 1);
	return load;
}

static void begin_drain(int signal)
{
	daemon_signal(signal);
	await_phase(VIX__PHASE__PHASE_STOPPING);
}

static void open_gates(void)
{
	gate_open("a");
	gate_open("b");
}

/* The next daemon gives the first job that status and completes the other; neither runs twice. */
static void expect_after_restart(struct load load, int status)
{
	daemon_start_again();
	open_gates();
	expect_status(status, "vixctl wait %d", load.running);
	run("vixctl wait %d", load.queued);
	ck_assert_int_eq(gate_arrivals("a"), 1);
	ck_assert_int_eq(gate_arrivals("b"), 1);
}

static void expect_detached(struct load load)
{
	ck_assert_int_eq(daemon_wait(), 0);
	ck_assert(pid_is_alive(load.command));
	ck_assert_int_eq(gate_arrivals("b"), 0);
	expect_after_restart(load, 0);
}

static void expect_interrupted(struct load load)
{
	ck_assert_int_eq(daemon_wait(), 0);
	ck_assert(!pid_is_alive(load.command));
	ck_assert_int_eq(gate_arrivals("b"), 0);
	expect_after_restart(load, 122);
}

TEST(by_default_a_signal_drains_the_queue_and_what_finished_is_recorded, .rounds = 2)
{
	struct load load = start_loaded("");

	begin_drain(_i == 0 ? SIGTERM : SIGINT);
	open_gates();
	ck_assert_int_eq(daemon_wait(), 0);
	ck_assert_int_eq(gate_arrivals("b"), 1);
	ck_assert(!file_exists("socket"));
	expect_after_restart(load, 0);
}

TEST(finish_waits_for_what_runs_and_starts_nothing)
{
	struct load load = start_loaded("--drain finish");

	begin_drain(SIGTERM);
	open_gates();
	ck_assert_int_eq(daemon_wait(), 0);
	ck_assert_int_eq(gate_arrivals("b"), 0);
	expect_after_restart(load, 0);
}

TEST(detach_leaves_a_command_to_the_next_daemon)
{
	struct load load = start_loaded("--drain detach");

	daemon_signal(SIGTERM);
	expect_detached(load);
}

TEST(interrupt_ends_a_command_and_keeps_the_queue)
{
	struct load load = start_loaded("--drain interrupt");

	daemon_signal(SIGTERM);
	expect_interrupted(load);
}

TEST(a_drain_that_runs_out_kills_nothing_and_names_what_is_left, .rounds = 2)
{
	struct load load =
		start_loaded(text("--drain %s --drain-timeout 0.1", _i == 0 ? "drain" : "finish"));
	int64_t signalled_at = clock_monotonic();

	daemon_signal(SIGTERM);
	AWAIT(!daemon_is_running());
	ck_assert_int_ge(clock_monotonic() - signalled_at, 100 * MILLISECOND);
	run("grep -i running vixd.log | grep -w %d", load.running);
	expect_detached(load);
}

TEST(a_drain_that_runs_out_interrupts_if_told_to)
{
	struct load load = start_loaded("--drain-timeout 0.05 --drain-then interrupt");

	daemon_signal(SIGTERM);
	expect_interrupted(load);
}

TEST(a_request_brings_its_own_bound)
{
	struct load load = start_loaded("--drain interrupt --drain-timeout none");

	run("vixctl shutdown --drain finish --drain-timeout 0.05");
	expect_detached(load);
}

TEST(another_sigterm_or_a_milder_request_changes_nothing)
{
	struct load load = start_loaded("--drain finish --drain-timeout none");

	begin_drain(SIGTERM);
	daemon_signal(SIGTERM);
	run("vixctl shutdown --drain drain --no-wait");
	expect_status(120, "vixctl wait --timeout 0.1 %d", load.running);
	open_gates();
	ck_assert_int_eq(daemon_wait(), 0);
	ck_assert_int_eq(gate_arrivals("b"), 0);
	expect_after_restart(load, 0);
}

TEST(a_second_sigint_escalates_to_interrupt)
{
	struct load load = start_loaded("--drain-timeout none");

	begin_drain(SIGINT);
	daemon_signal(SIGINT);
	expect_interrupted(load);
}

TEST(a_harsher_request_escalates)
{
	struct load load = start_loaded("--drain-timeout none");

	begin_drain(SIGTERM);
	run("vixctl shutdown --drain detach");
	expect_detached(load);
}

TEST(a_draining_daemon_rejects_jobs_and_serves_the_rest)
{
	struct load load = start_loaded("");

	begin_drain(SIGTERM);
	expect_refusal(125, "rejected: vixd is shutting down", "vixctl post -- true");
	expect_refusal(125, "rejected: vixd is shutting down", "vixctl submit --call echo");
	expect_output("2", "vixctl metrics --json | jq .rejected_tasks");
	run("vixctl list && vixctl logs %d && vixctl cancel %d", load.running, load.queued);
	expect_status(123, "vixctl wait %d", load.queued);
}

TEST(allow_after_stop_gets_in_under_drain_alone)
{
	start_loaded("");
	begin_drain(SIGTERM);
	run("vixctl post --allow-after-stop -- hold c");
	open_gates();
	await_arrival("c", 1);
	run("vixctl shutdown --drain finish --no-wait");
	expect_status(125, "vixctl post --allow-after-stop -- true");
}

TEST(shutdown_returns_once_the_daemon_has_gone)
{
	start_loaded("");
	struct process *request = process_start("vixctl shutdown");

	await_phase(VIX__PHASE__PHASE_STOPPING);
	gate_open("a");
	await_arrival("b", 1);
	ck_assert(process_is_running(request));
	gate_open("b");
	ck_assert_int_eq(process_finish(request).status, 0);
	ck_assert(!file_exists("socket"));
	ck_assert_int_eq(daemon_wait(), 0);
}

TEST(submitted_jobs_do_not_outlive_the_daemon)
{
	daemon_start("--slots 1 --drain finish");
	struct process *running = process_start("vixctl submit -- hold a");
	pid_t command = await_arrival("a", 1);
	struct process *queued = process_start("vixctl submit -- hold b");

	AWAIT(daemon_metrics()->pending_tasks == 1);
	begin_drain(SIGTERM);
	ck_assert_int_eq(process_finish(queued).status, 122);
	ck_assert(pid_is_alive(command));
	run("vixctl shutdown --drain detach");
	ck_assert_int_eq(process_finish(running).status, 122);
	ck_assert(!pid_is_alive(command));
}

TEST(no_drain_waits_for_a_pure_wait_a_paused_queue_or_a_later_time)
{
	daemon_start("--drain-timeout none");
	struct process *sleeper = process_start("vixctl submit --call sleep 1h");

	AWAIT(daemon_metrics()->active_tasks == 1);
	run("vixctl queue held --slots 1 && vixctl pause held");
	int paused = run_number("vixctl post --queue held -- true");
	int later = run_number("vixctl post --delay 1h -- true");
	int durable_sleep = run_number("vixctl post --call sleep 1h");

	await_state(durable_sleep, "running");
	daemon_stop();
	ck_assert_int_eq(process_finish(sleeper).status, 122);
	daemon_start_again();
	expect_state(paused, "queued");
	expect_state(later, "waiting");
	await_state(durable_sleep, "running");
}

TEST(stop_keeps_the_daemon_and_start_runs_what_stayed_queued)
{
	struct load load = start_loaded("");

	run("vixctl stop --drain interrupt");
	ck_assert_int_eq(daemon_metrics()->phase, VIX__PHASE__PHASE_STOPPED);
	expect_state(load.running, "interrupted");
	expect_state(load.queued, "queued");
	expect_refusal(125, "start", "vixctl post -- true");
	open_gates();
	run("vixctl start && vixctl wait %d && vixctl submit -- true", load.queued);
}

TEST(stop_returns_when_its_drain_is_done_and_sigterm_then_exits)
{
	struct load load = start_loaded("");
	struct process *request = process_start("vixctl stop");

	await_phase(VIX__PHASE__PHASE_STOPPING);
	open_gates();
	ck_assert_int_eq(process_finish(request).status, 0);
	expect_state(load.queued, "completed");
	daemon_stop();
}

TEST(start_does_not_undo_a_shutdown)
{
	start_loaded("");
	begin_drain(SIGTERM);
	expect_refusal(125, "shutting down, which cannot be undone", "vixctl start");
	open_gates();
	ck_assert_int_eq(daemon_wait(), 0);
}

TEST(sigterm_amid_a_thousand_exits_still_drains)
{
	daemon_start("--slots 16 --drain-timeout none");
	run("mkdir ran && vixctl pause && seq 1000 | vixctl map --no-wait -- mkdir ran/{}");
	run("vixctl resume");
	AWAIT(daemon_metrics()->completed_tasks > 0);
	daemon_stop();
	expect_output("1000", "ls ran | wc -l");
	daemon_start_again();
	expect_output("1000", "vixctl list --all --state completed --json | wc -l");
}

/* env blocks the signal and bash sends it, so it is pending from the daemon's first instruction. */
TEST(sigterm_during_start_up_still_drains)
{
	struct load load = start_loaded("--drain finish");

	begin_drain(SIGTERM);
	open_gates();
	ck_assert_int_eq(daemon_wait(), 0);
	daemon_spawn("env --block-signal=TERM bash -c 'kill $$; exec \"$@\"' -", "");
	ck_assert_int_eq(daemon_wait(), 0);
	ck_assert_int_eq(gate_arrivals("b"), 1);
	daemon_start("");
	expect_state(load.queued, "completed");
}
