/*
 * store-N is a state directory of format N, as the script make-store left it with the vixd of that
 * time. Every later version must open it and find the same. Never change one that is released.
 */
#include <errno.h>
#include <sqlite3.h>

#include "proto/bytes.h"
#include "proto/limits.h"
#include "tests/system/crash/support.h"

enum {
	FORMAT_COUNT = 2
};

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

	/* Since format 2. */
	KEYED,
	POSTED_CALL,
	WORKER_FINISHED,
	WORKER_QUEUED,
	HELD,
	NEEDING,
	WIDE,
	CALENDAR,
	AFTER_ANY,
	RATED_FIRST,
	HOOK,
	RATED_SECOND,
};

static void copy_fixture(int format)
{
	run("cp -r --no-preserve=mode " SOURCE_DIRECTORY "/tests/system/crash/store-%d state",
	    format);
}

static void start_on_fixture(int format)
{
	copy_fixture(format);
	run("touch state/vixd.conf");
	daemon_start("--keep-for none --config state/vixd.conf");
}

static void expect_logs(int id, const char *flags, const char *output, const char *errors)
{
	const struct outcome logs = shell("vixctl logs %s %d", flags, id);

	ck_assert_str_eq(logs.output, output);
	ck_assert_str_eq(logs.errors, errors);
}

TEST(the_records_of_each_format_are_read_back, .rounds = FORMAT_COUNT)
{
	start_on_fixture(_i + 1);
	expect_state(COMPLETED, "completed");
	expect_logs(COMPLETED, "", "out\n", "err\n");
	expect_contains(run("vixctl list --all --label greeting --json"), "echo out");
	expect_status(7, "vixctl wait %d", FAILED);
	expect_logs(FAILED, "--attempt 1", "attempt 1\n", "");
	expect_logs(FAILED, "", "attempt 2\n", "");
	expect_state(SKIPPED, "skipped");
	expect_output("result", "vixctl result %d", CALL);
	expect_state(CANCELLED, "cancelled");
	/* A posted call that has completed leaves no record. */
	ck_assert_int_eq(run_number("vixctl list --all --json | wc -l"),
			 _i ? RATED_SECOND - 1 : CUT_OFF);
	ck_assert_int_gt(run_number("vixctl post -- true"), _i ? RATED_SECOND : CUT_OFF);
}

TEST(the_unfinished_jobs_of_each_format_go_on, .rounds = FORMAT_COUNT)
{
	const int64_t start_of_2199 = INT64_C(7226582400) * SECOND;

	start_on_fixture(_i + 1);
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

TEST(the_queues_and_dependencies_of_each_format_hold, .rounds = FORMAT_COUNT)
{
	start_on_fixture(_i + 1);
	run("vixctl resume slow && vixctl wait %d", DEPENDENT);
	/* Commands overtake a job whose worker is still starting. */
	if (_i)
		run("vixctl wait %d %d", WORKER_QUEUED, NEEDING);
	run("for n in 1 2; do vixctl post --queue slow -- hold a; done");
	await_arrival("a", 1);
	expect_output("1", "vixctl list --queue slow --state queued --json | wc -l");
	run("vixctl pause && vixctl retry %d", FAILED);
	expect_state(SKIPPED, "waiting");
}

TEST(the_keys_completions_and_output_of_format_2_are_read_back)
{
	start_on_fixture(2);
	ck_assert_int_eq(run_number("vixctl post --key built --once -- true"), KEYED);
	expect_output("one\ntwo\nthree", "vixctl logs %d 2>&1", KEYED);
	expect_output("3", "vixctl logs --timestamps %d 2>&1 | grep -c ^20", KEYED);
	run("vixctl wait %d", POSTED_CALL);
	expect_output("FINISHED", "vixctl result %d", WORKER_FINISHED);
	expect_logs(WORKER_FINISHED, "", "heard\n", "");
}

TEST(the_holds_edits_and_dependencies_of_format_2_last)
{
	start_on_fixture(2);
	expect_state(HELD, "waiting");
	expect_state(AFTER_ANY, "waiting");
	run("vixctl cancel --label edited");
	expect_status(9, "vixctl wait %d", AFTER_ANY);
	ck_assert_uint_eq(job_status(AFTER_ANY)->attempt_count, 1);
	expect_output("edited", "vixctl retry %d && vixctl logs --follow %d", HELD, HELD);
}

TEST(the_demands_calendars_and_workers_jobs_of_format_2_go_on)
{
	start_on_fixture(2);
	ck_assert_uint_eq(job_status(WIDE)->job->options->slots, 2);
	ck_assert_uint_eq(job_status(NEEDING)->job->options->memory, 200 << 20);
	expect_output("30 2 29 2 * in Asia/Tokyo",
		      "vixctl show --json %d | jq -r '.cron + \" in \" + .zone'", CALENDAR);
	run("vixctl resume slow");
	expect_output("a,b", "vixctl logs --follow %d", NEEDING);
	expect_output("QUEUED", "vixctl result %d", WORKER_QUEUED);
}

TEST(the_rates_and_hooks_of_format_2_hold)
{
	start_on_fixture(2);
	run("vixctl resume hooks");
	expect_output(text("job %d failed", RATED_FIRST), "vixctl logs --follow %d", HOOK);
	expect_state(RATED_SECOND, "queued");
	run("vixctl queue rated --rate none && vixctl wait %d", RATED_SECOND);
}

/* vixctl chose it at random. */
static uint64_t client_that_made(int id)
{
	sqlite3 *database;
	sqlite3_stmt *query;

	copy_fixture(2);
	ck_assert_int_eq(sqlite3_open("state/jobs.db", &database), SQLITE_OK);
	sqlite3_prepare_v2(database, text("SELECT client FROM origins WHERE first_id = %d", id), -1,
			   &query, NULL);
	ck_assert_int_eq(sqlite3_step(query), SQLITE_ROW);

	const uint64_t client = (uint64_t)sqlite3_column_int64(query, 0);

	sqlite3_finalize(query);
	sqlite3_close(database);
	run("rm -r state");
	return client;
}

TEST(a_resend_finds_its_origin_in_format_2)
{
	Vix__Hello hello = VIX__HELLO__INIT;
	Vix__Request request = VIX__REQUEST__INIT;
	Vix__Job job = VIX__JOB__INIT;
	Vix__Resend resend = VIX__RESEND__INIT;

	hello.version = PROTOCOL_VERSION;
	hello.client_id = client_that_made(POSTED_CALL);
	job.handler = bytes_of_text("echo");
	resend.age = FOREVER;
	request.tag = request.number = 1;
	request.kind_case = VIX__REQUEST__KIND_POST;
	request.post = &job;
	request.resend = &resend;
	start_on_fixture(2);

	const int connection = wire_connect();

	wire_send(connection, &hello.base);
	wire_send(connection, &request.base);
	wire_receive_hello(connection);
	ck_assert_uint_eq(wire_receive(connection)->id, POSTED_CALL);
}

TEST(an_upgrade_on_a_full_disk_says_so_and_loses_nothing)
{
	copy_fixture(1);
	fault_always(&faults_attach("state")->write, ENOSPC);
	daemon_spawn(WITH_FAULTS, "");
	ck_assert_int_eq(daemon_wait(), 1);
	expect_contains(daemon_log(), "cannot upgrade the store from format 1");
	expect_contains(daemon_log(),
			"No space left on device; no job is lost, so free some space");
	daemon_start("--keep-for none");
	expect_output("9", "vixctl list --all --json | wc -l");
}
