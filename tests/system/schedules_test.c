/* Jobs that are bound to a time. */
#include <stdlib.h>

#include "tests/system/movable_clock.h"

/* Shell text for a time so far from now, in RFC 3339. */
#define IN(offset) "$(date -u +%%FT%%TZ -d '" offset "')"

TEST(a_delayed_job_waits_for_its_time)
{
	daemon_start("");
	int id = run_number("vixctl handle --delay 0.2s -- true");

	run("vixctl wait %d", id);
	const Vix__Status *status = job_status(id);

	ck_assert_int_ge(status->started_at - status->submitted_at, 199 * MILLISECOND);
}

TEST(a_job_whose_time_came_while_no_daemon_ran_starts_with_the_next)
{
	start_with_movable_clock();
	int id = run_number("vixctl handle --at " IN("1 hour") " -- true");

	daemon_stop();
	set_clock_ahead(2 * HOUR);
	daemon_start_again();
	run("vixctl wait %d", id);
}

TEST(a_job_starts_at_the_wall_time_asked_for_when_the_clock_steps)
{
	start_with_movable_clock();
	int sooner = run_number("vixctl handle --at " IN("1 hour") " -- true");
	int later = run_number("vixctl handle --at " IN("3 hours") " -- true");
	int delayed = run_number("vixctl handle --delay 1h -- true");

	expect_state(sooner, "waiting");
	set_clock_ahead(2 * HOUR);
	run("vixctl wait %d", sooner);
	expect_state(later, "waiting");
	expect_state(delayed, "waiting");
}

TEST(a_job_does_not_start_early_when_the_clock_steps_back)
{
	start_with_movable_clock();
	set_clock_ahead(-HOUR);
	int id = run_number("vixctl handle --at " IN("now") " -- true");

	expect_status(120, "vixctl wait --timeout 0.1 %d", id);
	set_clock_ahead(0);
	run("vixctl wait %d", id);
}

static const char *const durations[] = {"--delay 4h", "--every 4h", "--retries 2 --backoff 4h"};

/* Returns the id of a job that waits for four hours, or with jitter up to five. */
static int start_waiting(const char *options)
{
	start_with_movable_clock();
	const int id = run_number("vixctl handle %s -- false", options);

	await_runs(id, options == durations[0] ? 0 : 1);
	await_state(id, "waiting");
	return id;
}

TEST(a_duration_counts_the_time_that_the_machine_sleeps, .rounds = ARRAY_LENGTH(durations))
{
	const int id = start_waiting(durations[_i]);
	const uint32_t runs = job_status(id)->attempt_count;

	suspend_for(6 * HOUR);
	await_runs(id, runs + 1);
}

TEST(a_duration_ignores_steps_of_the_clock, .rounds = ARRAY_LENGTH(durations))
{
	const int id = start_waiting(durations[_i]);
	const int64_t due_at = job_status(id)->due_at;

	for (int64_t step = -DAY; step <= DAY; step += 2 * DAY) {
		set_clock_ahead(step);
		run("vixctl show %d | grep -E 'is due in [345]h'", id);
		ck_assert_int_lt(llabs(job_status(id)->due_at - step - due_at), MINUTE);
	}
}

TEST(a_periodic_job_keeps_its_pace_when_the_clock_steps)
{
	const int id = start_waiting(durations[1]);

	set_clock_ahead(2 * HOUR);
	suspend_for(4 * HOUR + 30 * MINUTE);
	await_runs(id, 2);
	await_state(id, "waiting");
	expect_contains(run("vixctl show %d", id), "due in 3h");
}

TEST(a_suspend_during_a_call_does_not_move_its_start)
{
	start_with_movable_clock();
	const int id = run_number("truncate -s 1T huge; vixctl handle --call checksum ~/huge");

	AWAIT(strstr(run("ls -l /proc/%d/fd || true", daemon_id()), "/huge"));
	suspend_for(8 * HOUR);
	expect_status(123, "vixctl cancel %d && vixctl wait %d", id, id);
	const Vix__Status *status = job_status(id);

	ck_assert_int_lt(status->started_at - status->submitted_at, HOUR);
	ck_assert_int_ge(status->finished_at - status->started_at, 8 * HOUR);
}

/* The job steps the clock itself, and its output then wakes the keeper. */
TEST(a_timeout_keeps_its_length_when_the_clock_steps, .rounds = 2)
{
	start_with_movable_clock();
	int first = run_number("vixctl handle -- ln -s 7200 clock");

	run("vixctl wait %d", first);
	const Vix__Attempt *stepped = job_status(first)->attempts[0];
	int64_t start = clock_monotonic();

	ck_assert_int_gt(stepped->finished_at - stepped->started_at, HOUR);
	expect_status(124,
		      "vixctl wait $(vixctl handle --timeout 0.5 --shell "
		      "'ln -sfn %d clock; echo; hold a')",
		      _i == 0 ? 0 : 14400);
	ck_assert_int_ge(clock_monotonic() - start, 500 * MILLISECOND);
}

TEST(a_job_that_misses_its_deadline_times_out_unstarted_and_is_not_retried)
{
	start_with_movable_clock();
	run("vixctl pause");
	int id = run_number("vixctl handle --retries 3 --deadline " IN("1 hour") " -- true");

	set_clock_ahead(2 * HOUR);
	expect_refusal(124, "deadline", "vixctl wait %d", id);
	run("vixctl resume && vixctl wait --idle");
	ck_assert_uint_eq(job_status(id)->attempt_count, 0);
}

TEST(a_deadline_does_not_touch_a_job_that_has_started)
{
	start_with_movable_clock();
	int id = run_number("vixctl handle --deadline " IN("1 hour") " -- hold a");
	int witness = run_number("vixctl handle --at " IN("90 minutes") " --call echo");

	await_arrival("a", 1);
	set_clock_ahead(2 * HOUR);
	run("vixctl wait %d", witness);
	gate_open("a");
	run("vixctl wait %d", id);
}

TEST(a_periodic_job_keeps_its_id_and_goes_on_until_it_is_cancelled)
{
	daemon_start("");
	int id = run_number("vixctl post --every 0.02 --shell 'echo $VIX_JOB_ID >>runs; false'");

	await_runs(id, 3);
	daemon_stop();
	daemon_start_again();
	await_runs(id, job_status(id)->attempt_count + 2);
	expect_status(123, "vixctl cancel %d && vixctl wait %d", id, id);
	expect_output(text("%d", id), "sort -u runs");
}

TEST(a_periodic_job_keeps_its_last_ten_logs)
{
	daemon_start("");
	int id = run_number("vixctl post --every 0.01 --shell "
			    "'echo run $VIX_ATTEMPT; test $VIX_ATTEMPT -lt 15 || hold a'");

	await_arrival("a", 1);
	expect_output("run 6", "vixctl logs --attempt 6 %d", id);
	expect_refusal(125, "keeps only its last ten logs", "vixctl logs --attempt 3 %d", id);
}

TEST(missed_ticks_become_one_run)
{
	start_with_movable_clock();
	gate_open("a");
	int id = run_number("vixctl post --every 1h -- hold a");

	run("vixctl wait --idle");
	int before = gate_arrivals("a");

	daemon_stop();
	set_clock_ahead(10 * HOUR + 30 * MINUTE);
	daemon_start_again();
	run("vixctl wait --idle");
	ck_assert_int_eq(gate_arrivals("a"), before + 1);
	expect_state(id, "waiting");
}

TEST(no_job_may_depend_on_a_periodic_one)
{
	daemon_start("");
	int id = run_number("vixctl post --every 1h -- true");

	expect_refusal(125, text("%d", id), "vixctl post --after %d -- true", id);
}

/* Past what a time_t of 32 bits holds. */
TEST(a_time_after_2038_is_kept_and_does_not_come_early)
{
	daemon_start("");
	const int dated = run_number("vixctl handle --at '2150-03-01 09:00' -- true");
	const int delayed = run_number("vixctl handle --delay 30000d -- true");
	const int limited = run_number("vixctl handle --timeout 30000d --shell 'hold a; exit 7'");
	struct process *waiter = process_start("vixctl wait --timeout 30000d %d", limited);

	await_arrival("a", 1);
	expect_contains(run("vixctl show %d", dated), "2150-03-01 09:00:00");
	expect_output("2150-03-01T09:00:00.000000Z", "vixctl show --json %d | jq -r .due_at",
		      dated);
	gate_open("a");
	ck_assert_int_eq(process_finish(waiter).status, 7);
	expect_state(dated, "waiting");
	expect_state(delayed, "waiting");
}
