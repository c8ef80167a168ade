/*
 * SIGKILL at seeded moments, under mixed load. KILLS and VIX_TEST_SEED in the environment change
 * the run. The seed fixes the choices, but not the timing.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/system/crash/load.h"
#include "tests/system/crash/producer.h"

#define SHARING                                                 \
	"[daemon]\nmemory = 4G\n[queue calls]\nrate = 5000/s\n" \
	"[resource gpu]\nitems = 0 1 2\nvariable = GPUS\n"

enum {
	JOBS_IN_FLIGHT = 24,
	MOST_REPLIES_IN_A_LIFE = 60,
	QUICK_KILLS = 60,
};

enum moment {
	START_UP,
	RECOVERY,
	LOAD,
	DRAIN,
	MOMENT_COUNT,
};

static uint64_t seed;
static uint64_t chance;
static int wanted_kills;
static int kills[MOMENT_COUNT];
static int64_t start_up_time;

/* A test begins by clearing the environment. */
__attribute__((constructor)) static void read_settings(void)
{
	chance = seed = test_seed();
	wanted_kills = (int)test_setting("KILLS", QUICK_KILLS);
}

static int below(int64_t bound)
{
	return (int)test_random(&chance, (uint64_t)bound);
}

/* ---- The load ---- */

/* Zero if the one that was picked is not a durable job which is known to exist. */
static int pick_recent_job(void)
{
	const int number = load.count - below(RECENT_JOBS);

	if (number < 1 || load.accounts[number].answer != ACCEPTED)
		return 0;
	return load.accounts[number].plan.verb == VIXC_VERB_SUBMIT ? 0 : number;
}

static int pick_job_that_ends(void)
{
	const int number = pick_recent_job();

	return load.accounts[number].plan.period ? 0 : number;
}

static struct plan pick_plan(void)
{
	static const enum vixc_verb verbs[] = {VIXC_VERB_POST, VIXC_VERB_POST, VIXC_VERB_HANDLE,
					       VIXC_VERB_HANDLE, VIXC_VERB_SUBMIT};
	struct plan plan = {.verb = verbs[below(ARRAY_LENGTH(verbs))]};

	plan.work = (enum work)below(FRAGILE_CALL + 1);
	plan.script.failures = below(4) ? 0 : 1 + below(2);
	plan.script.microseconds = below(2) ? 0 : below(plan.work == COMMAND ? 20000 : 500);
	plan.from_shell = plan.verb == VIXC_VERB_POST && plan.work == COMMAND && producer_is_idle();
	plan.script.gpus = plan.work == COMMAND && !plan.from_shell ? below(3) : 0;
	if (plan.verb == VIXC_VERB_SUBMIT)
		return plan;
	plan.script.outlives = true;
	plan.retries = plan.work == FRAGILE_CALL || below(3) ? 0 : 1 + below(2);
	plan.script.needs = below(2) ? 0 : pick_job_that_ends();
	plan.script.kills_keeper =
		(plan.work == COMMAND || plan.work == FRAGILE_CALL) && below(30) == 0;
	if (plan.from_shell)
		return plan;
	plan.script.follows = below(4) ? 0 : pick_job_that_ends();
	if (plan.work != COMMAND || plan.script.kills_keeper)
		return plan;
	plan.fatal = plan.retries > 0 && below(3) == 0;
	plan.period = below(3) ? NOT_PERIODIC : below(3) ? BY_INTERVAL : BY_CALENDAR;
	return plan;
}

static void act(void)
{
	const int victim = below(5) < 3 ? 0 : pick_recent_job();

	if (victim && below(2) && !load.accounts[victim].change_sent)
		load_change(victim, below(2));
	else if (victim && !load.accounts[victim].cancel_sent)
		load_cancel(victim);
	else
		load_offer(pick_plan());
}

static void keep_busy(int64_t timeout)
{
	for (int room = JOBS_IN_FLIGHT - load.unsettled; room > 0; room--)
		act();
	load_step(timeout);
}

static void load_until_replies(int count)
{
	const int64_t deadline = clock_monotonic() + PATIENCE;

	for (const long enough = load.replies + count; load.replies < enough;) {
		if (!daemon_is_running())
			ck_abort_msg("the daemon died, with status %d", daemon_wait());
		if (clock_monotonic() > deadline)
			load_settle();
		keep_busy(10 * MILLISECOND);
	}
}

/* No new job is given meanwhile, since a daemon that refuses them would use up the ledger. */
static void let_pass(int64_t duration)
{
	const int64_t end = clock_monotonic() + duration;

	for (int64_t left = duration; left > 0; left = end - clock_monotonic())
		load_step(left);
}

/* ---- The lives of the daemon ---- */

static void start_and_time(void)
{
	const int64_t start = clock_monotonic();

	daemon_start_again();
	start_up_time = MIN(clock_monotonic() - start, SECOND);
}

static void live_until(enum moment moment, const char *prefix)
{
	if (moment == START_UP) {
		daemon_spawn(prefix, LOAD_FLAGS);
		let_pass(below(start_up_time));
		return;
	}
	start_and_time();
	keep_busy(0);
	if (moment != RECOVERY)
		load_until_replies(1 + below(MOST_REPLIES_IN_A_LIFE));
	if (moment == DRAIN)
		daemon_signal(SIGTERM);
	let_pass(below((moment == DRAIN ? 20 : 2) * MILLISECOND));
}

/* Returns false if a drain was over first. */
static bool kill_at(enum moment moment, const char *prefix)
{
	live_until(moment, prefix);
	if (daemon_is_running())
		daemon_signal(SIGKILL);

	const int status = daemon_wait();

	ck_assert_msg(status == 128 + SIGKILL || (status == 0 && moment == DRAIN),
		      "the daemon exited by itself, with status %d", status);
	kills[moment] += status != 0;
	return status != 0;
}

static void print_counts(const struct audit *audit)
{
	printf("# seed %ju; kills in start-up %d, in recovery %d, under load %d, in a drain %d\n",
	       (uintmax_t)seed, kills[START_UP], kills[RECOVERY], kills[LOAD], kills[DRAIN]);
	printf("# jobs accepted %d (%d from the shell), refused %d; submitted and cut off %d\n#",
	       audit->accepted, audit->accepted_from_shell, audit->refused, audit->unknown);
	for (enum vixc_state state = VIXC_STATE_COMPLETED; state <= VIXC_STATE_INTERRUPTED; state++)
		printf(" %s %d,", vixc_state_name(state).text, audit->states[state]);
	printf(" of which failed for two crashes %d\n", audit->blamed);
	printf("# hooks fired %d; endings told as events %d\n", audit->hooks, audit->announced);
}

/* The first daemon is running, under the prefix. */
static void kill_again_and_again(const char *prefix, void (*after_each)(const char *directory))
{
	static const enum moment moments[] = {START_UP, RECOVERY, LOAD, LOAD, DRAIN};

	run("mkdir -p .config/vixd");
	file_write(".config/vixd/vixd.conf", text("%s" SHARING LOAD_WORKERS, load_hooks()));
	load_open();
	load_read_events();
	producer_start();
	daemon_stop();
	start_and_time();
	daemon_stop();
	for (int count = 0; count < wanted_kills;) {
		count += kill_at(moments[below(ARRAY_LENGTH(moments))], prefix);
		if (after_each)
			after_each("state");
	}
	daemon_start_again();

	const struct audit audit = load_audit();

	producer_stop();
	load_close();
	ck_assert_msg(audit.unknown_durable == 0, "%d posts got neither an id nor a refusal",
		      audit.unknown_durable);
	print_counts(&audit);
	ck_assert_int_gt(audit.accepted_from_shell, 0);
	ck_assert_int_gt(audit.states[VIXC_STATE_COMPLETED], 0);
	ck_assert_int_gt(audit.hooks, 0);
	ck_assert_int_gt(audit.announced, 0);
	run("vixctl forget --finished");
	await_no_logs();
	daemon_stop();
	await_no_keepers();
}

TEST(no_promise_is_broken_by_kills_at_random_moments, .seconds = 1800)
{
	daemon_start(LOAD_FLAGS);
	kill_again_and_again("", NULL);
}

TEST(no_promise_is_broken_when_each_kill_takes_what_was_not_synced, .seconds = 1800)
{
	faulty_daemon_start(LOAD_FLAGS);
	kill_again_and_again(WITH_FAULTS, faults_lose_power);
}
