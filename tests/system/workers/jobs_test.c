/* Calls to workers that do as they should. */
#include <stdlib.h>

#include "tests/system/workers/support.h"

TEST(one_process_serves_every_verb)
{
	start_with_puppet("");
	expect_output("1 1", "vixctl submit --call w 'answer ok \"$id $attempt\"'");
	expect_output("two", "vixctl result %d", give("answer ok two"));
	run("vixctl wait $(vixctl post --call w 'touch posted')");
	run("printf 'touch %%s\\n' x y | vixctl map --call w");
	ck_assert(file_exists("posted") && file_exists("x") && file_exists("y"));
	ck_assert_int_eq(count_starts(), 1);
	ck_assert_int_eq(figure("jobs_total"), 5);
	expect_contains(run("vixctl handlers"), "workers/puppet");
}

TEST(a_worker_gets_its_section_and_nothing_of_the_daemon)
{
	run("mkdir sub");
	file_write("vixd.conf", puppet("w", "directory = sub\nenvironment = A='b c'"));
	daemon_start_under("env SECRET=1", "--config vixd.conf");
	expect_output("sub,b c,,", "vixctl submit --call w "
				   "'answer ok \"${PWD##*/},$A,$SECRET,$VIX_JOB_ID\"'");
}

TEST(a_failure_is_retried_unless_it_is_fatal)
{
	start_with_puppet("");
	expect_refusal(
		VIXC_EXIT_CALL_FAILED, "failed: try 3",
		"vixctl submit --retries 2 --backoff 1ms --call w 'answer fail \"try $attempt\"'");
	expect_refusal(
		VIXC_EXIT_CALL_FAILED, "failed: try 1",
		"vixctl submit --retries 2 --backoff 1ms --call w 'answer fatal \"try $attempt\"'");
	expect_contains(run("vixctl show 2"), "never retried");
	ck_assert_int_eq(count_starts(), 1);
}

TEST(progress_is_shown_and_stays_only_with_a_failure)
{
	start_with_puppet("");
	give("progress first; progress \"3 of 4\"; hold a");
	AWAIT(strstr(run("vixctl show 1"), "Progress   3 of 4"));
	expect_contains(run("vixctl list"), "3 of 4");
	expect_contains(run("vixctl list --json"), "\"progress\":\"3 of 4\"");
	gate_open("a");
	run("vixctl wait 1");
	expect_lacks(run("vixctl show 1"), "Progress");
	expect_status(VIXC_EXIT_CALL_FAILED, "vixctl wait %d",
		      give("for n in {1..5000}; do progress $n; done; answer fail no"));
	expect_contains(run("vixctl show 2"), "Progress   5000");
}

TEST(output_belongs_to_the_job_that_was_running)
{
	file_write("prelude", "echo warming up");
	start_with_puppet("");
	give("echo one; hold a; echo two >&2");

	struct process *follower = process_start("vixctl logs --follow 1 2>&1");

	AWAIT(strstr(process_output(follower), "one"));
	gate_open("a");
	ck_assert_str_eq(process_finish(follower).output, "one\ntwo\n");
	run("vixctl wait $(vixctl post --call w 'echo three'); vixctl submit --call w 'echo four'");
	expect_output("three", "vixctl logs 2");
	expect_output("four", "vixctl logs 3");
	expect_contains(run("vixctl handlers w"), "\nwarming up");
	expect_lacks(run("vixctl handlers w"), "three");
}

TEST(a_post_that_prints_nothing_leaves_no_file_and_no_record)
{
	start_with_puppet("processes = 2");
	run("for n in 1 2 3; do vixctl post --call w :; done; vixctl wait --idle");
	expect_output("", "vixctl logs 1; find state -path 'state/logs/*'");
	daemon_stop();
	daemon_start_again();
	expect_output("", "vixctl list --json --state completed");
}

TEST(what_is_printed_between_jobs_is_bounded)
{
	file_write("prelude", "seq 300000");
	start_with_puppet("");
	puppet_pid();
	expect_output("300000", "vixctl handlers w | tail -n 1");
	ck_assert_int_lt(run_number("vixctl handlers w | wc -c"), 9000);
}

TEST(no_job_waits_behind_a_busy_process_or_another_workers_backlog)
{
	daemon_start_configured(text("%s%s", puppet("w", "processes = 2"), puppet("other", "")));
	give("hold a");
	await_arrival("a", 1);
	run("yes : | head -n 200 | vixctl map --call w || [ $? = 141 ]");
	give("hold a");
	await_arrival("a", 2);

	const int third = give(":");

	run("vixctl submit --call other :");
	expect_contains(run("vixctl show %d", third), "every process of the worker w is busy");
	gate_open("a");
}

TEST(priorities_and_dependencies_order_a_workers_jobs)
{
	start_with_puppet("");
	give("hold a");
	await_arrival("a", 1);
	run("vixctl post --call w 'echo 2 >>order'; "
	    "vixctl post --priority highest --after 2 --call w 'echo 3 >>order'; "
	    "vixctl post --priority high --call w 'echo 4 >>order'");
	gate_open("a");
	run("vixctl wait --idle");
	ck_assert_str_eq(file_read("order"), "4\n2\n3\n");
}

static const char *const limits[] = {"max-jobs = 2", "max-memory = 30M"};

TEST(a_process_past_a_limit_is_replaced_between_jobs, .rounds = ARRAY_LENGTH(limits))
{
	start_with_puppet(limits[_i]);

	const pid_t first = puppet_pid();

	ck_assert_int_eq(
		run_number("vixctl submit --call w 'printf -v big %%40000000s; sleep 0.1'"), first);
	ck_assert_int_ne(puppet_pid(), first);
	ck_assert(!pid_is_alive(first));
	ck_assert_int_eq(figure("restarts_total"), 1);
}

TEST(a_worker_with_an_idle_timeout_runs_only_on_demand)
{
	start_with_puppet("idle-timeout = 50ms\nprocesses = 4");
	ck_assert_int_eq(figure("starting") + figure("idle") + count_starts(), 0);

	const pid_t first = puppet_pid();

	ck_assert_int_eq(count_starts(), 1);
	AWAIT(!pid_is_alive(first));
	ck_assert_int_ne(puppet_pid(), first);
}

static const char *const nested[] = {
	"vixctl submit --call w :",
	"vixctl submit -- vixctl submit --call w :",
	"vixctl submit --call other \"vixctl submit --call w :\"",
	"vixctl submit -q one --call w :",
};

TEST(a_job_may_wait_for_its_own_worker, .rounds = ARRAY_LENGTH(nested))
{
	daemon_start_configured(
		text("[queue one]\nslots = 1\n%s%s", puppet("w", ""), puppet("other", "")));
	run("vixctl pause; for n in 1 2 3 4 5 6; do vixctl post -q one --call w "
	    "'%s || answer fail no'; done; vixctl resume; vixctl wait 1-6",
	    nested[_i]);
	ck_assert_int_le(count_starts(), 4);
}

/* ---- The manual's workers ---- */

static const struct {
	const char *file;
	const char *interpreter;
} examples[] = {{"shout.py", "python3"}, {"shout.js", "node"}, {"shout.sh", "sh"}};

static void run_example(size_t index)
{
	run("sed -n '/^.Ss %s/,/^.Ed/p' " SOURCE_DIRECTORY "/man/vix-worker.7 | "
	    "sed '1,/^.Bd/d; $d; s/\\\\e/\\\\/g' >%s",
	    examples[index].file, examples[index].file);
	daemon_start_configured(text("[worker shout]\ncommand = %s %s\nenvironment = PATH=%s\n",
				     examples[index].interpreter, examples[index].file,
				     run("echo \"$PATH\"")));
	expect_output("HELLO", "vixctl submit --call shout hello");
	expect_output("shouting 5 bytes", "vixctl logs 1");
	expect_refusal(VIXC_EXIT_CALL_FAILED, "nothing to shout",
		       "vixctl submit --retries 1 --backoff 1h --call shout ''");
	run("head -c 16M <(yes abc) >in; vixctl submit --call shout --stdin <in | "
	    "cmp - <(tr abc ABC <in)");
	ck_assert_int_eq(figure("restarts_total"), 0);
}

static const char *unless_python(void)
{
	return system("command -v python3 >/dev/null") ? "python3 is not installed" : NULL;
}

static const char *unless_node(void)
{
	return system("command -v node >/dev/null") ? "node is not installed" : NULL;
}

TEST(the_manuals_python_worker_runs_as_printed, .skip = unless_python)
{
	run_example(0);
}

TEST(the_manuals_node_worker_runs_as_printed, .skip = unless_node)
{
	run_example(1);
}

TEST(the_manuals_shell_worker_runs_as_printed)
{
	run_example(2);
}
