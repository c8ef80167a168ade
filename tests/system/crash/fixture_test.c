/*
 * store-1 is a state directory of schema version 1, as vixd 0.1.0 left it after the requests in the
 * script make-store. Every later version must open it and find the same. Never change it.
 */
#include <errno.h>

#include "tests/system/crash/support.h"

enum fixture_job {
	COMPLETED = 1,
	FAILED,
	SKIPPED,
	CALL,
	CANCELLED,
	QUEUED,
	DEPENDENT,
	SCHEDULED,
	CUT_OFF,
};

static void copy_fixture(void)
{
	run("cp -r --no-preserve=mode " SOURCE_DIRECTORY "/tests/system/crash/store-1 state");
}

static void start_on_fixture(void)
{
	copy_fixture();
	daemon_start("--keep-for none");
}

static void expect_logs(int id, const char *flags, const char *output, const char *errors)
{
	const struct outcome logs = shell("vixctl logs %s %d", flags, id);

	ck_assert_str_eq(logs.output, output);
	ck_assert_str_eq(logs.errors, errors);
}

TEST(the_records_of_schema_version_1_are_read_back)
{
	start_on_fixture();
	expect_state(COMPLETED, "completed");
	expect_logs(COMPLETED, "", "out\n", "err\n");
	expect_contains(run("vixctl list --all --label greeting --json"), "echo out");
	expect_status(7, "vixctl wait %d", FAILED);
	expect_logs(FAILED, "--attempt 1", "attempt 1\n", "");
	expect_logs(FAILED, "", "attempt 2\n", "");
	expect_state(SKIPPED, "skipped");
	expect_output("result", "vixctl result %d", CALL);
	expect_state(CANCELLED, "cancelled");
	expect_output("9", "vixctl list --all --json | wc -l");
	ck_assert_int_gt(run_number("vixctl post -- true"), CUT_OFF);
}

TEST(the_unfinished_jobs_of_schema_version_1_go_on)
{
	const int64_t start_of_2199 = INT64_C(7226582400) * SECOND;

	start_on_fixture();
	expect_status(122, "vixctl wait %d", CUT_OFF);
	expect_logs(CUT_OFF, "", "begun\n", "");
	expect_state(SCHEDULED, "waiting");
	ck_assert_int_eq(job_status(SCHEDULED)->due_at, start_of_2199);
	ck_assert_int_eq(job_status(SCHEDULED)->job->options->every, 86400 * SECOND);
	expect_state(QUEUED, "queued");
	ck_assert_int_eq(job_status(QUEUED)->job->options->priority, 1);
	ck_assert_int_eq(run_number("vixctl post --key once -- true"), QUEUED);
	expect_state(DEPENDENT, "waiting");
	run("vixctl resume slow");
	expect_output("dependent", "vixctl result %d", DEPENDENT);
	expect_logs(QUEUED, "", "hello\ninput\n", "");
}

TEST(the_queues_and_dependencies_of_schema_version_1_hold)
{
	start_on_fixture();
	run("for n in 1 2; do vixctl post --queue slow -- hold a; done; vixctl resume slow");
	await_arrival("a", 1);
	run("vixctl wait %d", DEPENDENT);
	ck_assert_uint_eq(daemon_metrics()->pending_tasks, 1);
	run("vixctl pause && vixctl retry %d", FAILED);
	expect_state(SKIPPED, "waiting");
}

TEST(an_upgrade_on_a_full_disk_says_so_and_loses_nothing)
{
	copy_fixture();
	fault_always(&faults_attach("state")->write, ENOSPC);
	daemon_spawn(WITH_FAULTS, "");
	ck_assert_int_eq(daemon_wait(), 1);
	expect_contains(daemon_log(), "cannot upgrade the store from format 1");
	expect_contains(daemon_log(),
			"No space left on device; no job is lost, so free some space");
	daemon_start("--keep-for none");
	expect_output("9", "vixctl list --all --json | wc -l");
}
