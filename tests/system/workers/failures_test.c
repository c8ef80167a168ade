/* Workers that die, misbehave, have to be ended or cannot start. */
#include "tests/system/workers/support.h"

static const struct {
	const char *line;
	int status;
	const char *words;
} misdeeds[] = {
	{"exit 3", 3, "exited with code 3 before it had answered"},
	{"exit 0", VIXC_EXIT_CALL_FAILED, "exited with code 0"},
	{"sleep 999 & kill -KILL $$", 128 + SIGKILL, "SIGKILL"},
	{"printf \"ok 9\\nshort\" >&3; exit 4", 4, "code 4"},
	{"exec 3>&-; sleep 999", VIXC_EXIT_CALL_FAILED, "closed descriptor 3"},
	{"echo hello there >&3", VIXC_EXIT_CALL_FAILED, "sent 'hello there'"},
	{"echo ok -1 >&3", VIXC_EXIT_CALL_FAILED, "'ok -1' where a size"},
	{"echo ok 99999999999999999999999 >&3", VIXC_EXIT_CALL_FAILED, "the limit is 16 MiB"},
	{"echo ready >&3", VIXC_EXIT_CALL_FAILED, "'ready' a second time"},
	{"printf \"ok 1\\nlong\" >m; cat m >&3", VIXC_EXIT_CALL_FAILED, "more bytes than that"},
	{"cat /dev/zero >&3", VIXC_EXIT_CALL_FAILED, "too long"},
};

TEST(a_misdeed_fails_one_attempt_with_its_cause, .rounds = ARRAY_LENGTH(misdeeds))
{
	start_with_puppet("idempotent = yes");

	const pid_t first = puppet_pid();

	expect_refusal(misdeeds[_i].status, misdeeds[_i].words, "vixctl wait %d",
		       give(misdeeds[_i].line));
	ck_assert(!pid_is_alive(first));
	ck_assert_int_eq(job_status(2)->attempt_count, 1);
	ck_assert_int_ne(puppet_pid(), first);
}

TEST(a_submitted_job_keeps_the_ending_of_its_process)
{
	start_with_puppet("");
	expect_status(3, "vixctl submit --call w 'exit 3'");
	expect_status(128 + SIGKILL, "vixctl submit --call w 'kill -KILL $$'");
	expect_status(3, "vixctl wait 1");
}

/* The tree is in place before the job is given, so that the timeout cannot come too soon. */
TEST(a_cancel_or_a_timeout_ends_the_whole_tree, .rounds = 2)
{
	file_write("prelude", "rm prelude; trap '' TERM; setsid hold a &");
	daemon_start_configured(text("[daemon]\nkill-grace = 100ms\n%s", puppet("w", "")));

	const pid_t child = await_arrival("a", 1);

	run("vixctl handle %s --call w 'hold b'", _i ? "--timeout 100ms" : "");
	if (!_i) {
		await_arrival("b", 1);
		run("vixctl cancel 1");
	}

	const struct outcome told = shell("vixctl wait 1");

	ck_assert_int_eq(told.status, _i ? VIXC_EXIT_TIMED_OUT : VIXC_EXIT_CANCELLED);
	expect_contains(told.errors, _i ? "timeout of 100ms" : "was cancelled");
	expect_contains(told.errors, "SIGKILL was needed");
	ck_assert(!pid_is_alive(child));
	puppet_pid();
	ck_assert_int_eq(count_starts(), 2);
}

TEST(a_worker_that_stops_reading_meets_the_timeout)
{
	daemon_start_configured("[worker w]\ncommand = sh -c 'echo ready >&3; exec sleep 999'\n");
	expect_refusal(VIXC_EXIT_TIMED_OUT, "timeout of 100ms",
		       "head -c 8M /dev/zero | vixctl submit --timeout 100ms --call w --stdin");
}

TEST(an_idle_process_that_is_killed_is_replaced_and_fails_no_job)
{
	start_with_puppet("");

	const pid_t first = puppet_pid();

	kill(first, SIGKILL);
	await_log("is replaced: the worker was killed by signal 9");
	ck_assert_int_ne(puppet_pid(), first);
}

TEST(processes_that_are_killed_together_do_not_pass_for_a_worker_that_cannot_start)
{
	start_with_puppet("processes = 3");
	AWAIT(figure("idle") == 3);
	run("kill -KILL $(cat starts)");
	AWAIT(figure("restarts_total") == 3);
	puppet_pid();
	expect_lacks(daemon_log(), "cannot start");
}

/* The process goes once the second job waits in its socket. */
static const char *const departures[] = {
	"exit 0",
	"kill -KILL $$",
	"exec 3>&-; sleep 999",
	"answer ok again; sleep 999",
};

TEST(a_job_that_a_process_never_read_goes_to_the_next, .rounds = ARRAY_LENGTH(departures))
{
	start_with_puppet("");
	give(text("answer ok; until read -t 0 <&3; do sleep 0.01; done; echo leaving; %s",
		  departures[_i]));
	expect_output("second", "vixctl result %d", give("answer ok second"));
	ck_assert_int_eq(job_status(2)->attempt_count, 1);
	await_no_logs();
	AWAIT(strstr(run("vixctl handlers w"), "leaving"));
}

TEST(a_job_that_was_read_in_part_is_not_run_again)
{
	daemon_start_configured(
		"[worker w]\ncommand = sh -c 'echo ready >&3; read -r line <&3; exit 5'\n");
	expect_refusal(5, "code 5 before it had answered", "vixctl wait %d", give("unread"));
}

/* The gate keeps it from reading on before its keeper has seen the answer. */
TEST(a_payload_that_was_left_unread_does_not_pass_for_a_job)
{
	file_write("prelude", "echo ready >&3; "
			      "while read -r word _ <&3; do answer ok $word; hold a; done; exit");
	start_with_puppet("");
	expect_output("job", "vixctl submit --call w unread");
	gate_open("a");
	expect_output("job", "vixctl submit --call w unread");
}

TEST(a_worker_that_never_reads_its_jobs_backs_off_and_keeps_them)
{
	file_write("prelude", "echo ready >&3; until read -t 0 <&3; do sleep 0.01; done; "
			      "echo typo; exit 7");
	start_with_puppet("");
	give(":");
	expect_refusal(VIXC_EXIT_CALL_FAILED, "code 7 before it had read its job; it printed: typo",
		       "vixctl submit --call w :");
	run("rm prelude; vixctl wait 1");
	ck_assert_int_eq(job_status(1)->attempt_count, 1);
}

TEST(a_keeper_that_is_terminated_says_so)
{
	start_with_puppet("");
	expect_refusal(VIXC_EXIT_INTERRUPTED, "the job's keeper was told to terminate",
		       "vixctl wait %d", give("kill $PPID; exec sleep 999"));
}

static const struct {
	const char *prelude;
	const char *keys;
	const char *words;
} false_starts[] = {
	{"printf 'Traceback:\\n  frame\\nno module\\n' >&2; exit 1", "",
	 "code 1 before it was ready; it printed: Traceback: / no module"},
	{"sleep 999", "start-timeout = 300ms", "within its start-timeout of 300ms"},
	{"echo hi >&3", "", "sent 'hi'"},
	{"echo ok 0 >&3", "idle-timeout = 1h", "before 'ready'"},
};

TEST(a_worker_that_cannot_start_says_why_and_keeps_its_jobs, .rounds = ARRAY_LENGTH(false_starts))
{
	file_write("prelude", false_starts[_i].prelude);
	start_with_puppet(false_starts[_i].keys);
	give(":");
	expect_refusal(VIXC_EXIT_CALL_FAILED, false_starts[_i].words, "vixctl submit --call w :");
	run("vixctl wait --idle");
	expect_state(1, "queued");
	expect_contains(run("vixctl show 1"), false_starts[_i].words);
	expect_contains(run("vixctl handlers"), false_starts[_i].words);
	run("rm prelude; vixctl wait 1");
	ck_assert_int_eq(job_status(1)->attempt_count, 1);
	ck_assert_int_eq(figure("failing"), 0);
}

TEST(a_missing_program_is_named)
{
	daemon_start_configured("[worker w]\ncommand = ./absent\n");
	expect_refusal(VIXC_EXIT_CALL_FAILED, "the program ./absent was not found",
		       "vixctl submit --call w x");
}

TEST(a_worker_that_exits_once_it_is_ready_backs_off)
{
	daemon_start_configured("[worker w]\ncommand = sh -c 'echo ready >&3'\n");
	await_log("the worker w cannot start: the worker exited with code 0");
}

/* ---- Reloading ---- */

TEST(a_reload_replaces_only_the_workers_that_changed_or_are_named)
{
	start_with_puppet("");

	const pid_t first = puppet_pid();

	expect_output("", "vixctl reload");
	ck_assert_int_eq(puppet_pid(), first);
	run("vixctl reload w");
	ck_assert_int_ne(puppet_pid(), first);
	file_write("vixd.conf",
		   text("[daemon]\nthreads = 77\n%s", puppet("w", "environment = A=new")));
	expect_output("the change to 'threads' needs a restart", "vixctl reload");
	expect_output("new", "vixctl submit --call w 'answer ok $A'");
	ck_assert_int_eq(count_starts(), 3);
	expect_refusal(VIXC_EXIT_ERROR, "no worker 'echo'", "vixctl reload echo");
	file_write("vixd.conf", "[worker w]\n");
	expect_refusal(VIXC_EXIT_ERROR, "has no 'command'", "vixctl reload");
	file_write("vixd.conf", puppet("echo", ""));
	expect_refusal(VIXC_EXIT_ERROR, "taken by a built-in", "vixctl reload");
	puppet_pid();
}

TEST(the_old_process_serves_until_the_new_is_ready_and_finishes_its_job)
{
	start_with_puppet("");

	const pid_t old = puppet_pid();

	file_write("prelude", "hold b");

	struct process *reload = process_start("vixctl reload w");

	await_arrival("b", 1);
	ck_assert_int_eq(puppet_pid(), old);

	const int running = give("hold a");
	const int next = give(":");

	await_arrival("a", 1);
	gate_open("b");
	ck_assert_int_eq(process_finish(reload).status, 0);
	expect_state(next, "queued");
	gate_open("a");
	ck_assert_int_eq(run_number("vixctl result %d", running), old);
	ck_assert_int_ne(run_number("vixctl result %d", next), old);
	AWAIT(!pid_is_alive(old));
}

/* The job lasts longer than a process that is one too many may stay idle. */
TEST(the_new_process_stays_warm_while_the_old_finishes_a_long_job)
{
	start_with_puppet("");
	give("hold a; sleep 3.5");
	await_arrival("a", 1);
	run("vixctl reload w");
	gate_open("a");
	run("vixctl wait 1");
	puppet_pid();
	ck_assert_int_eq(count_starts(), 2);
}

static int count_keepers(void)
{
	return run_number("cat /proc/%d/task/*/children | wc -w", daemon_id());
}

static int count_starting_and_idle(void)
{
	return run_number("vixctl handlers --json w | grep -Eo '\"(starting|idle)\":[0-9]+' | "
			  "awk -F: '{ sum += $2 } END { print sum }'");
}

TEST(a_reload_ends_the_backoff_of_a_worker_that_was_mended)
{
	file_write("prelude", "exit 1");
	start_with_puppet("processes = 4");
	AWAIT(figure("restarts_total") >= 7);
	run("rm prelude; vixctl reload");
	/* The reload dismisses a process that is starting, which keeps its place until it goes. */
	AWAIT(count_keepers() <= count_starting_and_idle());
	ck_assert_int_eq(count_starting_and_idle(), 4);
}

TEST(a_section_of_a_reload_that_was_refused_gets_no_jobs)
{
	start_with_puppet("");
	AWAIT(figure("idle") == 1); /* a keeper that is being spawned shares the daemon's locks */
	run("vixctl pause");
	give("answer ok kept");
	file_write("vixd.conf", "");
	daemon_crash_and_restart();
	file_write("vixd.conf", text("%s%s", puppet("w", ""), puppet("echo", "")));
	expect_refusal(VIXC_EXIT_ERROR, "taken by a built-in", "vixctl reload");
	file_write("vixd.conf", puppet("other", ""));
	run("vixctl reload; vixctl resume; vixctl wait --idle");
	expect_state(1, "waiting");
	file_write("vixd.conf", puppet("w", ""));
	run("vixctl reload");
	expect_output("kept", "vixctl result 1");
}

TEST(every_process_is_renewed)
{
	start_with_puppet("processes = 3");
	AWAIT(figure("idle") == 3);
	run("mv starts old; vixctl reload w");
	ck_assert_int_eq(count_starts(), 3);
	AWAIT(shell("kill -0 $(cat old)").status != 0);
	ck_assert_int_eq(figure("idle"), 3);
}

TEST(if_the_new_section_does_not_start_the_old_goes_on)
{
	start_with_puppet("");

	const pid_t old = puppet_pid();

	file_write("vixd.conf", "[worker w]\ncommand = sh -c 'echo typo; exit 2'\n");
	expect_refusal(VIXC_EXIT_ERROR, "it printed: typo", "vixctl reload");
	ck_assert_int_eq(puppet_pid(), old);
	expect_status(1, "vixctl submit --call w 'exit 1'");
	puppet_pid();
	expect_refusal(VIXC_EXIT_ERROR, "it printed: typo", "vixctl reload");
}

TEST(jobs_wait_for_a_worker_whose_section_has_gone, .rounds = 2)
{
	start_with_puppet("");
	give("hold a; answer ok first");
	await_arrival("a", 1);
	give("answer ok second");

	struct process *submit = process_start("vixctl submit --call w :");

	AWAIT(shell("vixctl show 3").status == 0);
	file_write("vixd.conf", puppet("other", ""));
	run("vixctl reload");
	expect_contains(process_finish(submit).errors, "removed from the configuration");
	expect_refusal(VIXC_EXIT_ERROR, "no handler 'w'", "vixctl post --call w :");
	if (_i)
		daemon_crash_and_restart();
	gate_open("a");
	expect_output("first", "vixctl result 1");
	expect_state(2, "waiting");
	expect_contains(run("vixctl show 2"), "or its worker and reload");
	file_write("vixd.conf", puppet("w", ""));
	run("vixctl reload");
	expect_output("second", "vixctl result 2");
}
