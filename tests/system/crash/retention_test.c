/* Disk, memory and descriptors stay bounded, across restarts too. */
#include <vix/client.h>

#include "tests/system/crash/support.h"

enum {
	BATCH = 1000
};

static bool is_on_record(int id)
{
	return shell("vixctl show %d", id).status == 0;
}

static bool has_logs(int id)
{
	return file_exists(text("state/logs/0/%d/%d.stdout", id / 1000, id));
}

static int finish(const char *verb, const char *script)
{
	int id = run_number("vixctl %s --shell '%s'", verb, script);

	shell("vixctl wait %d", id);
	return id;
}

TEST(history_evicts_the_oldest_completed_posts_and_no_handle_or_failure)
{
	daemon_start("--history 2");
	int handled = finish("handle", "echo handled");
	int failed = finish("post", "echo failed; exit 1");
	int oldest = finish("post", "echo oldest");
	int second = finish("post", "echo second");

	daemon_crash_and_restart();
	finish("post", "true");
	AWAIT(!has_logs(oldest));
	expect_refusal(125, "no longer", "vixctl show %d", oldest);
	run("for n in 1 2 3; do vixctl wait $(vixctl post --call echo); done");
	expect_output("second\nhandled\nfailed", "for id in %d %d %d; do vixctl logs $id; done",
		      second, handled, failed);
}

TEST(a_record_and_its_logs_go_once_keep_for_has_passed, .rounds = 2)
{
	daemon_start(_i ? "" : "--keep-for 0.2");
	int id = finish("handle", "echo output");

	if (_i) {
		ck_assert(has_logs(id));
		daemon_kill();
		daemon_start("--keep-for 0.2");
	}
	AWAIT(!is_on_record(id));
	await_no_logs();
}

TEST(a_dependency_stays_met_after_its_record_has_expired)
{
	daemon_start("--keep-for 0.05");
	int slow = run_number("vixctl post -- hold a");
	int quick = run_number("vixctl handle -- hold b");
	int dependent = run_number("vixctl post --after %d,%d -- touch ran", slow, quick);

	gate_open("b");
	AWAIT(!is_on_record(quick));
	daemon_crash_and_restart();
	expect_state(dependent, "waiting");
	gate_open("a");
	AWAIT(file_exists("ran"));
}

TEST(max_log_holds_while_no_daemon_runs)
{
	daemon_start("--max-log 1K");
	int id = run_number("vixctl handle --shell 'hold a; seq 1000000'");

	await_arrival("a", 1);
	daemon_kill();
	gate_open("a");
	daemon_start_again();
	run("vixctl wait %d", id);
	ck_assert_int_lt(run_number("du -sk state/logs | cut -f1"), 1200);
	expect_output("1\n1000000", "vixctl logs %d | sed -n '1p;$p'", id);
	expect_contains(shell("vixctl logs %d >/dev/null", id).errors, "is missing");
}

TEST(past_max_log_total_the_oldest_logs_go_and_their_records_say_so)
{
	const char *script = "head -c 40000 /dev/zero";

	daemon_start("--max-log-total 100K");
	int oldest = finish("handle", script);
	int second = finish("handle", script);

	daemon_crash_and_restart();
	finish("handle", script);
	AWAIT(!has_logs(oldest));
	ck_assert(job_status(oldest)->logs_removed);
	expect_contains(shell("vixctl logs %d", oldest).errors, "max-log-total");
	expect_output("40000", "vixctl logs %d | wc -c", second);
}

TEST(forget_takes_the_logs_of_every_attempt_even_if_a_crash_comes_between)
{
	struct faults *faults = faulty_daemon_start("");
	int id = finish("handle --retries 2 --backoff 0.001", "echo out; echo err >&2; exit 1");

	faults_stall(faults);
	struct process *client = process_start("vixctl forget %d", id);

	faults_await_stall(faults);
	daemon_kill();
	faults_release(faults);
	process_finish(client);
	ck_assert(has_logs(id));
	daemon_start_again();
	await_no_logs();
	ck_assert(!is_on_record(id));
}

TEST(forgetting_many_jobs_removes_more_logs_than_one_commit_does, .rounds = 2)
{
	faulty_daemon_start("--slots 4");
	run("seq 300 | vixctl map -- echo {}");
	expect_output("300", "vixctl forget --finished");
	if (_i)
		daemon_crash_and_restart();
	await_no_logs();
}

/* ---- Long use ---- */

static void count_refusal(void *refusals, const struct vixc_reply *reply)
{
	*(int *)refusals += reply->error.code != VIXC_OK;
}

static void post_many(const struct vixc_job *job, int count)
{
	struct vixc_client *client = vixc_open(&(struct vixc_config){0});
	int refusals = 0;

	for (int i = 0; i < count; i++)
		vixc_then(vixc_post(client, job), count_refusal, &refusals);
	while (vixc_pending(client) > 0)
		vixc_process(client, PATIENCE);
	vixc_close(client);
	ck_assert_int_eq(refusals, 0);
}

static void pass_through(const struct vixc_job *job, int count)
{
	post_many(job, count);
	run("vixctl wait --idle");
}

TEST(disk_use_is_bounded_while_one_job_stays_and_a_hundred_thousand_pass, .seconds = 180)
{
	static const char payload[400];
	const struct vixc_job call = {.handler = "echo", .payload = {payload, sizeof(payload)}};

	daemon_start("");
	run("vixctl pause default");
	int stays = run_number("vixctl post -- true");

	for (int batch = 0; batch < 20; batch++)
		pass_through(&call, 5 * BATCH);
	/* The payloads alone came to 40 MB. */
	ck_assert_int_lt(run_number("du -sk state | cut -f1"), 10000);
	expect_state(stays, "queued");
}

static int resident_kilobytes(void)
{
	return run_number("awk '/^RssAnon/ { print $2 }' /proc/%d/status", daemon_id());
}

static int open_descriptors(void)
{
	return run_number("ls /proc/%d/fd | wc -l", daemon_id());
}

static const char *if_sanitized(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	return "a sanitizer holds on to freed memory";
#else
	return NULL;
#endif
}

static void fill_and_drain(int rounds)
{
	const struct vixc_job command = {.arguments = (const char *[]){"/bin/true", NULL}};
	const struct vixc_job call = {.handler = "echo"};

	for (int round = 0; round < rounds; round++) {
		run("vixctl pause");
		post_many(&command, BATCH);
		post_many(&call, 5 * BATCH);
		run("vixctl resume && vixctl wait --idle");
	}
}

/*
 * Memory is judged once the heap has been trimmed, since until then it is a peak that depends on
 * timing. Caches account for about 1,500 KB, and 16 bytes lost for each job would add 1,900.
 */
TEST(memory_and_descriptors_level_off_over_ten_thousand_commands, .seconds = 180,
     .skip = if_sanitized)
{
	faulty_daemon_start("--slots 4 --threads 2 --history 100");

	const int kilobytes = resident_kilobytes();

	fill_and_drain(5);

	const int descriptors = open_descriptors();

	fill_and_drain(5);
	ck_assert_uint_eq(daemon_metrics()->completed_tasks, 60 * BATCH);
	AWAIT(resident_kilobytes() < kilobytes + 2500);
	/* Each of the four slots may or may not have an idle keeper. */
	ck_assert_int_le(open_descriptors(), descriptors + 4);
}

/* Makes job 2 need job 1, with a `forget` between the edit's check and its write. */
static void edit_and_forget(void)
{
	const uint64_t needed = 1, edited = 2;
	const struct vixc_job change = {
		.options = &(struct vixc_options){.after = &needed, .after_count = 1}};
	struct vixc_client *client = vixc_open(&(struct vixc_config){0});
	struct vixc_future *edit =
		vixc_edit(client, &(struct vixc_filter){.ids = &edited, .id_count = 1},
			  &(struct vixc_changes){.job = &change});

	vixc_reply_free(vixc_await(vixc_forget(client, &needed, 1), PATIENCE));

	struct vixc_reply *reply = vixc_await(edit, PATIENCE);

	ck_assert(!is_on_record(1));
	if (reply->error.code == VIXC_OK)
		ck_assert_int_eq(shell("vixctl release 2; vixctl wait 2").status != 0,
				 shell("test -e failed").status == 0);
	else
		ck_assert_int_eq(reply->error.code, VIXC_ERROR_NOT_ON_RECORD);
	vixc_reply_free(reply);
	vixc_close(client);
}

TEST(an_edit_is_refused_or_heeds_the_outcome_of_a_job_that_is_forgotten_meanwhile, .rounds = 4)
{
	daemon_start("");
	shell("vixctl wait $(vixctl handle --shell '%s')", _i % 2 ? "touch failed; false" : "true");
	if (_i < 2)
		run("vixctl handle --hold -- true");
	else
		process_start("vixctl submit --hold --call echo");
	AWAIT(is_on_record(2));
	edit_and_forget();
	shell("vixctl cancel 2");
}
