/* Whatever a client was told is on disk: the power goes straight after each reply. */
#include "tests/system/crash/support.h"

static void lose_power(void)
{
	daemon_kill();
	faults_lose_power("state");
	daemon_start_again();
}

static void start_paused(void)
{
	faulty_daemon_start("");
	run("vixctl pause");
}

/* With the disk stalled, a reply that does not wait for it would come at once. */
static void expect_reply_awaits_disk(struct faults *faults, const char *line)
{
	faults_stall(faults);

	struct process *client = process_start("%s && echo told >told", line);

	faults_await_stall(faults);
	run("vixctl metrics && vixctl submit --call echo");
	ck_assert_msg(!file_exists("told"), "`%s` was answered before the sync", line);
	faults_release(faults);
	ck_assert_int_eq(process_finish(client).status, 0);
	run("rm told");
}

TEST(no_change_is_acknowledged_before_its_sync)
{
	static const char *const lines[] = {
		"vixctl pause default", "vixctl queue other --slots 1", "vixctl handle -- true >id",
		"vixctl cancel $(<id)", "vixctl retry $(<id)",		"vixctl post -- true",
		"vixctl clear",		"vixctl forget $(<id)",		"vixctl resume",
	};
	struct faults *faults = faulty_daemon_start("");

	for (size_t i = 0; i < ARRAY_LENGTH(lines); i++)
		expect_reply_awaits_disk(faults, lines[i]);
}

TEST(no_outcome_is_told_before_its_sync)
{
	struct faults *faults = faulty_daemon_start("");
	int id = run_number("vixctl handle -- hold a");
	struct process *waiter = process_start("vixctl wait %d", id);

	await_arrival("a", 1);
	faults_stall(faults);
	gate_open("a");
	faults_await_stall(faults);
	ck_assert_uint_eq(daemon_metrics()->completed_tasks, 0);
	run("vixctl submit --call echo");
	ck_assert(process_is_running(waiter));
	faults_release(faults);
	ck_assert_int_eq(process_finish(waiter).status, 0);
}

TEST(every_acknowledged_job_is_there_after_a_power_cut)
{
	start_paused();
	run("seq 200 | vixctl map --no-wait -- true {}");
	run("for n in {1..10}; do vixctl handle --call echo $n & done; wait");
	lose_power();
	ck_assert_uint_eq(daemon_metrics()->pending_tasks, 210);
	run("vixctl resume && vixctl wait --idle");
	lose_power();
	expect_output("210", "vixctl list --all --state completed --json | wc -l");
}

TEST(an_id_is_not_issued_again_even_if_its_job_was_never_stored)
{
	faulty_daemon_start("");
	int submitted = run_number("vixctl submit -- printenv VIX_JOB_ID");

	lose_power();
	ck_assert_int_gt(run_number("vixctl post -- true"), submitted);
}

TEST(a_key_holds_for_a_queued_and_for_an_adopted_job)
{
	faulty_daemon_start("--slots 1");
	int running = run_number("vixctl post --key first -- hold a");
	int queued = run_number("vixctl post --key second -- true");

	await_arrival("a", 1);
	lose_power();
	ck_assert_int_eq(run_number("vixctl post --key first -- true"), running);
	ck_assert_int_eq(run_number("vixctl post --key second -- true"), queued);
	gate_open("a");
	run("vixctl wait %d %d", running, queued);
	lose_power();
	ck_assert_int_gt(run_number("vixctl post --key first -- true"), queued);
}

TEST(a_queue_its_slots_its_pause_and_its_resumption_hold)
{
	faulty_daemon_start("");
	run("vixctl queue narrow --slots 3 && vixctl queue narrow --slots 1");
	lose_power();
	run("vixctl pause narrow");
	lose_power();
	run("for n in 1 2; do vixctl post --queue narrow -- hold a; done");
	ck_assert_uint_eq(daemon_metrics()->pending_tasks, 2);
	run("vixctl resume narrow");
	lose_power();
	await_arrival("a", 1);
	ck_assert_uint_eq(daemon_metrics()->pending_tasks, 1);
	gate_open("a");
	await_arrival("a", 2);
}

TEST(a_cancel_a_clear_a_retry_and_a_forget_hold)
{
	start_paused();
	int first = run_number("vixctl post -- true");
	int second = run_number("vixctl post --call echo");

	run("vixctl cancel %d", first);
	lose_power();
	expect_state(first, "cancelled");
	expect_output("1", "vixctl clear");
	lose_power();
	expect_state(second, "cancelled");
	run("vixctl retry %d", first);
	lose_power();
	expect_state(first, "queued");
	run("vixctl forget %d", second);
	lose_power();
	expect_refusal(125, "no longer", "vixctl show %d", second);
}

/* The call leaves no record, so only the dependent's own row can say that it was met. */
TEST(dependencies_that_were_met_failed_or_open_stay_so)
{
	faulty_daemon_start("--slots 2");
	run("vixctl pause calls");
	int call = run_number("vixctl post --call echo");
	int good = run_number("vixctl post -- hold a");
	int bad = run_number("vixctl post --shell 'hold a; exit 1'");
	int runs = run_number("vixctl post --after %d,%d -- true", call, good);
	int skipped = run_number("vixctl post --after %d,%d -- true", good, bad);

	run("vixctl resume calls && vixctl wait %d", call);
	lose_power();
	expect_state(runs, "waiting");
	daemon_kill();
	gate_open("a");
	daemon_start_again();
	run("vixctl wait %d", runs);
	expect_status(121, "vixctl wait %d", skipped);
}

TEST(a_job_that_needs_a_submitted_one_is_skipped_if_that_was_cut_off)
{
	faulty_daemon_start("");
	struct process *client = process_start("vixctl submit -- hold a");

	await_arrival("a", 1);
	int dependent = run_number("vixctl post --after 1 -- true");

	lose_power();
	process_finish(client);
	expect_status(121, "vixctl wait %d", dependent);
}

TEST(retries_are_neither_lost_nor_gained)
{
	faulty_daemon_start("");
	int id = run_number("vixctl handle --retries 3 --backoff 0.02 --shell 'hold a; exit 7'");

	gate_open("a");
	for (int attempt = 1; attempt <= 4; attempt++) {
		await_arrival("a", attempt);
		lose_power();
	}
	expect_status(7, "vixctl wait %d", id);
	ck_assert_int_eq(gate_arrivals("a"), 4);
}

TEST(the_time_of_a_retry_and_of_the_next_tick_hold, .rounds = 2)
{
	faulty_daemon_start("");
	int id = run_number("vixctl post %s --shell 'hold a; exit 1'",
			    _i ? "--every 1h" : "--retries 1 --backoff 1h");

	await_arrival("a", 1);
	gate_open("a");
	await_state(id, "waiting");
	run("vixctl queue default --slots 2"); /* which follows the attempt to the disk */
	const int64_t due_at = job_status(id)->due_at;

	lose_power();
	expect_state(id, "waiting");
	ck_assert_int_eq(job_status(id)->due_at, due_at);
	ck_assert_int_eq(gate_arrivals("a"), 1);
}
