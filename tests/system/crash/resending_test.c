/* A job is posted exactly once, through any restart. */
#include <errno.h>
#include <sqlite3.h>
#include <unistd.h>
#include <vix/client.h>

#include "proto/bytes.h"
#include "proto/limits.h"
#include "tests/system/crash/support.h"

#define POST_ONE "exec vixctl post --shell 'echo ran >>runs'"

/* It returns after the writes of start-up, so that the next sync is the test's. */
static struct faults *start_faulty_daemon(void)
{
	struct faults *faults = faulty_daemon_start("");

	run("vixctl pause && vixctl resume");
	return faults;
}

static void expect_one_run(struct process *producer)
{
	const struct outcome outcome = process_finish(producer);

	ck_assert_msg(outcome.status == 0, "%s", outcome.errors);
	run("vixctl wait %s", outcome.output);
	run("vixctl wait --idle");
	ck_assert_str_eq(file_read("runs"), "ran\n");
	expect_output("1", "vixctl list --all --json | wc -l");
}

/* ---- Through vixctl and the library ---- */

/* The job is written and its sync hangs, so it survives the crash unless the power goes too. */
TEST(a_post_whose_reply_is_lost_runs_once_even_if_it_has_finished_meanwhile, .rounds = 2)
{
	struct faults *faults = start_faulty_daemon();

	faults_stall(faults);
	struct process *producer = process_start(POST_ONE);

	faults_await_stall(faults);
	process_signal(producer, SIGSTOP);
	daemon_kill();
	faults_release(faults);
	if (_i)
		faults_lose_power("state");
	daemon_start_again();
	run("vixctl wait --idle");
	ck_assert_str_eq(file_read("runs"), _i ? "" : "ran\n");
	process_signal(producer, SIGCONT);
	expect_one_run(producer);
}

TEST(a_post_whose_sync_failed_runs_once_whether_or_not_the_write_turns_up, .rounds = 2)
{
	struct faults *faults = start_faulty_daemon();

	faults_stall(faults);
	struct process *producer = process_start(POST_ONE);

	/* The commit is written, its sync fails, and nothing can be written over it. */
	faults_await_stall(faults);
	fault_always(&faults->sync, EIO);
	fault_always(&faults->write, EIO);
	faults_release(faults);
	AWAIT(daemon_metrics()->storage_error.len > 0);
	if (_i)
		daemon_kill();
	fault_clear(&faults->sync);
	fault_clear(&faults->write);
	if (_i)
		daemon_start_again();
	expect_one_run(producer);
}

static void count_code(void *counts, const struct vixc_reply *reply)
{
	ck_assert_msg(reply->error.code <= VIXC_ERROR_REJECTED, "%s", reply->error.message);
	((int *)counts)[reply->error.code]++;
}

TEST(a_clean_shutdown_rejects_the_posts_that_it_has_not_read)
{
	const struct vixc_options later = {.delay = HOUR};
	int counts[VIXC_ERROR_REJECTED + 1] = {0};

	daemon_start("");

	struct vixc_client *client = vixc_open(NULL);
	struct vixc_reply *reply = vixc_await(vixc_get_daemon(client), PATIENCE);

	daemon_signal(SIGSTOP);
	for (int i = 0; i < 8000; i++)
		vixc_then(vixc_post(client, &(struct vixc_job){"echo", .options = &later}),
			  count_code, counts);
	daemon_signal(SIGTERM);
	daemon_signal(SIGCONT);
	while (vixc_pending(client) > 0)
		vixc_process(client, VIXC_FOREVER);
	vixc_reply_free(reply);
	vixc_close(client);
	ck_assert_int_eq(daemon_wait(), 0);
	ck_assert_int_eq(counts[VIXC_OK] + counts[VIXC_ERROR_REJECTED], 8000);
	daemon_start_again();
	ck_assert_uint_eq(daemon_metrics()->waiting_tasks, counts[VIXC_OK]);
}

TEST(a_clean_shutdown_tells_even_the_clients_that_it_has_not_accepted)
{
	int connections[200];

	daemon_start("");
	daemon_signal(SIGSTOP);
	for (size_t i = 0; i < ARRAY_LENGTH(connections); i++)
		connections[i] = wire_connect();
	daemon_signal(SIGTERM);
	daemon_signal(SIGCONT);
	ck_assert_int_eq(daemon_wait(), 0);
	for (size_t i = 0; i < ARRAY_LENGTH(connections); i++) {
		const Vix__Hello *hello = wire_receive_hello(connections[i]);

		ck_assert(hello && hello->error);
		ck_assert_int_eq(hello->error->code, VIX__ERROR_CODE__ERROR_CODE_STOPPED);
	}
}

TEST(only_with_the_option_does_a_post_wait_for_a_stopped_daemon, .rounds = 2)
{
	daemon_start("");
	run("vixctl stop");
	expect_refusal(125, "stopped", POST_ONE);
	expect_refusal(125, "accepted no job for 2s", "vixctl --wait-for-daemon 2s post -- true");

	struct process *producer = process_start(POST_ONE " --wait-for-daemon 1m");

	AWAIT(daemon_metrics()->rejected_tasks == 3);
	if (_i) {
		daemon_stop();
		expect_refusal(125, "no vixd is listening", POST_ONE);
		daemon_start_again();
	} else {
		run("vixctl start");
	}
	expect_one_run(producer);
}

TEST(a_map_runs_each_item_once_through_an_upgrade_and_a_crash)
{
	daemon_start("");

	struct process *map =
		process_start("{ seq 200; hold a; seq 201 400; touch fed; hold b; seq 401 600; } | "
			      "vixctl map --shell 'echo {} >>runs'");

	AWAIT(count_lines(file_read("runs")) >= 20);
	run("vixctl shutdown --drain detach");
	ck_assert_int_eq(daemon_wait(), 0);
	gate_open("a");
	AWAIT(file_exists("fed"));
	daemon_start_again();
	AWAIT(count_lines(file_read("runs")) >= 220);
	gate_open("b");
	daemon_crash_and_restart();

	const struct outcome outcome = process_finish(map);

	ck_assert_msg(outcome.status == 0, "%s", outcome.errors);
	run("sort -n runs | cmp - <(seq 600)");
}

/* ---- By the protocol ---- */

enum {
	CLIENT = 77
};

struct post {
	uint64_t number;
	int64_t age; /* zero unless it is a resend */
	const char *handler;
	const char *key;
	int64_t delay;
};

static int connect_as(uint64_t client)
{
	const int connection = wire_connect();
	Vix__Hello hello = VIX__HELLO__INIT;

	hello.version = PROTOCOL_VERSION;
	hello.client_id = client;
	wire_send(connection, &hello.base);
	ck_assert_ptr_null(wire_receive_hello(connection)->error);
	return connection;
}

static void send_post(int connection, struct post post)
{
	Vix__Request request = VIX__REQUEST__INIT;
	Vix__Job job = VIX__JOB__INIT;
	Vix__Options options = VIX__OPTIONS__INIT;
	Vix__Resend resend = VIX__RESEND__INIT;

	options.key = bytes_of_text(post.key);
	options.delay = post.delay;
	job.handler = bytes_of_text(post.handler ?: "echo");
	job.options = &options;
	resend.age = post.age;
	request.tag = 1;
	request.kind_case = VIX__REQUEST__KIND_POST;
	request.post = &job;
	request.number = post.number;
	request.resend = post.age ? &resend : NULL;
	wire_send(connection, &request.base);
}

static Vix__Reply *ask_post(int connection, struct post post)
{
	send_post(connection, post);
	return wire_receive(connection);
}

#define POST(connection, ...) ask_post(connection, (struct post){.number = __VA_ARGS__})

static const Vix__Error *expect_error(Vix__ErrorCode code, const char *words,
				      const Vix__Reply *reply)
{
	ck_assert(reply->detail && reply->detail->error);
	ck_assert_int_eq(reply->detail->error->code, code);
	expect_contains(text("%.*s", BYTES_FORMAT(reply->detail->error->message)), words);
	return reply->detail->error;
}

TEST(a_resend_gets_its_id_in_any_order_even_from_a_stopped_daemon)
{
	uint64_t ids[4];

	daemon_start("");
	int connection = connect_as(CLIENT);

	for (uint64_t number = 1; number <= 3; number++)
		ids[number] = POST(connection, number)->id;
	ck_assert_uint_eq(POST(connection, 3, MINUTE)->id, ids[3]);
	daemon_crash_and_restart();
	run("vixctl stop");
	connection = connect_as(CLIENT);
	ck_assert_uint_eq(POST(connection, 2, HOUR)->id, ids[2]);
	ck_assert_uint_eq(POST(connection, 3, HOUR)->id, ids[3]);
	ck_assert_uint_eq(POST(connection, 1, HOUR)->id, ids[1]);
	expect_error(VIX__ERROR_CODE__ERROR_CODE_REJECTED, "stopped", POST(connection, 4, HOUR));
	expect_error(VIX__ERROR_CODE__ERROR_CODE_REJECTED, "stopped",
		     POST(connect_as(CLIENT + 1), 1, HOUR));
}

TEST(a_resend_that_had_no_effect_is_judged_afresh_and_then_remembered)
{
	daemon_start("");
	const int connection = connect_as(CLIENT);

	for (int64_t age = 0; age <= HOUR; age += HOUR)
		expect_error(VIX__ERROR_CODE__ERROR_CODE_INVALID_ARGUMENT, "nonesuch",
			     POST(connection, 1, age, "nonesuch"));
	ck_assert_uint_eq(POST(connection, 2, HOUR)->id, 1);
	ck_assert_uint_eq(POST(connection, 2, HOUR)->id, 1);
}

TEST(a_resend_that_had_joined_a_job_gets_that_one_though_it_has_ended)
{
	daemon_start("");
	const int holder = run_number("vixctl post --key k --delay 1h --call echo");

	ck_assert_uint_eq(POST(connect_as(CLIENT), 1, .key = "k")->id, holder);
	run("vixctl cancel %d", holder);
	daemon_crash_and_restart();

	const Vix__Reply *reply = POST(connect_as(CLIENT), 1, HOUR, .key = "k");

	ck_assert(reply->id == (uint64_t)holder && reply->detail && reply->detail->existing);
	ck_assert(reply->detail->differs);
}

TEST(a_resend_closes_the_earlier_connection_and_waits_for_its_request)
{
	struct faults *faults = start_faulty_daemon();
	const int earlier = connect_as(CLIENT), later = connect_as(CLIENT);

	faults_stall(faults);
	send_post(earlier, (struct post){1, .delay = HOUR});
	faults_await_stall(faults);
	send_post(later, (struct post){1, HOUR, .delay = HOUR});
	ck_assert_ptr_null(wire_receive(earlier));
	faults_release(faults);
	ck_assert_uint_eq(wire_receive(later)->id, 1);
	ck_assert_uint_eq(daemon_metrics()->waiting_tasks, 1);
}

TEST(a_resend_is_not_refused_while_its_write_may_turn_up)
{
	struct faults *faults = start_faulty_daemon();
	const int connection = connect_as(CLIENT);

	fault_always(&faults->sync, EIO);
	for (int64_t age = 0; age <= HOUR; age += HOUR)
		ck_assert(!expect_error(VIX__ERROR_CODE__ERROR_CODE_OUTCOME_UNKNOWN,
					"may have reached the disk", POST(connection, 1, age))
				   ->forgotten);
	fault_clear(&faults->sync);
}

TEST(a_resend_whose_origin_may_have_been_pruned_is_never_taken_as_new)
{
	sqlite3 *database;

	daemon_start("");
	int connection = connect_as(CLIENT);

	POST(connection, 1, .delay = HOUR);
	POST(connection, 2, .delay = HOUR);
	daemon_stop();
	ck_assert_int_eq(sqlite3_open("state/jobs.db", &database), SQLITE_OK);
	ck_assert_int_eq(
		sqlite3_exec(database, "DELETE FROM origins WHERE number = 1", NULL, NULL, NULL),
		SQLITE_OK);
	sqlite3_close(database);
	daemon_start_again();
	connection = connect_as(CLIENT);
	ck_assert(expect_error(VIX__ERROR_CODE__ERROR_CODE_OUTCOME_UNKNOWN, "first sent",
			       POST(connection, 1, HOUR))
			  ->forgotten);
	ck_assert_uint_eq(POST(connection, 2, HOUR)->id, 2);
	ck_assert_uint_eq(POST(connection, 3, 1, .delay = HOUR)->id, 3);
	ck_assert_uint_eq(daemon_metrics()->waiting_tasks, 3);
}

TEST(a_number_needs_a_client_id_and_a_resend_needs_a_number)
{
	daemon_start("");
	expect_error(VIX__ERROR_CODE__ERROR_CODE_INVALID_ARGUMENT, "client_id",
		     POST(connect_as(0), 1));
	expect_error(VIX__ERROR_CODE__ERROR_CODE_INVALID_ARGUMENT, "needs a number",
		     POST(connect_as(CLIENT), 0, HOUR));
	expect_output("", "vixctl list --all --json");
}
