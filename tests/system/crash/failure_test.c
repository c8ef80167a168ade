/*
 * Each write, sync and allocation between a request and its job's end fails in turn. The job may
 * be refused, but what is accepted must come out as if nothing had happened.
 */
#include <errno.h>
#include <stdio.h>

#include "tests/system/crash/load.h"

/* Other threads' calls vary a little, so one run that meets no fault proves too little. */
enum {
	QUIET_RUNS = 2
};

static const struct plan plans[] = {
	{.verb = VIXC_VERB_HANDLE, .work = COMMAND},
	{.verb = VIXC_VERB_POST, .work = COMMAND, .retries = 1, .script.failures = 1},
	{.verb = VIXC_VERB_HANDLE, .work = CALL},
	{.verb = VIXC_VERB_POST, .work = IDEMPOTENT_CALL},
	{.verb = VIXC_VERB_SUBMIT, .work = COMMAND},
	{.verb = VIXC_VERB_SUBMIT, .work = CALL},
};

static void run_job(struct plan plan)
{
	load_offer(plan);
	load_settle();
}

/* Returns whether there was such a call to fail. */
static bool run_with_failure(struct plan plan, struct fault *fault, long nth, int error)
{
	fault_once(fault, nth, error);
	run_job(plan);

	const bool struck = fault_clear(fault);

	AWAIT(daemon_metrics()->storage_error.len == 0);
	return struck;
}

static void fail_each_in_turn(struct fault *fault, int error)
{
	int failures = 0;

	load_open();
	for (size_t i = 0; i < ARRAY_LENGTH(plans); i++) {
		run_job(plans[i]);
		for (long nth = 1, quiet = 0; quiet < QUIET_RUNS; nth++) {
			const bool struck = run_with_failure(plans[i], fault, nth, error);

			failures += struck;
			quiet = struck ? 0 : quiet + 1;
		}
	}
	load_audit();
	daemon_kill();
	faults_lose_power("state");
	daemon_start_again();

	const struct audit audit = load_audit();

	load_close();
	printf("# %d failures; jobs accepted %d, refused %d, with an unknown outcome %d\n",
	       failures, audit.accepted, audit.refused, audit.unknown);
	ck_assert_int_gt(audit.refused + audit.unknown, 0);
	ck_assert_int_eq(audit.states[VIXC_STATE_FAILED], 0);
	ck_assert_int_eq(audit.states[VIXC_STATE_INTERRUPTED], 0);
}

TEST(each_write_fails_in_turn, .seconds = 180)
{
	fail_each_in_turn(&faulty_daemon_start(LOAD_FLAGS)->write, ENOSPC);
}

TEST(each_sync_fails_in_turn, .seconds = 180)
{
	fail_each_in_turn(&faulty_daemon_start(LOAD_FLAGS)->sync, EIO);
}

TEST(each_allocation_fails_in_turn, .seconds = 180)
{
	fail_each_in_turn(&faulty_daemon_start(LOAD_FLAGS)->allocation, ENOMEM);
}
