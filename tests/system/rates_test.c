/* Queues whose starts are spaced. A loaded machine only makes them later, so no test is timed. */
#include "tests/system/harness.h"

#define SLOW "[queue slow]\nslots = 4\nrate = 1/h\n"

static void expect_held_by_rate(int id)
{
	expect_state(id, "queued");
	expect_contains(run("vixctl show %d", id), "the queue slow has the rate 1/h");
}

TEST(starts_are_spaced_and_retries_count_among_them)
{
	daemon_start_configured("[queue slow]\nslots = none\nrate = 20/s\n");

	const int64_t before = clock_monotonic();

	run("seq 4 | vixctl map -q slow -- true; vixctl submit -q slow --call echo");
	expect_status(1, "vixctl wait $(vixctl post -q slow --retries 5 --backoff 1ms -- false)");
	ck_assert_int_ge(clock_monotonic() - before, 10 * (SECOND / 20));
}

TEST(a_queue_that_was_idle_saves_up_no_turns_and_holds_up_no_other)
{
	daemon_start_configured(SLOW);
	run("vixctl pause; seq 3 | vixctl map --no-wait -q slow -- true; vixctl resume");
	run("vixctl wait 1; vixctl submit -- true");
	expect_held_by_rate(2);
	expect_contains(run("vixctl show 2"), "its next start is in 59m");
	run("vixctl queue slow --rate none; vixctl wait 2 3");
}

static const char *const first_starts[] = {
	"vixctl wait $(vixctl post -q slow -- true)",
	"vixctl submit -q slow -- true",
	"vixctl submit -q slow --call echo",
	"vixctl wait $(vixctl post -q slow --call echo)",
};

TEST(a_restart_gives_no_turn, .rounds = ARRAY_LENGTH(first_starts))
{
	daemon_start_configured(SLOW);
	run("%s", first_starts[_i]);
	daemon_kill();
	daemon_start_again();

	const int id = run_number("vixctl post -q slow -- true");

	run("vixctl submit -- true");
	expect_held_by_rate(id);
	run("vixctl clear");
}

TEST(a_chosen_rate_lasts_until_the_configuration_gives_another)
{
	daemon_start_configured(SLOW);
	run("vixctl queue slow --rate 100/m --slots 2; vixctl queue new --rate 1/2h");
	daemon_kill();
	daemon_start_again();
	expect_contains(run("vixctl queue | tr -s ' '"), "slow 2 100/m");
	expect_contains(run("vixctl queue | tr -s ' '"), "new 1 1/2h");
	daemon_stop();
	daemon_start_configured("[queue slow]\nslots = 4\nrate = 5/s\n");
	expect_contains(run("vixctl queue | tr -s ' '"), "slow 2 5/s");
	expect_contains(run("vixctl metrics --json"), "\"start_interval_seconds\":0.2");
	daemon_stop();
	daemon_start_configured(SLOW);
	expect_contains(run("vixctl queue | tr -s ' '"), "slow 2 1/h");
}

TEST(a_borrower_takes_its_turn_too)
{
	daemon_start_configured("[queue slow]\nslots = 1\nrate = 10/s\n");

	const int64_t before = clock_monotonic();

	run("vixctl submit -q slow -- vixctl submit -q slow -- vixctl submit -q slow -- true");
	ck_assert_int_ge(clock_monotonic() - before, 2 * (SECOND / 10));
}

TEST(a_bad_rate_is_refused_with_its_cause)
{
	daemon_start("");
	expect_refusal(125, "write it like 5/s", "vixctl queue default --rate 5");
	expect_refusal(125, "write it like 5/s", "vixctl queue default --rate 0/s");
	expect_refusal(125, "at most 10000/s", "vixctl queue default --rate 10001/s");
	expect_refusal(125, "needs the name of a queue", "vixctl queue --rate 5/s");
	file_write("bad.conf", "[queue slow]\nrate = 5/x\n");
	expect_refusal(1, "bad.conf:2: rate: '5/x' is not a rate",
		       "vixd --config bad.conf --check-config");
}
