#include "tests/system/cli.h"

/* Runs the rest of the line with a standard output whose reader has gone. */
#define INTO_BROKEN_PIPE "exec 3> >(:); wait $!; >&3 "

TEST(shell_text_that_was_not_found_as_a_program_is_pointed_to_the_shell)
{
	daemon_start("");
	run("vixctl post 'a && b'; vixctl post no-such-program");
	expect_refusal(127, "use --shell", "vixctl wait 1");
	expect_contains(run("vixctl show 1"), "use --shell");
	expect_lacks(shell("vixctl wait 2").errors, "--shell");
}

/* vixctl gives the daemon a second to answer, and then times out by itself in other words. */
static struct outcome wait_for_no_time(const char *ids)
{
	struct outcome outcome;

	AWAIT(!strstr((outcome = shell("vixctl wait --timeout 0 %s", ids)).errors,
		      "not answering"));
	return outcome;
}

TEST(of_several_jobs_the_first_named_that_failed_gives_the_code)
{
	daemon_start("");
	run("vixctl post true; vixctl post --shell 'hold a; exit 4'; vixctl post --shell 'exit 5'");

	struct process *waiter = process_start("vixctl wait 1-3");

	await_state(3, "failed");
	expect_refusal(125, "99", "vixctl wait 2 99");

	const struct outcome impatient = wait_for_no_time("2 3");

	ck_assert_int_eq(impatient.status, 120);
	ck_assert_int_eq(count_lines(impatient.errors), 1);
	expect_contains(impatient.errors, "ran out of time");
	gate_open("a");
	ck_assert_int_eq(process_finish(waiter).status, 4);
	expect_refusal(5, "job 3 failed with exit code 5", "vixctl wait 3 2 1");
}

TEST(a_code_that_vixctl_also_uses_is_explained_and_others_are_not)
{
	daemon_start("");
	ck_assert_str_eq(shell("vixctl submit --shell 'exit 3'").errors, "");
	expect_refusal(124, "failed with exit code 124", "vixctl submit --shell 'exit 124'");
	expect_refusal(124, "timed out", "vixctl submit --timeout 1ms hold a");
	expect_refusal(121, "was skipped", "vixctl wait $(vixctl post --after 1 true)");
	expect_refusal(1, "failed: ", "vixctl submit --call sleep never");
}

TEST(verbs_without_an_id_take_the_newest_job)
{
	daemon_start("");
	expect_refusal(125, "job", "vixctl wait");
	run("vixctl post echo old; vixctl post --shell 'echo new; exit 6'");
	expect_status(6, "vixctl wait");
	expect_output("new", "vixctl logs");
	expect_output("2", "vixctl show --json | jq .id");
	expect_output("newest", "vixctl handle --call echo newest >/dev/null; vixctl result");
}

TEST(a_range_of_ids_with_many_refusals_is_summed_up)
{
	daemon_start("");
	run("vixctl post --delay 1h true");

	struct outcome outcome = shell("vixctl cancel 1-1000");

	ck_assert_int_eq(outcome.status, 125);
	ck_assert_int_eq(count_lines(outcome.errors), 11);
	expect_contains(outcome.errors, "989 more refused, and 1 job changed");
	expect_state(1, "cancelled");
}

TEST(output_that_cannot_be_written_is_a_failure)
{
	static const char *const lines[] = {
		"list",
		"list --json",
		"show",
		"metrics",
		"logs 1",
		"logs -f 1",
		"clear",
		"wait --any 1",
		"submit --call echo x",
		"submit --stdin echo x",
	};

	daemon_start("");
	run("vixctl wait $(vixctl post echo x)");
	for (size_t index = 0; index < ARRAY_LENGTH(lines); index++) {
		expect_refusal(125, "No space left", "vixctl %s >/dev/full", lines[index]);
		expect_refusal(125, "cannot write", "vixctl %s >&-", lines[index]);
	}
}

/* If the write that fails is that of a full buffer, the last flush may find nothing to write. */
TEST(a_write_error_has_its_cause_wherever_the_buffer_ends)
{
	for (int buffer = 4096; buffer <= 8192; buffer *= 2)
		for (int size = buffer - 1; size <= buffer + 1; size++)
			expect_refusal(125, "No space left",
				       "vixctl post --dry-run -l x echo %0*d >/dev/full",
				       size - (int)strlen("echo  # --label x"), 0);
}

TEST(an_id_that_cannot_be_printed_is_in_the_message)
{
	daemon_start("");
	expect_refusal(125, "job 1 was accepted", "vixctl post true >&-");
	expect_refusal(125, "job 2 was accepted", INTO_BROKEN_PIPE "vixctl post true");
	run("vixctl wait 1 2");
}

TEST(a_broken_pipe_is_never_taken_for_the_fate_of_the_job)
{
	daemon_start("");
	run("vixctl post --shell 'echo x; hold a'");
	expect_refusal(125, "Broken pipe", INTO_BROKEN_PIPE "vixctl logs --follow 1");
	expect_refusal(125, "Broken pipe", INTO_BROKEN_PIPE "vixctl submit --call echo x");
	ck_assert_str_eq(shell(INTO_BROKEN_PIPE "vixctl list").errors, "");
	run("vixctl cancel 1");
	expect_status(123, INTO_BROKEN_PIPE "vixctl wait 1 2>&1");
}

TEST(a_submitted_command_finds_closed_descriptors_unusable)
{
	daemon_start("");
	expect_status(1, "vixctl submit cat <&-");
	expect_status(1, "vixctl submit echo x >&-");
	expect_status(7, "vixctl submit --shell 'exit 7' <&- >&- 2>&-");
}

TEST(ctrl_c_waits_for_the_end_of_a_submitted_job_and_another_kills_it)
{
	daemon_start("--kill-grace 1h");

	struct process *client = process_start(
		"exec vixctl submit --shell 'trap \"exec hold b\" TERM; hold a & wait'");

	await_arrival("a", 1);
	process_signal(client, SIGINT);

	pid_t lingering = await_arrival("b", 1);

	ck_assert(process_is_running(client));
	process_signal(client, SIGINT);
	ck_assert_int_eq(process_finish(client).status, 123);
	ck_assert(!pid_is_alive(lingering));
}

TEST(ctrl_c_at_a_terminal_stops_the_loop_of_a_shell, .rounds = 2)
{
	const char *line = text("for gate in a b; do vixctl %s; done",
				_i == 0 ? "submit hold $gate" : "map hold <<<$gate");

	daemon_start("");
	gate_open("b");

	struct process *terminal =
		process_start("(hold c; printf '\\3') | %s", on_terminal(80, line));

	await_arrival("a", 1);
	gate_open("c");
	ck_assert_int_eq(process_finish(terminal).status, 128 + SIGINT);
	expect_state(1, "cancelled");
	ck_assert_int_eq(gate_arrivals("b"), 0);
}

TEST(only_a_terminal_is_told_of_the_wait_for_a_slot)
{
	daemon_start("--slots 1");
	expect_output("", "%s", on_terminal(80, "vixctl submit true"));
	run("vixctl post hold a");

	struct process *watched = process_start("%s", on_terminal(80, "vixctl submit echo ran"));

	AWAIT(strstr(process_output(watched), "job 3 is waiting for a slot"));

	struct process *piped = process_start("vixctl submit true");

	AWAIT(daemon_metrics()->pending_tasks == 2);
	gate_open("a");
	expect_contains(process_finish(watched).output, "\nran\n");
	ck_assert_str_eq(process_finish(piped).errors, "");
}

TEST(a_submit_whose_daemon_dies_says_that_the_outcome_is_unknown)
{
	daemon_start("");

	struct process *client = process_start("vixctl submit hold a");

	await_arrival("a", 1);
	daemon_kill();

	struct outcome outcome = process_finish(client);

	ck_assert_int_eq(outcome.status, 119);
	ck_assert_int_eq(count_lines(outcome.errors), 1);
	daemon_start_again();
}
