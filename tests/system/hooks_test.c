/* What follows a job's ending: on-failure, on-finish, --after-any, --no-retry-on. */
#include "tests/system/harness.h"

#define TELL(word)                                                           \
	"echo " word " $VIX_ENDED_ID $VIX_ENDED_STATE $VIX_ENDED_EXIT_CODE " \
	"$VIX_ENDED_ATTEMPT $VIX_ENDED_QUEUE \"$VIX_ENDED_LABEL\" >>told\n"

static void expect_told(const char *lines)
{
	expect_output(lines, "vixctl wait --idle; touch told; sort told; rm told");
}

static const char *const endings[][2] = {
	{"wait $(vixctl post -r 2 --backoff 1ms --shell 'exit 3')", "bad 1 failed 3 3 default "},
	{"wait $(vixctl post --shell 'kill -KILL $$')", "bad 1 failed 137 1 default "},
	{"wait $(vixctl post -t 10ms sleep 99)", "bad 1 timed_out 124 1 default "},
	{"submit false", "bad 1 failed 1 1 default "},
	{"submit --call sleep never", "bad 1 failed 1 1 calls "},
	{"submit -l '$(date); \"x' false", "bad 1 failed 1 1 default $(date); \"x"},
	{"submit true", ""},
	{"cancel $(vixctl post --hold false)", ""},
};

TEST(on_failure_fires_once_for_a_job_that_ran_and_ended_badly, .rounds = ARRAY_LENGTH(endings))
{
	daemon_start_configured("[daemon]\non-failure = " TELL("bad"));
	shell("vixctl %s", endings[_i][0]);
	expect_told(endings[_i][1]);
}

TEST(on_finish_fires_for_whatever_ran_and_a_queue_has_its_own_say)
{
	daemon_start_configured("[daemon]\non-finish = " TELL("end") "on-failure = " TELL(
		"bad") "[queue own]\non-finish = none\non-failure = " TELL("own"));
	run("vixctl post --call echo");
	expect_told("end 1 completed 0 1 calls ");
	run("vixctl post false");
	expect_told("bad 3 failed 1 1 default \nend 3 failed 1 1 default ");
	run("vixctl post -q own false");
	expect_told("own 6 failed 1 1 own ");
	run("vixctl post --after 3 true; vixctl post hold a");
	await_arrival("a", 1);
	run("vixctl cancel 9");
	expect_told("end 9 cancelled 123 1 default ");
}

TEST(a_job_that_is_cancelled_between_its_attempts_has_run)
{
	daemon_start_configured("[daemon]\non-finish = " TELL("end"));
	run("vixctl post -r 1 --backoff 1h false; vixctl wait --idle; vixctl cancel 1");
	expect_told("end 1 cancelled 123 1 default ");
}

TEST(each_round_of_a_periodic_job_fires_when_its_retries_are_used_up)
{
	daemon_start_configured("[daemon]\non-failure = " TELL("bad"));
	run("vixctl post --every 1h -r 1 --backoff 1ms false");
	AWAIT(file_exists("told"));
	expect_told("bad 1 failed 1 2 default ");
	run("vixctl edit 1 --now");
	AWAIT(file_exists("told"));
	run("vixctl cancel 1");
	expect_told("bad 1 failed 1 4 default ");
}

static const char *const new_times[] = {"--every 2h", "--delay 1h", "--unset every"};

TEST(an_edit_that_cuts_a_round_short_ends_it_like_any_other, .rounds = ARRAY_LENGTH(new_times))
{
	daemon_start_configured("[daemon]\non-failure = " TELL("bad"));
	run("vixctl pause hooks; vixctl post -l old --every 9h -r 1 --backoff 1h false");
	run("vixctl wait --idle; vixctl edit 1 --priority high");
	expect_output("0", "vixctl metrics --json | jq '[.queues[].failed_rounds] | add'");
	run("vixctl edit 1 -l new %s; vixctl edit 1 --delay 2h", new_times[_i]);
	await_log("job 1 (old): attempt 1 ended as failed");
	expect_output("1", "vixctl metrics --json | jq '[.queues[].failed_rounds] | add'");
	daemon_kill();
	daemon_start_again();
	run("vixctl resume hooks");
	expect_told("bad 1 failed 1 1 default old");
}

TEST(each_queue_counts_the_rounds_that_end_badly)
{
	daemon_start_configured("[queue night]\nslots = 1\n");
	run("vixctl post -q night --every 1h -r 1 --backoff 1ms false");
	run("vixctl post --every 1h true; vixctl post false; vixctl wait --idle");
	await_log("job 1: attempt 2 ended as failed");

	const char *exposition = run("vixctl metrics --prometheus");

	expect_contains(exposition, "\n# TYPE vixd_failed_rounds_total counter\n");
	expect_contains(exposition, "\nvixd_failed_rounds_total{queue=\"night\"} 1\n");
	expect_contains(exposition, "\nvixd_failed_rounds_total{queue=\"default\"} 0\n");
}

TEST(a_round_that_is_cancelled_before_it_is_repeated_has_run)
{
	daemon_start_configured("[daemon]\non-finish = " TELL("end"));
	run("vixctl post --every 1h -r 1 hold a");
	await_arrival("a", 1);
	run("vixctl pause default && vixctl stop --drain interrupt && vixctl start");
	expect_state(1, "queued");
	run("vixctl cancel 1");
	expect_told("end 1 cancelled 123 1 default ");
}

TEST(a_job_that_is_retried_fires_again_only_if_it_has_run_again)
{
	daemon_start_configured("[daemon]\non-finish = " TELL("end"));
	run("vixctl post false");
	expect_told("end 1 failed 1 1 default ");
	run("vixctl edit 1 --retry --delay 1h; vixctl cancel 1");
	expect_told("");
	run("vixctl edit 1 --retry --now --label again");
	expect_told("end 1 failed 1 2 default again");
}

TEST(a_hook_that_fails_fires_none_and_is_logged)
{
	daemon_start_configured("[daemon]\non-failure = exit 7\non-finish = exit 8 # why\n");
	run("vixctl post false; vixctl wait --idle");
	expect_output("2-3", "vixctl list --ids --queue hooks");
	await_log("job 2 (on-failure 1): attempt 1 ended as failed, with exit code 7");
}

TEST(a_hook_is_never_taken_for_the_newest_job)
{
	daemon_start_configured("[daemon]\non-failure = echo hook\n");
	run("vixctl pause hooks; vixctl post --shell 'echo mine; exit 4'; vixctl wait --idle");
	expect_output("1", "vixctl show --json | jq .id");
	run("vixctl resume hooks; vixctl wait 2");
	expect_output("mine", "vixctl logs");
	expect_status(4, "vixctl wait");
	run("vixctl forget 1");
	expect_refusal(125, "no job is on record", "vixctl show");
}

TEST(a_crash_neither_loses_nor_doubles_a_hook)
{
	daemon_start_configured("[daemon]\non-failure = " TELL("bad"));
	run("vixctl pause hooks; vixctl post --shell 'hold a; exit 4'");
	await_arrival("a", 1);
	daemon_kill();
	gate_open("a");
	daemon_start_again();
	expect_status(4, "vixctl wait 1");
	daemon_kill();
	daemon_start_again();
	run("vixctl resume hooks");
	expect_told("bad 1 failed 4 1 default ");
}

static const char *const lost_hooks[][2] = {
	{"\"echo x >> f\"", "'echo x >> f' was not found; quote single words"},
	{"\"echo $VIX_ENDED_ID >> /tmp/f\"", "quote single words"},
	{"me@example.com", "'me@example.com' was not found; a hook is a shell command"},
	{"no-such-program|cat", "'no-such-program' was not found"},
	{"./absent $VIX_ENDED_ID", "'./absent' was not found"},
	{"./vixd.conf", "Permission denied"},
	{"echo \"a", "a quote is not closed"},
	{"echo job $VIX_ENDED_ID didn't end well", "a quote is not closed"},
};

TEST(a_check_refuses_a_hook_whose_program_cannot_be_run)
{
	for (size_t i = 0; i < ARRAY_LENGTH(lost_hooks); i++) {
		file_write("vixd.conf", text("[daemon]\non-failure = %s", lost_hooks[i][0]));
		expect_refusal(1, lost_hooks[i][1], "vixd --config vixd.conf --check-config");
	}
	file_write("vixd.conf", "[queue q]\non-finish = ./absent");
	expect_refusal(1, "on-finish of [queue q]", "vixd --config vixd.conf --check-config");
}

static const char *const sound_hooks[] = {
	"none",
	"\"my tools/tell\" x",
	"\"my tools/$VIX_ENDED_QUEUE\"",
	"my\\ tools/tell;true",
	"vixctl show $VIX_ENDED_ID",
	"cd /; ./anything",
	"if true; then :; fi",
	"[ -e f ] || exit",
	"{ true; }",
	"(true)",
	"A='b c' true",
	"2>f true",
	"tell () { :; }; tell",
	"~/tell",
	"$HOME/tell",
	"echo \"it's\" it\\'s # it's",
	"echo \"$(echo \"it's\")\"",
	"\"$(echo \"a b\")\"",
};

TEST(a_check_accepts_a_hook_that_the_shell_may_be_able_to_run)
{
	run("mkdir -p 'etc/my tools'; install /dev/null 'etc/my tools/tell'");
	for (size_t i = 0; i < ARRAY_LENGTH(sound_hooks); i++) {
		file_write("etc/vixd.conf", text("[daemon]\non-failure = %s", sound_hooks[i]));
		run("vixd --config etc/vixd.conf --check-config");
	}
}

TEST(a_missing_program_of_a_hook_stops_a_reload_but_not_a_start)
{
	daemon_start_configured("[daemon]\non-failure = mounted/tell\n");
	await_log("'mounted/tell' was not found");
	expect_refusal(125, "'mounted/tell' was not found", "vixctl reload");
	run("mkdir mounted; ln -s /bin/true mounted/tell; vixctl reload");
}

TEST(a_reload_sets_hooks_and_takes_them_off)
{
	daemon_start_configured("");
	expect_lacks(run("vixctl queue"), "hooks");
	file_write("vixd.conf", "[queue default]\non-failure = " TELL("bad"));
	run("vixctl reload; vixctl post false");
	expect_told("bad 1 failed 1 1 default ");
	file_write("vixd.conf", "[queue hooks]\non-failure = true\n");
	expect_refusal(125, "hooks fire no hooks", "vixctl reload");
	file_write("vixd.conf", "[daemon]\non-failure = mail root &>/dev/null\n");
	expect_refusal(125, "this '&>' is bash's", "vixctl reload");
	file_write("vixd.conf", "");
	run("vixctl reload; vixctl post false");
	expect_told("");
}

TEST(rounds_do_not_fill_the_daemon_with_hooks)
{
	daemon_start_configured("[daemon]\nmax-queued = 5\non-finish = true\n");
	run("vixctl pause hooks; vixctl post --every 1ms --call echo");
	await_log("fires no hook");
	expect_output("2-5", "vixctl hold 1; vixctl list --ids --queue hooks");
	run("vixctl cancel 1");
}

TEST(after_any_waits_for_every_kind_of_ending_through_a_crash)
{
	daemon_start("--slots 4");
	run("vixctl post --shell 'hold a; false'; vixctl post --after 1 true; vixctl post --hold "
	    "true");
	run("vixctl post --after-any 1-3 true");
	daemon_kill();
	daemon_start_again();
	gate_open("a");
	expect_status(121, "vixctl wait 2");
	expect_contains(run("vixctl show 4"), "it needs job 3");
	daemon_kill();
	daemon_start_again();
	run("vixctl cancel 3; vixctl wait 4; vixctl submit --after-any 1 true");
}

TEST(after_any_stands_beside_after_and_makes_no_cycle)
{
	daemon_start("");
	run("vixctl post --hold false; vixctl post --after 1 --after-any 1 true");
	run("vixctl post --after-any 2 true");
	expect_refusal(125, "cycle", "vixctl edit 1 --after-any 3");
	expect_refusal(125, "cycle", "vixctl edit 1 --after 3");
	run("vixctl post --hold true; vixctl edit 3 --after 4; vixctl release 4; vixctl wait 4");
	expect_contains(run("vixctl show 3"), "it needs job 2");
	run("vixctl release 1; vixctl wait 3");
	expect_state(2, "skipped");
}

TEST(a_job_that_comes_to_need_one_as_that_turns_periodic_never_waits_for_ever)
{
	daemon_start("");
	run("vixctl post --hold false; vixctl cancel 1; vixctl post --hold --after-any 1 true");
	run("vixctl edit 1 --retry --every 1h");
	expect_status(121, "vixctl wait 2");
	run("vixctl cancel 1");
	await_state(1, "cancelled");
	run("vixctl retry 2; vixctl wait 2");
}

TEST(a_hook_given_as_a_flag_needs_a_working_directory)
{
	const struct outcome outcome =
		shell("mkdir gone; cd gone; rmdir ../gone; vixd --check-config --on-failure true");

	ck_assert_int_ne(outcome.status, 0);
	expect_contains(outcome.errors, "the working directory is gone");
}

TEST(some_exit_codes_are_not_retried)
{
	daemon_start("");
	run("vixctl post -r 9 --backoff 1ms --no-retry-on 4,64-78 --shell 'exit $((VIX_ATTEMPT + "
	    "1))'");
	expect_status(4, "vixctl wait 1");
	ck_assert_int_eq(job_status(1)->attempt_count, 3);
	expect_contains(run("vixctl show 1"), "never retried");
	expect_output("4,64-78", "vixctl show --json 1 | jq -r .no_retry_on");
	expect_refusal(125, "needs --retries", "vixctl post --no-retry-on 1 true");
	expect_refusal(125, "no exit code from 1 to 255", "vixctl post -r 1 --no-retry-on 0 true");
	expect_refusal(125, "a call has no exit code",
		       "vixctl post -r 1 --no-retry-on 1 --call echo");
}

TEST(the_input_of_a_job_that_did_not_complete_can_be_read_back)
{
	daemon_start("");
	run("head -c 3M /dev/urandom >in; vixctl post --stdin false <in; vixctl post --hold --call "
	    "echo hi");
	run("vixctl wait --idle; vixctl show --payload 1 | cmp - in");
	expect_output("hi", "vixctl show --payload 2");
	run("vixctl release 2; vixctl wait 2; vixctl submit true");
	expect_refusal(125, "was not kept", "vixctl show --payload 2");
	expect_refusal(125, "was not kept", "vixctl show --payload");
	expect_refusal(125, "never issued", "vixctl show --payload 99");
}
