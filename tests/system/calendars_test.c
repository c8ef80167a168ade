/* Jobs with --cron, and the retries of periodic jobs. The dates lie in 2036, before time_t wraps.
 */
#include <stdlib.h>

#include "tests/system/movable_clock.h"

static int64_t time_of(const char *date)
{
	return atoll(run("date +%%s -d '%s'", date)) * SECOND;
}

static void set_clock(const char *date)
{
	set_clock_ahead(time_of(date) - clock_wall());
}

static void start_at(const char *date)
{
	set_clock(date);
	start_with_movable_clock();
}

static void expect_due(int id, uint32_t runs, const char *date)
{
	await_runs(id, runs);
	await_state(id, "waiting");
	ck_assert_int_eq(job_status(id)->due_at, time_of(date));
	ck_assert_int_eq(job_status(id)->attempt_count, runs);
}

TEST(a_dry_run_prints_ten_times_in_the_zone_and_needs_no_daemon)
{
	const char *times = run("vixctl post --dry-run --cron '30 2 * * *' --zone Europe/Berlin "
				"--at 2036-03-28T12:00:00Z -- true");

	ck_assert_int_eq(count_lines(text("%s\n", times)), 10);
	expect_contains(times, "2036-03-29T02:30:00+01:00\n2036-03-30T03:00:00+02:00\n"
			       "2036-03-31T02:30:00+02:00\n");
	expect_output("2036-01-07T09:00:00+09:00",
		      "TZ=Asia/Tokyo vixctl handle --dry-run --cron '0 9 * * Mon' "
		      "--at '2036-01-01 00:00' | sed -n 1p");
}

TEST(a_job_keeps_its_submitters_zone_through_a_change_of_the_clocks)
{
	start_at("2036-03-28T12:00:00Z");
	run("TZ=Europe/Berlin vixctl post --cron '0 9 * * *' -- true");
	expect_due(1, 0, "2036-03-29T08:00:00Z");
	expect_output("Europe/Berlin", "vixctl show --json 1 | jq -r .zone");
	set_clock("2036-03-29T08:00:30Z");
	expect_due(1, 1, "2036-03-30T07:00:00Z");
	daemon_kill();
	daemon_start_again();
	expect_due(1, 1, "2036-03-30T07:00:00Z");
	expect_contains(run("vixctl list"), "last: completed");
}

TEST(runs_that_were_missed_become_one, .rounds = 2)
{
	start_at("2036-01-01T00:10:00Z");
	run("vixctl post --cron @hourly --zone UTC -- true");
	if (_i) {
		set_clock("2036-01-01T01:10:00Z");
		expect_due(1, 1, "2036-01-01T02:00:00Z");
	}
	daemon_stop();
	set_clock("2036-01-03T10:30:00Z");
	daemon_start_again();
	expect_due(1, (uint32_t)_i + 1, "2036-01-03T11:00:00Z");
}

TEST(runs_never_overlap)
{
	start_at("2036-01-01T00:10:00Z");
	run("vixctl post --cron @hourly --zone UTC -- hold a");
	set_clock("2036-01-01T01:10:00Z");
	await_arrival("a", 1);
	set_clock("2036-01-01T05:10:00Z");
	run("vixctl submit --call echo");
	ck_assert_int_eq(gate_arrivals("a"), 1);
	gate_open("a");
	expect_due(1, 2, "2036-01-01T06:00:00Z");
}

TEST(a_run_does_not_come_again_when_the_clock_is_set_back)
{
	start_at("2036-01-01T02:10:00Z");
	run("vixctl post --cron '0 3 * * *' --zone UTC -- hold a");
	set_clock("2036-01-01T03:00:10Z");
	await_arrival("a", 1);
	set_clock("2036-01-01T02:50:00Z");
	gate_open("a");
	expect_due(1, 1, "2036-01-02T03:00:00Z");
}

TEST(a_clock_that_is_set_back_by_days_is_followed_but_for_a_time_that_was_asked_for)
{
	start_at("2036-01-20T00:10:00Z");
	run("vixctl post --cron @daily --zone UTC --at 2036-01-22T00:00:00Z -- true");
	run("vixctl post --cron @daily --zone UTC --delay 3d -- true");
	run("vixctl post --cron @daily --zone UTC -- true");
	set_clock("2036-01-10T00:10:00Z");
	suspend_for(2 * HOUR);
	AWAIT(job_status(3)->due_at == time_of("2036-01-11T00:00:00Z"));
	expect_due(1, 0, "2036-01-22T00:00:00Z");
	expect_due(2, 0, "2036-01-14T00:00:00Z");
	suspend_for(DAY);
	expect_due(3, 1, "2036-01-12T00:00:00Z");
}

TEST(each_round_has_its_retries_and_the_log_notes_its_failure)
{
	start_at("2036-01-01T00:10:00Z");
	run("vixctl post -l nightly --cron @daily --zone UTC --retries 2 --backoff 1ms -- false");
	set_clock("2036-01-02T00:10:00Z");
	expect_due(1, 3, "2036-01-03T00:00:00Z");
	await_log("job 1 (nightly): attempt 3 ended as failed, with exit code 1");
	expect_lacks(daemon_log(), "attempt 2 ended");
	set_clock("2036-01-03T00:10:00Z");
	expect_due(1, 6, "2036-01-04T00:00:00Z");
}

TEST(a_retry_leaves_the_period_as_it_is_through_a_crash)
{
	start_with_movable_clock();
	run("vixctl post --every 8h --retries 5 --backoff 4h -- false");
	await_runs(1, 1);
	await_state(1, "waiting");
	expect_contains(run("vixctl show 1"), "retry 1 of 5");
	run("vixctl handle --call echo");
	daemon_kill();
	daemon_start_again();
	suspend_for(5 * HOUR + MINUTE);
	await_runs(1, 2);
	await_state(1, "waiting");
	/* The next would take four hours again, and does not fit. */
	expect_contains(run("vixctl show 1"), "it is due in 2h5");
}

TEST(an_edit_changes_the_calendar_and_keeps_the_zone)
{
	start_at("2036-01-01T00:10:00Z");
	run("vixctl post --cron '0 12 * * *' --zone Asia/Tokyo -- true");
	run("vixctl edit 1 --cron '0 11 * * *'");
	expect_due(1, 0, "2036-01-01T02:00:00Z");
	run("vixctl edit 1 --zone UTC; vixctl edit 1 --now");
	expect_due(1, 1, "2036-01-01T11:00:00Z");
	run("vixctl edit 1 --every 1d; TZ=Asia/Tokyo vixctl edit 1 --cron @daily");
	daemon_kill();
	daemon_start_again();
	expect_due(1, 1, "2036-01-01T15:00:00Z");
	run("vixctl edit 1 --unset cron; vixctl edit 1 --now; vixctl wait 1");
}

TEST(a_job_whose_zone_has_gone_says_so_and_goes_on_when_it_is_back)
{
	run("mkdir zones; cp /usr/share/zoneinfo/Asia/Tokyo zones/Home");
	daemon_start_under("env TZDIR=$HOME/zones", "");
	run("vixctl post --cron '0 0 29 2 *' --zone Home -- true; mv zones away");
	daemon_stop();
	daemon_start_again();
	expect_contains(run("vixctl show 1"), "it has no time: there is no time zone 'Home'");
	run("mv away zones");
	AWAIT(job_status(1)->due_at > 0);
	ck_assert_int_eq(job_status(1)->attempt_count, 0);
}

TEST(a_bad_calendar_is_refused_with_its_cause)
{
	static const char *const cases[][2] = {
		{"post --cron '0 0 30 2 *' true", "never fires"},
		{"post --cron '61 * * * *' true", "61"},
		{"post --cron @daily --zone Mars/Base true", "no time zone 'Mars/Base'"},
		{"post --cron @daily --every 1d true", "give one"},
		{"post --zone UTC true", "add --cron"},
		{"post --cron '0 0 29 2 *' --deadline 'in 1m' true", "before the job is due"},
		{"submit --cron @daily true", "use post or handle"},
		{"edit 1 --zone UTC", "--zone needs --cron"},
		{"edit 2 --zone Mars/Base", "no time zone"},
		{"post --after-any 2 true", "is periodic"},
	};

	daemon_start("");
	run("vixctl post --hold true; vixctl post --cron '0 0 29 2 *' true");
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		expect_refusal(125, cases[i][1], "vixctl %s", cases[i][0]);
}
