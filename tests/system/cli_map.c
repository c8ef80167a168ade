#include "tests/system/cli.h"

TEST(awkward_names_reach_a_command_and_shell_text_unchanged)
{
	daemon_start("");
	run("mkdir in; cd in; touch -- 'a b' \"it's\" '\"' $'x\\ny' -rf $'\\xff' '*' '{}' "
	    "'$(touch ..; touch run)'");
	run("cd in; printf '%%s\\0' * >../items; vixctl map -0 -- gzip -- <../items");
	run("vixctl map -0 --cwd in --shell 'gunzip -- \"{}.gz\"' <items");
	run("cd in; printf '%%s\\0' * | cmp - ../items");
}

TEST(lines_from_any_editor_give_the_same_jobs)
{
	daemon_start("");
	expect_output("1\n2", "printf '\\xef\\xbb\\xbfone\\r\\n\\r\\ntwo too' | "
			      "vixctl map --no-wait --label '<{}>' echo {}.in x{}");
	expect_output("one.in xone\ntwo too.in xtwo too", "vixctl logs -f 1; vixctl logs -f 2");
	expect_output("<two too>", "vixctl show --json | jq -r .label");
	expect_output("", "vixctl map false");
}

TEST(the_item_can_be_given_in_a_variable)
{
	daemon_start("");
	expect_output("<a b> a b",
		      "echo 'a b' | vixctl map --env 'ITEM=<{}>' --shell 'echo \"$ITEM\" {}'");
}

TEST(failures_are_summed_up_and_the_earliest_item_gives_the_code)
{
	daemon_start("--slots 2");

	struct process *map = process_start(
		"printf '%%s\\n' 0 4 5 | vixctl map --shell '[ {} != 4 ] || hold a; exit {}'");

	AWAIT(daemon_metrics()->failed_tasks == 1);
	gate_open("a");

	struct outcome outcome = process_finish(map);

	ck_assert_int_eq(outcome.status, 4);
	expect_contains(outcome.errors, "job 3 failed with exit code 5");
	expect_contains(outcome.errors, "2 of 3 jobs did not complete");
	expect_contains(outcome.errors, "vixctl logs 2; run again: vixctl retry 2 3\n");
}

TEST(the_summary_of_many_failures_is_short_and_its_advice_touches_no_others)
{
	daemon_start("");
	expect_status(1, "vixctl post false; vixctl wait");

	struct outcome outcome = shell("seq 50 | vixctl map --call sleep 'x{}'");

	ck_assert_int_eq(outcome.status, 1);
	ck_assert_int_eq(count_lines(outcome.errors), 12);
	expect_contains(outcome.errors, "50 of 50 jobs did not complete (jobs 2-51)");
	expect_contains(outcome.errors, "vixctl show 2; run again: vixctl retry 2-51\n");
}

TEST(the_advice_on_scattered_failures_is_short_and_reruns_just_those)
{
	daemon_start("");
	expect_status(1, "vixctl post false; vixctl wait");
	expect_contains(shell("seq 50 | vixctl map --shell '[ $(({} %% 2)) = 0 ]'").errors,
			"run again: vixctl retry --failed 2-51\n");
	run("vixctl retry --failed 2-51; vixctl wait --idle");
	expect_output("76", "vixctl list --json | jq -s 'map(.attempts) | add'");
}

TEST(a_job_starts_before_the_input_has_ended)
{
	daemon_start("");

	struct process *map = process_start("(echo a; hold b; echo c) | vixctl map hold");

	await_arrival("a", 1);
	gate_open("a");
	gate_open("b");
	gate_open("c");
	ck_assert_int_eq(process_finish(map).status, 0);
	ck_assert_int_eq(gate_arrivals("c"), 1);
}

TEST(endless_input_is_read_only_so_far_ahead_and_ctrl_c_cancels_it_all)
{
	daemon_start("");
	run("vixctl pause; vixctl post true");

	struct process *map = process_start("exec vixctl map --call echo < <(yes)");

	AWAIT(daemon_metrics()->pending_tasks >= 20001);
	process_signal(map, SIGINT);

	struct outcome outcome = process_finish(map);

	ck_assert_int_eq(outcome.status, 123);
	expect_contains(outcome.errors, "cancelled 20000 jobs");
	ck_assert_int_eq(daemon_metrics()->pending_tasks, 1);
}

TEST(ctrl_c_returns_when_the_running_jobs_have_ended)
{
	daemon_start("--slots 1");

	struct process *map = process_start("exec vixctl map hold <<<$'a\\nb'");
	pid_t running = await_arrival("a", 1);

	process_signal(map, SIGINT);
	ck_assert_int_eq(process_finish(map).status, 123);
	ck_assert(!pid_is_alive(running));
	expect_state(2, "cancelled");
}

TEST(ctrl_c_leaves_the_jobs_of_no_wait_alone)
{
	daemon_start("");

	struct process *map = process_start("exec vixctl map --no-wait hold < <(echo a; hold b)");

	AWAIT(strcmp(process_output(map), "1\n") == 0);
	process_signal(map, SIGINT);
	ck_assert_int_eq(process_finish(map).status, 128 + SIGINT);
	gate_open("a");
	gate_open("b");
	run("vixctl wait 1");
}

TEST(a_refusal_or_bad_input_stops_the_reading_with_one_line)
{
	daemon_start("");
	expect_refusal(125, "nowhere", "vixctl map --queue nowhere true < <(yes)");
	expect_refusal(125, "add -0", "vixctl map true </dev/zero");
	expect_refusal(125, "longer than", "vixctl map true < <(tr '\\0' x </dev/zero)");
	expect_refusal(125, "cannot read", "vixctl map true <&-");
	expect_refusal(125, "1 became jobs", "printf 'a\\nb\\0' | vixctl map touch");
	ck_assert(file_exists("a"));
}

TEST(map_rides_out_a_restart)
{
	daemon_start("--slots 1");

	struct process *map = process_start("vixctl map hold <<<$'a\\nb'");

	await_arrival("a", 1);
	AWAIT(daemon_metrics()->pending_tasks == 1);
	run("vixctl shutdown --drain detach");
	ck_assert_int_eq(daemon_wait(), 0);
	gate_open("a");
	gate_open("b");
	daemon_start_again();
	ck_assert_int_eq(process_finish(map).status, 0);
	ck_assert_int_eq(gate_arrivals("a") + gate_arrivals("b"), 2);
}

TEST(a_terminal_shows_counts_and_the_time_left)
{
	daemon_start("");
	gate_open("a");

	struct process *map = process_start("%s", on_terminal(80, "vixctl map hold <<<$'a\\nb'"));

	AWAIT(strstr(process_output(map), "#-") && strstr(process_output(map), "] 1/2 done, "));
	gate_open("b");

	const char *screen = process_finish(map).output;

	expect_contains(screen, "s left");
	expect_contains(screen, "\r\033[Kvixctl: 2 jobs completed in ");
}

TEST(output_on_a_terminal_is_not_overwritten_by_the_bar)
{
	daemon_start("");

	struct process *map = process_start(
		"%s", on_terminal(80, "vixctl map --shell 'hold {}; printf {}' ::: a b"));

	AWAIT(strstr(process_output(map), "0/2 done"));
	gate_open("a");
	AWAIT(strstr(process_output(map), "\r\033[Ka"));
	gate_open("b");
	expect_contains(process_finish(map).output, "\r\033[Kab\nvixctl: 2 jobs completed in ");
}
