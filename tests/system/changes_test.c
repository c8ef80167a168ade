/* `edit`, `hold`, `release` and the removal of queues. */
#include "tests/system/harness.h"

#define STATES_OF(pids) "for pid in " pids "; do cut -d' ' -f3 /proc/$pid/stat; done | sort -u"

static void crash_and_restart(void)
{
	daemon_kill();
	daemon_start_again();
}

/* ---- edit ---- */

TEST(an_edit_keeps_the_id_the_dependents_and_all_that_it_does_not_name, .rounds = 2)
{
	daemon_start("");
	run("mkdir there; vixctl queue side --slots 1; vixctl pause default");
	run("OWN=own vixctl handle -l old -p high -t 1h -e A=1 -e B=2 -- false");
	run("vixctl post -q side --after 1 -- touch followed");
	run("vixctl edit 1 -l new -p normal -e B=3 -C there --shell 'echo $OWN $A $B ${PWD##*/}'");
	if (_i)
		crash_and_restart();

	const char *json = run("vixctl show --json 1");

	expect_contains(json, "\"priority\":\"normal\",\"label\":\"new\"");
	expect_contains(json, "\"timeout_seconds\":3600");
	expect_contains(json, "\"variables\":\"A B\"");
	expect_output("none", "vixctl list --ids -l old");
	run("vixctl edit 1 --queue side --unset timeout; vixctl wait 2");
	expect_output("own 1 3 there", "vixctl logs -l new -q side");
	expect_contains(run("vixctl show --json 1"), "\"timeout_seconds\":null");
}

TEST(a_call_gets_another_handler_or_payload)
{
	daemon_start("");
	run("vixctl handle --hold --call sleep 1h; vixctl handle --hold --call echo old");
	run("vixctl edit 1 --call echo 7; seq 1000 | vixctl edit 2 --stdin; vixctl release 1-2");
	expect_output("7", "vixctl result 1");
	run("vixctl result 2 | cmp - <(seq 1000)");
}

TEST(a_submitted_job_can_be_edited_and_keeps_its_input)
{
	daemon_start("");
	struct process *client = process_start("echo in | vixctl submit --hold --stdin -- false");

	AWAIT(shell("vixctl show 1").status == 0);
	run("vixctl edit 1 --unset hold -- cat");
	ck_assert_str_eq(process_finish(client).output, "in\n");
}

TEST(the_job_that_was_put_first_last_leads_and_the_others_keep_their_order, .rounds = 2)
{
	daemon_start("--slots 1");
	run("vixctl pause; for p in highest normal low lowest normal; do "
	    "vixctl post -p $p --shell 'echo $VIX_JOB_ID >>order'; done");
	run("vixctl edit 3 --first; vixctl edit 4 --first; vixctl edit 2 -l same");
	if (_i)
		crash_and_restart();
	run("vixctl resume; vixctl wait 1-5");
	expect_output("4 3 1 2 5", "xargs <order");
}

TEST(now_makes_a_job_due_and_gives_a_periodic_job_one_more_run)
{
	daemon_start("--slots 2");
	run("vixctl post --delay 1h -- true; vixctl edit 1 --now; vixctl wait 1");
	run("vixctl post --at 'in 5h' --every 1m -- hold a");

	const int64_t due_at = job_status(2)->due_at;

	run("vixctl edit 2 --now");
	await_arrival("a", 1);
	crash_and_restart();
	gate_open("a");
	await_state(2, "waiting");
	ck_assert_int_eq(job_status(2)->due_at, due_at);
	ck_assert_int_eq(job_status(2)->attempt_count, 1);
}

TEST(a_new_delay_counts_from_the_edit_and_a_new_period_from_the_last_run)
{
	daemon_start("");
	run("vixctl post --at 'in 5h' -- true; vixctl edit 1 --delay 1h");
	ck_assert_int_le(job_status(1)->due_at, clock_wall() + HOUR);
	run("vixctl edit 1 --unset delay; vixctl wait 1; vixctl post --every 1d -- true");
	AWAIT(job_status(2)->due_at > 0);
	run("vixctl edit 2 --every 10ms");
	AWAIT(job_status(2)->attempt_count > 1);
	run("vixctl cancel 2");
}

TEST(a_period_that_replaces_a_calendar_counts_from_the_last_run)
{
	daemon_start("");
	run("vixctl post --cron '0 0 29 2 *' -- true; vixctl edit 1 --every 10d");
	AWAIT(job_status(1)->attempt_count == 1);
	await_state(1, "waiting");
	run("vixctl hold 1; vixctl edit 1 --cron '0 0 29 2 *'; vixctl edit 1 --every 240h");
	ck_assert_int_eq(job_status(1)->due_at, job_status(1)->started_at + 240 * HOUR);
}

TEST(a_job_that_is_no_longer_periodic_is_due_once_more_at_its_next_tick, .rounds = 2)
{
	daemon_start("");
	run("vixctl post %s -- true", _i ? "--every 10d" : "--cron '0 0 29 2 *'");
	AWAIT(job_status(1)->attempt_count == (unsigned)_i);
	await_state(1, "waiting");
	AWAIT(job_status(1)->due_at > clock_wall());

	const int64_t due_at = job_status(1)->due_at;

	run("vixctl edit 1 --unset %s", _i ? "every" : "cron");
	ck_assert_int_eq(job_status(1)->due_at, due_at);
	crash_and_restart();
	ck_assert_int_eq(job_status(1)->due_at, due_at);
	run("vixctl edit 1 --now; vixctl wait 1");
}

TEST(retry_changes_a_finished_job_and_brings_back_its_dependents_as_they_were)
{
	daemon_start("");
	run("vixctl handle --hold -- false; vixctl handle --after 1 -- echo next; vixctl release "
	    "1");
	expect_status(121, "vixctl wait 2");
	expect_refusal(125, "add --retry", "vixctl edit 1 -- true");
	expect_refusal(125, "job 1 is unchanged: --backoff", "vixctl edit 1 --retry --backoff 1s");
	expect_state(1, "failed");
	run("vixctl edit 1 --retry -- echo mended; vixctl wait 2");
	expect_output("mended\nnext", "vixctl logs 1-2");
}

TEST(retry_refuses_a_change_that_leaves_a_job_too_wide_for_its_queue)
{
	daemon_start("--slots 2");
	run("vixctl queue narrow --slots 1");
	expect_status(1, "vixctl handle --slots 2 false; vixctl wait");
	expect_refusal(125, "has only 2", "vixctl edit 1 --retry --slots 3");
	expect_refusal(125, "has only 1", "vixctl edit 1 --retry --queue narrow");
	expect_state(1, "failed");
	run("vixctl edit 1 --retry --queue narrow --unset slots -- true; vixctl wait 1");
}

TEST(a_job_may_come_to_need_a_newer_one_and_comes_back_with_it, .rounds = 2)
{
	daemon_start("");
	run("vixctl handle --hold -- true; vixctl handle --hold -- test -e mended");
	run("vixctl edit 1 --after 2; vixctl release 1");
	crash_and_restart();
	expect_contains(run("vixctl show 1"), "it needs job 2");
	expect_status(121, "vixctl release 2; vixctl wait 1");
	run("touch mended; vixctl retry %s; vixctl wait 1", _i ? "1-2" : "2");
}

TEST(a_cycle_is_refused_also_through_finished_and_submitted_jobs)
{
	daemon_start("");
	run("vixctl handle --hold -- true; vixctl handle --after 1 -- true");
	struct process *client = process_start("vixctl submit --after 2 -- true");

	AWAIT(shell("vixctl show 3").status == 0);
	run("vixctl handle --after 3 -- true");
	expect_refusal(125, "cycle", "vixctl edit 1 --after 1");
	expect_refusal(125, "cycle", "vixctl edit 1 --after 4");
	run("vixctl release 1; vixctl wait 4");
	ck_assert_int_eq(process_finish(client).status, 0);
	expect_refusal(125, "cycle", "vixctl edit 1 --retry --after 2");
}

TEST(a_dependency_that_was_taken_off_skips_the_job_no_more)
{
	daemon_start("");
	run("vixctl post --hold -- true; vixctl post --hold --after 1 -- true");
	run("vixctl edit 2 --unset after; vixctl cancel 1");
	crash_and_restart();
	run("vixctl release 2; vixctl wait 2");
}

TEST(an_edit_that_cannot_be_honoured_is_refused_and_changes_nothing)
{
	static const char *const cases[][2] = {
		{"1 -l x", "is running"},
		{"2", "nothing is to change"},
		{"-l x", "give the ids"},
		{"99 -l x", "never issued"},
		{"2 -l x --after 99", "never issued"},
		{"2 -l x --queue typo", "no queue"},
		{"2 -l x --unset typo", "no option 'typo'"},
		{"2 -l x --call echo", "is a command"},
		{"3 -l x -- true", "is a call"},
		{"3 -l x --call typo", "no handler"},
		{"2 -l x --every 1h", "wait for it to complete"},
		{"2 -l x --key taken", "job 3 has that key"},
		{"2-3 -l x --key new", "one job"},
		{"2 -l x --deadline 10m", "before the job is due"},
		{"2 -l x --now --delay 1h", "conflict"},
		{"2 -l x --key new --once", "apply only"},
		{"2 -l x --retry", "has not finished"},
		{"2 -l x --after 1-5000", "at most 4096"},
		{"1-1001 -l x --first", "up to 1000"},
	};

	daemon_start("");
	run("vixctl post -- hold a; vixctl post --delay 1h -- true");
	run("vixctl post --after 2 --key taken --call echo");
	await_arrival("a", 1);
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		expect_refusal(125, cases[i][1], "vixctl edit %s", cases[i][0]);
	expect_output("none", "vixctl list --ids -l x");
}

/* ---- hold and release ---- */

TEST(a_held_job_waits_through_a_restart_and_keeps_its_place)
{
	daemon_start("--slots 1");
	run("vixctl pause; for each in 1 2 3; do vixctl post --shell 'echo $VIX_JOB_ID >>order'; "
	    "done");
	run("vixctl hold 1; vixctl hold 1; vixctl hold 3; vixctl release 3");
	crash_and_restart();
	expect_state(1, "waiting");
	expect_contains(run("vixctl show 1"), "it is held");
	expect_contains(run("vixctl list"), "held");
	expect_output("1", "vixctl release --queue default");
	run("vixctl resume; vixctl wait 1-3");
	expect_output("1 2 3", "xargs <order");
	expect_refusal(125, "already finished", "vixctl hold 1");
}

TEST(a_running_command_is_suspended_with_its_whole_tree_until_it_is_released)
{
	daemon_start("");
	run("vixctl post --shell 'setsid hold a & hold b; wait'");
	const char *pids = text("%d %d", await_arrival("a", 1), await_arrival("b", 1));

	AWAIT(job_status(1)->attempts[0]->process_id);
	const unsigned leader = job_status(1)->attempts[0]->process_id;

	expect_contains(run("vixctl show 1; tr '\\0' ' ' </proc/%u/cmdline", leader),
			"sh -c setsid");
	expect_contains(run("vixctl show 1"), text("Pid        %u", leader));
	run("vixctl hold 1");
	AWAIT(strcmp(run(STATES_OF("%s %u"), pids, leader), "T") == 0);
	crash_and_restart();
	AWAIT(job_status(1)->attempts[0]->process_id == leader);
	expect_contains(run("vixctl show 1"), "suspended");
	expect_output("T", STATES_OF("%s %u"), pids, leader);
	gate_open("a");
	gate_open("b");
	run("vixctl release 1; vixctl wait 1");
}

/* The second job times out after the first would have. */
TEST(the_timeout_of_a_suspended_command_stands_still)
{
	daemon_start("--slots 2");
	run("vixctl post --timeout 4s -- hold a");
	await_arrival("a", 1);
	run("vixctl hold 1");
	expect_status(124, "vixctl submit --timeout 4s -- hold b");
	expect_state(1, "running");
	expect_status(124, "vixctl release 1; vixctl wait 1");
}

TEST(cancel_ends_a_suspended_command_and_retry_takes_the_hold_off)
{
	daemon_start("--kill-grace 1h");
	run("vixctl post -- hold a");
	await_arrival("a", 1);
	expect_status(123, "vixctl hold 1; vixctl cancel 1; vixctl wait 1");
	gate_open("a");
	run("vixctl retry 1; vixctl wait 1");
}

TEST(a_held_dependent_is_still_held_when_it_comes_back)
{
	daemon_start("");
	run("vixctl post --hold -- test -e mended; vixctl post --hold --after 1 -- true");
	expect_status(121, "vixctl release 1; vixctl wait 2");
	run("touch mended; vixctl retry 1; vixctl wait 1");
	expect_contains(run("vixctl show 2"), "it is held");
}

TEST(a_suspended_command_keeps_its_slot_but_holds_up_neither_idleness_nor_a_drain)
{
	daemon_start("--slots 1");
	run("vixctl post -- hold a; vixctl post -- true");
	await_arrival("a", 1);
	run("vixctl hold 1; vixctl wait --idle");
	expect_state(2, "queued");
	run("vixctl shutdown --drain drain --drain-timeout none");
	ck_assert_int_eq(daemon_wait(), 0);
	daemon_start_again();
	gate_open("a");
	run("vixctl release 1; vixctl wait 1-2");
}

TEST(a_running_call_is_refused_unless_it_has_a_next_attempt_to_hold)
{
	daemon_start("");
	run("vixctl post --call sleep 1h; vixctl post --every 1h --call sleep 1h");
	await_state(2, "running");
	expect_refusal(125, "cannot be suspended", "vixctl hold 1");
	run("vixctl hold 2");
	expect_contains(run("vixctl show 2"), "from its next attempt on");
	run("vixctl cancel 1-2");
}

/* ---- queue --remove ---- */

TEST(only_an_empty_queue_that_is_not_configured_is_removed_and_it_stays_away)
{
	daemon_start_configured("[queue fixed]\nslots = 1\n");
	run("vixctl queue side --slots 2; vixctl pause side; vixctl post -q side -- true");
	expect_refusal(125, "unfinished jobs", "vixctl queue side --remove");
	expect_refusal(125, "configured", "vixctl queue fixed --remove");
	expect_refusal(125, "built in", "vixctl queue default --remove");
	run("vixctl cancel 1; vixctl queue side --remove");
	expect_refusal(125, "no queue", "vixctl post -q side -- true");
	crash_and_restart();
	expect_lacks(run("vixctl queue"), "side");
	expect_contains(run("vixctl list --queue side"), "cancelled");
	expect_output("1", "vixctl forget --queue side");
	expect_refusal(125, "no queue", "vixctl list --queue side");
	run("vixctl queue side --slots 1; vixctl submit -q side -- true");
}
