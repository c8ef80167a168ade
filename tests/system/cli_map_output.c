/* What map prints, and how it stops and goes on. */
#include "tests/system/cli.h"

#define AWAIT_OUTPUT(process, expected) AWAIT(strcmp(process_output(process), expected) == 0)

static int peak_kilobytes(const struct process *process)
{
	return run_number("awk '/^VmHWM/ { print $2 }' /proc/%d/status", process_id(process));
}

TEST(output_comes_whole_and_in_order_as_soon_as_its_turn_has_come)
{
	daemon_start("--slots 3");

	struct process *map = process_start(
		"vixctl map --shell 'echo {}1; echo {}! >&2; hold {}; echo {}2' ::: a b c");

	gate_open("b");
	AWAIT(daemon_metrics()->completed_tasks == 1);
	ck_assert_str_eq(process_output(map), "");
	gate_open("a");
	AWAIT_OUTPUT(map, "a1\na2\nb1\nb2\n");
	gate_open("c");

	struct outcome outcome = process_finish(map);

	ck_assert_int_eq(outcome.status, 0);
	ck_assert_str_eq(outcome.output, "a1\na2\nb1\nb2\nc1\nc2\n");
	ck_assert_str_eq(outcome.errors, "a!\nb!\nc!\n");
}

TEST(unordered_output_comes_as_jobs_end)
{
	daemon_start("--slots 2");

	struct process *map =
		process_start("vixctl map --unordered --shell 'hold {}; echo {}' ::: a b");

	gate_open("b");
	AWAIT_OUTPUT(map, "b\n");
	gate_open("a");
	ck_assert_str_eq(process_finish(map).output, "b\na\n");
}

TEST(a_tag_is_one_line_and_begins_every_line)
{
	daemon_start("");
	expect_output("a\\nb\t1\na\\nb\t2\nc\t1\nc\t2",
		      "vixctl map --tag --shell ': {}; printf \"1\\n2\"' ::: $'a\\nb' c");
	run("vixctl map --tag seq ::: 200000 | cmp - <(seq 200000 | sed 's/^/200000\\t/')");
}

TEST(no_output_leaves_it_in_the_logs)
{
	daemon_start("");
	expect_output("", "vixctl map --no-output echo ::: a");
	expect_output("a", "vixctl logs");
}

TEST(its_jobs_are_kept_and_push_no_others_out_of_the_history)
{
	daemon_start_configured("[daemon]\nhistory = 5\n");
	run("vixctl post echo early; vixctl wait 1; seq 40 | vixctl map echo | cmp - <(seq 40)");
	expect_output("early\n1", "vixctl logs 1; vixctl logs 2");
}

TEST(a_job_that_retries_gives_its_last_attempt_and_one_that_fails_what_it_wrote)
{
	daemon_start("");

	struct outcome outcome = shell("vixctl map --retries 1 --backoff 1ms "
				       "--shell 'echo {}$VIX_ATTEMPT; [ {} = b ]' ::: a b");

	ck_assert_int_eq(outcome.status, 1);
	ck_assert_str_eq(outcome.output, "a2\nb1\n");
}

TEST(results_of_any_size_are_printed_as_lines)
{
	daemon_start("");
	run("{ seq 3000; head -c 3000000 /dev/zero | tr '\\0' x; echo; seq 9; } >items");
	run("vixctl map --call echo <items | cmp - items");
}

TEST(a_huge_output_behind_a_slow_reader_arrives_whole_and_is_not_held, .seconds = 180)
{
	daemon_start("--slots 2");

	/* A sanitizer would otherwise hold on to what is freed. */
	struct process *map = process_start(
		"mkfifo pipe; (hold a; wc -c; hold b) <pipe >count & "
		"ASAN_OPTIONS=$ASAN_OPTIONS:quarantine_size_mb=1 exec vixctl map "
		"--shell 'head -c {} /dev/zero; [ {} != 1 ] || hold c' ::: 200M 200M 1 >pipe");

	AWAIT(daemon_metrics()->completed_tasks == 2);
	gate_open("a");
	AWAIT(run_number("awk '/^wchar/ { print int($2 / 2^20) }' /proc/%d/io", process_id(map)) >=
	      400);
	ck_assert_int_lt(peak_kilobytes(map), 100 << 10);
	gate_open("b");
	gate_open("c");
	ck_assert_int_eq(process_finish(map).status, 0);
	AWAIT(strcmp(file_read("count"), "419430401\n") == 0);
}

TEST(a_slow_first_job_does_not_hold_back_those_behind_it, .seconds = 180)
{
	daemon_start("");
	run("vixctl post hold a; vixctl handle --key k0 --after 1 --call echo 0");

	struct process *map = process_start("seq 0 30000 | vixctl map --key k{} --call echo >out");

	AWAIT(daemon_metrics()->completed_tasks == 30000);
	ck_assert_str_eq(file_read("out"), "");
	gate_open("a");
	ck_assert_int_eq(process_finish(map).status, 0);
	run("seq 0 30000 | cmp - out");
}

TEST(a_closed_pipe_cancels_the_rest)
{
	daemon_start("--slots 1");

	struct outcome outcome = shell(
		"vixctl map --shell 'seq {}; [ {} != 1 ] || hold a' ::: 500000 1 2 | head -1");

	ck_assert_int_eq(outcome.status, 125);
	ck_assert_str_eq(outcome.output, "1\n");
	ck_assert_str_eq(outcome.errors, "vixctl: cannot write to standard output: Broken pipe; "
					 "cancelled 2 jobs; 1 had completed (jobs 1-3)\n");
	expect_state(3, "cancelled");
}

TEST(output_that_was_not_stored_ends_the_output_and_is_an_error)
{
	daemon_start_configured("[daemon]\nmax-log = 4\n");

	struct outcome outcome = shell("vixctl map seq ::: 1 900000 2");

	ck_assert_int_eq(outcome.status, 125);
	ck_assert_str_eq(outcome.output, "1\n1\n2\n");
	expect_contains(outcome.errors, "the output ends here, as that of job 2 is not whole: ");
	expect_contains(outcome.errors, "passed max-log");
	expect_state(3, "completed");
}

TEST(output_that_is_gone_before_its_turn_is_an_error)
{
	daemon_start("--slots 2");
	run("vixctl map --resume r echo ::: a b c; rm state/logs/0/0/2.stdout");

	struct outcome outcome = shell("vixctl map --resume r echo ::: a b c");

	ck_assert_int_eq(outcome.status, 125);
	ck_assert_str_eq(outcome.output, "a\n");
	expect_contains(outcome.errors, "job 2 is missing 2B of its output");
}

TEST(ctrl_c_is_heard_while_the_reader_takes_nothing)
{
	daemon_start("--slots 2");

	struct process *map = process_start(
		"mkfifo pipe; (head -c 1; hold b) <pipe >first & "
		"exec vixctl map --shell '[ {} != a ] || hold a; seq {}' ::: 900000 a >pipe");

	await_arrival("a", 1);
	await_arrival("b", 1);
	process_signal(map, SIGINT);
	AWAIT(!process_is_running(map));
	gate_open("b");

	struct outcome outcome = process_finish(map);

	ck_assert_int_eq(outcome.status, 123);
	ck_assert_str_eq(outcome.errors, "vixctl: cancelled 1 job; 1 had completed (jobs 1,2)\n");
}

TEST(ctrl_c_leaves_the_jobs_that_were_joined_and_says_so)
{
	daemon_start("--slots 2");
	run("vixctl post --key a hold a");

	struct process *map = process_start("exec vixctl map --key {} hold ::: a b b");

	await_arrival("b", 1);
	process_signal(map, SIGINT);

	struct outcome outcome = process_finish(map);

	ck_assert_int_eq(outcome.status, 119);
	expect_contains(outcome.errors, "job 1 was there before, and goes on");
	expect_state(1, "running");
	expect_state(2, "cancelled");
	gate_open("a");
}

TEST(a_key_that_joins_other_work_is_mentioned)
{
	daemon_start("");
	run("vixctl handle --key a --once echo old; vixctl wait");
	expect_refusal(0, "job 1 has the key of item 1, but other work or options",
		       "vixctl map --no-output --key {} --once echo ::: a");
}

TEST(fail_fast_starts_no_more_and_lets_running_jobs_end)
{
	daemon_start("--slots 2");

	struct process *map = process_start(
		"vixctl map --fail-fast --shell 'hold {}; echo {}; [ {} != b ]' ::: a b c c");

	await_arrival("a", 1);
	gate_open("b");
	AWAIT(daemon_metrics()->failed_tasks == 1);
	gate_open("a");

	struct outcome outcome = process_finish(map);

	ck_assert_int_eq(outcome.status, 1);
	ck_assert_str_eq(outcome.output, "a\nb\n");
	expect_contains(outcome.errors, "--fail-fast started no more");
	ck_assert_int_eq(daemon_metrics()->submitted_tasks, 2);
}

TEST(fail_fast_withdraws_a_job_that_is_still_queued)
{
	daemon_start("--slots 2");
	run("vixctl pause");

	struct process *map = process_start("vixctl map --fail-fast true ::: 1 2 3");

	AWAIT(daemon_metrics()->pending_tasks == 2);
	run("vixctl cancel 1");

	struct outcome outcome = process_finish(map);

	ck_assert_int_eq(outcome.status, 123);
	expect_contains(outcome.errors, "2 of 2 jobs did not complete");
	expect_contains(outcome.errors, "and cancelled 1 job\n");
	expect_state(2, "cancelled");
}

TEST(fail_fast_takes_slots_that_are_added_while_it_runs)
{
	daemon_start("--slots 2");

	struct process *map = process_start("vixctl map --fail-fast hold ::: a a a");

	await_arrival("a", 2);
	run("vixctl queue default --slots 3");
	await_arrival("a", 3);
	gate_open("a");
	ck_assert_int_eq(process_finish(map).status, 0);
}

TEST(fail_fast_queues_no_job_for_the_slot_of_one_that_may_fail, .rounds = 2)
{
	daemon_start("--slots 2");
	if (_i)
		run("vixctl post hold c");

	struct process *map = process_start(
		"vixctl map --fail-fast --slots %d --shell 'touch ran{}; hold {}; false' ::: a b",
		2 - _i);

	await_arrival("a", 1);
	gate_open("a");
	gate_open("b");
	ck_assert_int_eq(process_finish(map).status, 1);
	expect_output("rana", "echo ran?");
	gate_open("c");
}

static const char *const demands[] = {"--need licence=2", "--memory 600M", "--need licence",
				      "--need card=2"};

TEST(fail_fast_queues_no_job_for_the_resource_of_one_that_may_fail, .rounds = ARRAY_LENGTH(demands))
{
	daemon_start_configured("[daemon]\nslots = 4\nmemory = 1G\n[resource licence]\namount = 2\n"
				"[resource card]\nitems = 0 0 0 1\n");
	if (_i == 2) {
		run("vixctl post --need licence hold c");
		await_arrival("c", 1);
	}

	struct process *map = process_start(
		"vixctl map --fail-fast %s --shell 'touch ran{}; hold {}; false' ::: a b",
		demands[_i]);

	await_arrival("a", 1);
	gate_open("b");
	gate_open("a");
	ck_assert_int_eq(process_finish(map).status, 1);
	expect_output("rana", "echo ran?");
	gate_open("c");
}

TEST(fail_fast_queues_no_job_to_wait_for_a_rate)
{
	daemon_start("");
	run("vixctl queue slow --slots 4 --rate 1/h");

	struct process *map =
		process_start("vixctl map --fail-fast -q slow --shell 'hold {}; false' ::: a b c");

	await_arrival("a", 1);
	gate_open("a");
	ck_assert_int_eq(process_finish(map).status, 1);
	expect_output("1", "vixctl list --ids");
}

TEST(fail_fast_takes_each_turn_of_a_rate)
{
	daemon_start("");
	run("vixctl queue slow --slots 4 --rate 50/s");

	struct process *map = process_start("vixctl map --fail-fast -q slow hold ::: a a a");

	await_arrival("a", 3);
	gate_open("a");
	ck_assert_int_eq(process_finish(map).status, 0);
}

TEST(fail_fast_takes_a_slot_or_a_resource_that_another_job_frees, .rounds = 2)
{
	const char *need = _i ? "--need licence" : "";

	daemon_start_configured(
		text("[daemon]\nslots = %d\n[resource licence]\namount = 2\n", _i ? 4 : 2));
	run("vixctl post %s hold c", need);
	await_arrival("c", 1);

	struct process *map = process_start("vixctl map --fail-fast %s hold ::: a b", need);

	await_arrival("a", 1);
	gate_open("c");
	await_arrival("b", 1);
	gate_open("a");
	gate_open("b");
	ck_assert_int_eq(process_finish(map).status, 0);
}

TEST(a_dry_run_of_resume_prints_only_what_would_be_queued)
{
	daemon_start("");
	run("touch a");
	ck_assert_int_eq(shell("vixctl map --resume r ls ::: a b").status, 2);
	run("vixctl map --resume r --no-wait --hold ls ::: c");
	expect_output("ls b\nls a\nls d", "vixctl map --resume r --dry-run ls ::: a b c a d");
	expect_output("1-3", "vixctl list --ids");
}

#define RESUMED "vixctl map --resume r --shell 'echo {} >>ran; hold {}; echo {}; [ -e ok{} ]'"

TEST(resume_skips_what_completed_joins_what_is_unfinished_and_runs_the_rest)
{
	daemon_start("--slots 1");
	run("touch oka okc");
	gate_open("a");
	gate_open("b");

	struct process *first = process_start("exec " RESUMED " ::: a b c");

	await_arrival("c", 1);
	process_signal(first, SIGKILL);
	process_finish(first);
	run("touch okb");

	struct process *second = process_start(RESUMED " ::: a c b a");

	AWAIT(daemon_metrics()->pending_tasks == 2);
	gate_open("c");

	struct outcome outcome = process_finish(second);

	ck_assert_int_eq(outcome.status, 0);
	ck_assert_str_eq(outcome.output, "a\nc\nb\na\n");
	ck_assert_str_eq(file_read("ran"), "a\nb\nc\nb\na\n");
}

#define PAY "vixctl map --resume pay -l pay --shell 'test -e ok && echo {} >>paid' ::: a b"

TEST(retry_does_not_repeat_what_a_resumed_run_has_done)
{
	daemon_start("--slots 1");
	expect_status(1, PAY);
	expect_status(1, PAY);
	run("touch ok; " PAY);
	expect_output("1-4", "vixctl list --ids --state failed");
	expect_refusal(125, "superseded", "vixctl retry 1");
	shell("vixctl retry --failed -l pay");
	run("vixctl wait --idle");
	expect_output("a\nb", "sort paid");
}

TEST(a_resumed_item_supersedes_its_failure_when_it_is_accepted_and_not_before)
{
	daemon_start("");
	expect_status(1, "vixctl map --resume r false ::: a b");
	run("vixctl map --resume r --dry-run false ::: a b");
	expect_refusal(125, "job 99", "vixctl map --resume r --after 99 false ::: a b");
	run("vixctl map --resume r --no-wait --hold false ::: a");
	daemon_kill();
	daemon_start_again();
	expect_refusal(125, "superseded", "vixctl retry 1");
	run("vixctl retry 2");
}

#define STUBBORN \
	"vixctl map --resume r --no-wait %s --shell 'trap \"hold b\" TERM; hold {} & wait' ::: a"

/* Job 1 is being cancelled until the gate "b" opens. */
static void begin_slow_cancel(void)
{
	daemon_start_configured("[daemon]\nkill-grace = 1h\n");
	run(STUBBORN, "");
	await_arrival("a", 1);
	run("vixctl cancel 1");
	await_arrival("b", 1); /* or it might complete before its keeper hears of the cancel */
}

TEST(resume_supersedes_a_job_that_was_still_being_cancelled)
{
	begin_slow_cancel();
	expect_output("2", STUBBORN, "");
	expect_state(1, "running");
	gate_open("b");
	gate_open("a");
	run("vixctl wait 2");
	expect_refusal(125, "superseded", "vixctl retry 1");
}

TEST(a_job_that_ends_after_its_successor_was_accepted_is_superseded_at_once)
{
	begin_slow_cancel();
	expect_output("2", STUBBORN, "--hold");
	gate_open("b");
	expect_status(123, "vixctl wait 1");
	expect_refusal(125, "superseded", "vixctl retry 1");
}

TEST(once_supersedes_a_job_that_lies_behind_another_failure_with_its_key)
{
	daemon_start("");
	expect_status(1, "vixctl map --key {} --once false ::: a");
	expect_status(1, "vixctl map --key {} false ::: a");
	run("vixctl map --key {} --once true ::: a");
	expect_refusal(125, "superseded", "vixctl retry 1");
}

TEST(a_job_with_once_is_superseded_while_a_completed_job_with_its_key_is_on_record)
{
	daemon_start("");
	expect_status(1, "vixctl map --key {} --once false ::: a");
	run("vixctl map --key {} true ::: a");
	expect_refusal(125, "superseded", "vixctl retry 1");
	run("vixctl forget 2 && vixctl retry 1");
}

TEST(once_supersedes_no_job_that_was_given_without_it)
{
	daemon_start("");
	expect_status(1, "vixctl map --key {} false ::: a");
	run("vixctl map --key {} --once true ::: a; vixctl retry 1");
}

TEST(resume_runs_again_under_another_name_command_variable_or_directory)
{
	daemon_start("");
	for (int round = 0; round < 2; round++) {
		run("mkdir -p d; vixctl map --resume r echo ::: a; vixctl map --resume s echo ::: "
		    "a;"
		    "vixctl map --resume r echo -n ::: a; vixctl map --resume r -e A=1 echo ::: a;"
		    "cd d; vixctl map --resume r echo ::: a");
		expect_output("x\ny", "vixctl map --resume r --call echo ::: x y");
		ck_assert_int_eq(daemon_metrics()->completed_tasks, 7);
	}
}

/* The digest is FNV-1a of "hecho\0px\0". Another would make an upgrade run every item again. */
TEST(the_keys_of_resume_are_stable)
{
	daemon_start("");
	run("vixctl map --resume r --call echo ::: x x");
	expect_output("r:eb3590f7f005ec51159fcc7a38224846:2", "vixctl show --json | jq -r .key");
}
