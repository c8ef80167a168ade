/* Keys, and what is known of a post once it has completed. */
#include "proto/bytes.h"
#include "tests/system/harness.h"

#define IGNORE_TERM "--shell 'trap \"\" TERM; hold a'"

static void restart(bool by_crash)
{
	if (by_crash)
		daemon_kill();
	else
		daemon_stop();
	daemon_start_again();
}

TEST(a_job_that_is_being_cancelled_is_not_joined_and_its_successor_waits_for_its_end)
{
	daemon_start("--slots 2 --kill-grace 1h");
	int old = run_number("vixctl post --key k " IGNORE_TERM);

	await_arrival("a", 1);
	int new = run_number("vixctl cancel %d; vixctl post --key k -- touch ran", old);

	ck_assert_int_gt(new, old);
	expect_contains(run("vixctl show %d", new), text("job %d has the same key", old));
	gate_open("a");
	run("vixctl wait %d; test -e ran", new);
}

TEST(joining_a_job_with_other_work_or_options_is_mentioned)
{
	daemon_start("");
	int id = run_number("vixctl post --key k --delay 1h -- echo one");

	ck_assert_str_eq(shell("A=b nice vixctl post --key k --delay 1h -- echo one").errors, "");
	expect_refusal(0, "other work or options", "vixctl post --key k --delay 1h -- echo two");
	expect_refusal(0, "other work or options", "vixctl post --key k -- echo one");
	run("vixctl post --key c --delay 1h --call echo one");
	restart(false); /* which leaves the payload on disk */
	ck_assert_str_eq(shell("vixctl post --key c --delay 1h --call echo one").errors, "");
	expect_refusal(0, "other work", "vixctl post --key c --delay 1h --call echo two");
	ck_assert_int_eq(run_number("vixctl post --key k -- true"), id);
}

TEST(the_newest_replacement_wins_and_starts_when_the_holder_has_ended, .rounds = 2)
{
	daemon_start("--slots 3 --kill-grace 1h");
	int first = run_number("vixctl post --key k --retries 1 " IGNORE_TERM);

	await_arrival("a", 1);
	int second = run_number("vixctl post --key k --replace -- touch second");
	int third = run_number("vixctl post --key k --replace -- touch third");

	if (_i == 1)
		restart(true);
	expect_refusal(123, "replaced", "vixctl wait %d", second);
	expect_state(first, "running");
	expect_state(third, "waiting");
	gate_open("a");
	run("vixctl wait %d; test -e third -a ! -e second", third);
	ck_assert_int_eq(gate_arrivals("a"), 1);
}

TEST(a_restart_does_not_replace_a_dependent_that_came_back_after_the_replacement)
{
	daemon_start("");
	int needed = run_number("vixctl post --shell 'test -e mended && hold a'");
	int old = run_number("vixctl post --key k --after %d -- true", needed);

	await_state(old, "skipped");
	run("vixctl post --key k --replace --delay 1h -- true");
	run("touch mended; vixctl retry %d", needed);
	restart(true);
	gate_open("a");
	run("vixctl wait %d", old);
}

TEST(once_joins_a_completed_job_through_restarts_and_keeps_it)
{
	daemon_start("--history 1");
	int id = run_number("vixctl post --key k --shell 'echo ran >>runs'");

	run("vixctl wait %d", id);
	ck_assert_int_eq(run_number("vixctl post --key k --once --shell 'echo ran >>runs'"), id);
	run("seq 3 | vixctl map --no-wait -- true; vixctl wait --idle");
	restart(true);
	ck_assert_int_eq(run_number("vixctl post --key k --once --shell 'echo ran >>runs'"), id);
	ck_assert_str_eq(file_read("runs"), "ran\n");
	ck_assert_int_gt(run_number("vixctl forget %d; vixctl post --key k --once -- true", id),
			 id);
}

TEST(once_runs_the_work_again_after_a_failure_and_only_once_among_rivals)
{
	daemon_start("");
	expect_status(1, "vixctl wait $(vixctl post --key k --once -- false)");
	expect_output("1", "for n in {1..20}; do vixctl post --key k --once --shell "
			   "'echo ran >>runs' & done | sort -u | wc -l");
	run("vixctl wait --idle");
	ck_assert_str_eq(file_read("runs"), "ran\n");
}

TEST(once_gives_the_result_of_a_posted_call_that_has_completed)
{
	daemon_start("");
	run("vixctl wait $(vixctl post --key k --call echo hi)");
	expect_output("hi", "vixctl result $(vixctl handle --key k --once --call echo hi)");
}

static void send_keyed_post(int connection, uint64_t tag, Vix__Options options)
{
	Vix__Request request = VIX__REQUEST__INIT;
	Vix__Job job = VIX__JOB__INIT;

	options.key = bytes_of_text("k");
	job.handler = bytes_of_text("echo");
	job.options = &options;
	request.tag = tag;
	request.kind_case = VIX__REQUEST__KIND_POST;
	request.post = &job;
	wire_send(connection, &request.base);
}

/* The first post makes no job: it finds a completed one, or needs one that is not on record. */
TEST(a_post_does_not_share_the_fate_of_a_rival_that_makes_no_job, .rounds = 2)
{
	Vix__Options rival = VIX__OPTIONS__INIT;

	daemon_start("");
	uint64_t old = (uint64_t)run_number("vixctl post --key k --call echo");
	const int connection = wire_open();

	run("vixctl wait %d", (int)old);
	if (_i)
		run("vixctl forget %d", (int)old);
	rival.once = !_i;
	rival.n_after = (size_t)_i;
	rival.after = &old;
	daemon_signal(SIGSTOP); /* so that it reads both at once */
	send_keyed_post(connection, 1, rival);
	send_keyed_post(connection, 2, (Vix__Options)VIX__OPTIONS__INIT);
	daemon_signal(SIGCONT);

	const Vix__Reply *replies[] = {wire_receive(connection), wire_receive(connection)};

	for (size_t i = 0; i < ARRAY_LENGTH(replies); i++)
		if (replies[i]->tag == 1)
			ck_assert_uint_eq(replies[i]->id, _i ? 0 : old);
		else
			ck_assert_uint_gt(replies[i]->id, old);
}

TEST(replace_and_once_need_a_key_and_exclude_each_other)
{
	daemon_start("");
	expect_refusal(125, "--once needs --key", "vixctl post --once -- true");
	expect_refusal(125, "--replace needs --key", "vixctl post --replace -- true");
	expect_refusal(125, "conflict", "vixctl post --key k --once --replace -- true");
}

TEST(a_retried_job_does_not_run_beside_another_with_its_key, .rounds = 2)
{
	daemon_start("--slots 2");
	int old = run_number("vixctl post --key k --shell 'test -e mended'");

	expect_status(1, "vixctl wait %d", old);
	run("vixctl post --key k -- hold a");
	await_arrival("a", 1);
	run("touch mended; vixctl retry %d", old);
	if (_i == 1)
		restart(true);
	expect_state(old, "waiting");
	gate_open("a");
	run("vixctl wait %d", old);
}

TEST(handle_makes_the_post_that_it_joins_keep_its_result, .rounds = 2)
{
	daemon_start("");
	int id = run_number("vixctl pause; vixctl post --key k --call echo hi");

	ck_assert_int_eq(run_number("vixctl handle --key k --call echo hi"), id);
	if (_i == 1)
		restart(true);
	expect_output("hi", "vixctl resume; vixctl result %d", id);
}

TEST(a_completed_post_is_known_to_have_completed_after_a_restart, .rounds = 2)
{
	daemon_start("--history 2");
	run("for n in 1 2 3 4; do vixctl post --call echo; vixctl post -- true; done");
	run("vixctl wait 1-8; vixctl submit --call echo");
	restart(_i);
	run("vixctl wait 1-8; vixctl submit --after 1-8 -- true");
	expect_refusal(125, "no longer on record", "vixctl wait 9");
	expect_refusal(125, "completed, and is no longer on record", "vixctl show 1");
	expect_refusal(125, "already finished", "vixctl cancel 1");
	run("vixctl forget 3; vixctl wait 1 2 4 5");
	expect_refusal(125, "no longer on record", "vixctl wait 3");
	expect_refusal(125, "no longer on record", "vixctl forget --finished; vixctl wait 1");
}
