/* The order and the times that `logs` gives. */
#include "tests/system/cli.h"

#define STAMP "'^20[0-9-]*T[0-9:.]*Z '"

/* Each line is written only when the one before has been captured. */
static void run_job_that_alternates(void)
{
	run("vixctl handle --shell 'echo 1; hold a; echo 2 >&2; hold b; echo 3'");
	AWAIT(strcmp(run("vixctl logs 2>&1"), "1") == 0);
	run("date -u +%%FT%%T.%%6NZ >between");
	gate_open("a");
	AWAIT(strcmp(run("vixctl logs 2>&1"), "1\n2") == 0);
	gate_open("b");
	run("vixctl wait");
}

TEST(the_two_streams_come_in_the_order_in_which_they_were_read)
{
	daemon_start("");
	run_job_that_alternates();
	expect_output("1\n2\n3", "vixctl logs 2>&1");
	expect_output("2\n3", "vixctl logs --tail 1 2>&1");
	expect_output("1\n3", "vixctl logs 2>/dev/null");
}

TEST(timestamps_say_when_each_line_was_read)
{
	daemon_start("");
	run_job_that_alternates();
	expect_output("1\n\n2\n3", "{ vixctl logs --timestamps 2>&1; sed 's/$/ /' between; } | "
				   "LC_ALL=C sort | sed s/" STAMP "//");
	run("vixctl handle printf 'a\\nb'; vixctl wait");
	expect_output("2", "vixctl logs -t | grep -c " STAMP "'[ab]$'");
}

TEST(output_of_format_1_is_read_stream_by_stream_and_has_no_times)
{
	daemon_start("");
	run_job_that_alternates();
	run("cd state/logs/0/0; rm 1/1.timeline; mv 1.std* 1/");
	expect_output("1\n3\n2", "vixctl logs 2>&1");
	expect_output("- 2", "vixctl logs -t 2>&1 >/dev/null");
}

TEST(the_timeline_of_a_byte_at_a_time_stays_within_max_log)
{
	daemon_start_configured("[daemon]\nmax-log = 100\n");
	run("vixctl handle --shell 'for i in $(seq 40); do /bin/echo; /bin/echo >&2; done'; "
	    "vixctl wait");
	ck_assert_int_le(run_number("wc -c <state/logs/0/0/1/1.timeline"), 100);
	expect_output("80", "vixctl logs 2>&1 | wc -c");
}

TEST(logs_fails_for_a_running_job_that_has_been_silent_since_its_output_went, .rounds = 2)
{
	daemon_start("");
	int id = run_number("vixctl handle --shell 'echo first; hold a'");

	AWAIT(shell("vixctl logs %d", id).size > 0);
	expect_output("first", "vixctl logs %d", id);
	if (_i)
		run("mv state/logs elsewhere");
	else
		run("rm -r state/logs");
	expect_refusal(125, "is missing 6B of its output", "vixctl logs %d", id);
	gate_open("a");
}

TEST(timestamps_of_the_next_job_begin_a_line)
{
	daemon_start("");
	run("vixctl map printf ::: a b");
	expect_output("a\nb", "vixctl logs -t 1 2 | sed s/" STAMP "//");
}

TEST(a_selection_passes_over_the_jobs_that_can_have_no_logs)
{
	daemon_start("");
	run("vixctl submit -l x echo shown; vixctl map -l x --call echo ::: a b");
	expect_refusal(125, "no job that has logs matches", "vixctl logs -l x");
	run("vixctl map -l x echo ::: stored");
	expect_output("stored", "vixctl logs -l x");
}

TEST(a_selection_takes_a_workers_job_that_has_printed_nothing)
{
	file_write("app", "echo ready >&3\n"
			  "while read -r -u 3 _; do echo working; echo ok 0 >&3; done\n");
	daemon_start_configured(run("echo '[worker app]'; echo command = bash $PWD/app"));
	run("vixctl handle --hold -l x --call app");
	expect_output("", "vixctl logs -l x");
	run("vixctl release 1");
	expect_output("working", "vixctl logs --follow -l x");
}

TEST(a_long_output_is_whole_and_in_order_whether_or_not_its_file_can_be_opened, .rounds = 2)
{
	daemon_start("");
	run("seq 3000000 >a; echo between >b; cat a b a >all");
	run("vixctl handle --shell 'cat a; hold a; cat b >&2; hold b; cat a'");
	AWAIT(shell("vixctl logs | cmp -s - a").status == 0);
	gate_open("a");
	AWAIT(strcmp(run("vixctl logs 2>&1 >/dev/null"), "between") == 0);
	gate_open("b");
	run("vixctl wait");
	if (_i) /* where format 1 has it, which is not the path that the daemon names */
		run("cd state/logs/0/0; mv 1.std* 1/");
	run("vixctl logs 2>&1 | cmp - all");
	run("vixctl logs --tail 4000000 2>/dev/null | cmp - <(tail -n 4000000 <(cat a a))");
}

TEST(an_output_file_that_is_cut_short_while_it_is_read_is_an_error)
{
	daemon_start("");
	run("vixctl handle head -c 12000000 /dev/zero; vixctl wait");
	expect_refusal(125, "cannot read the job's output file",
		       "set -o pipefail; vixctl logs | "
		       "{ head -c 2000000; : >state/logs/0/0/1.stdout; cat; } >/dev/null");
}
