/* What a client sees when the daemon goes away under it. */
#include <vix/client.h>

#include "tests/system/crash/support.h"

static bool sleeps_with_a_socket(const struct process *client)
{
	return shell("cd /proc/%d && [[ $(ls -l fd) = *socket:* && $(<stat) = *') S '* ]]",
		     process_id(client))
		       .status == 0;
}

/* By the time a later client is served this one has been greeted, and it sleeps once it knows. */
static void await_connection(const struct process *client)
{
	AWAIT(sleeps_with_a_socket(client));
	run("vixctl metrics");
	AWAIT(sleeps_with_a_socket(client));
}

static void restart(bool by_crash)
{
	(by_crash ? daemon_kill : daemon_stop)();
	daemon_start_again();
}

TEST(a_wait_rides_out_restarts, .rounds = 2)
{
	daemon_start("--drain detach");
	int id = run_number("vixctl handle --shell 'hold a; exit 7'");
	struct process *waiter = process_start("exec vixctl wait %d", id);
	struct process *idler = process_start("exec vixctl wait --idle");

	await_connection(waiter);
	await_connection(idler);
	restart(_i);
	restart(_i);
	ck_assert(process_is_running(waiter) && process_is_running(idler));
	gate_open("a");
	ck_assert_int_eq(process_finish(waiter).status, 7);
	ck_assert_int_eq(process_finish(idler).status, 0);
}

/* The job writes both streams in bursts for as long as the restarts go on, and keeps copies. */
TEST(following_a_log_through_restarts_gives_each_byte_once)
{
	daemon_start("--drain detach");
	file_write("talk", "until [ -e enough ]; do\n"
			   "	head -c 70001 /dev/urandom | tee -a out.copy\n"
			   "	head -c 313 /dev/urandom | tee -a err.copy >&2\n"
			   "	sleep 0.002\n"
			   "done\n"
			   "exit 7\n");
	int id = run_number("vixctl handle -- sh talk");
	struct process *follower = process_start("exec vixctl logs --follow %d >out 2>err", id);

	await_connection(follower);
	for (int round = 0; round < 6; round++) {
		const int size = run_number("wc -c <out");

		AWAIT(run_number("wc -c <out") > size);
		restart(round % 3);
	}
	file_write("enough", "");
	ck_assert_int_eq(process_finish(follower).status, 7);
	run("cmp out out.copy && cmp err err.copy");
}

TEST(following_a_log_goes_on_into_the_attempts_that_were_made_meanwhile)
{
	daemon_start("");
	int id = run_number("vixctl handle --retries 2 --backoff 0.001 --shell "
			    "'echo in $VIX_ATTEMPT; hold a; echo out $VIX_ATTEMPT; exit 7'");
	struct process *follower = process_start("exec vixctl logs --follow %d", id);

	AWAIT(*process_output(follower));
	process_signal(follower, SIGSTOP);
	daemon_crash_and_restart();
	gate_open("a");
	await_state(id, "failed");
	process_signal(follower, SIGCONT);

	const struct outcome outcome = process_finish(follower);

	ck_assert_int_eq(outcome.status, 7);
	ck_assert_str_eq(outcome.output, "in 1\nout 1\nin 2\nout 2\nin 3\nout 3\n");
}

static bool is_answered(struct vixc_client *client)
{
	struct vixc_reply *reply = vixc_await(vixc_get_metrics(client), PATIENCE);
	const bool answered = reply->error.code == VIXC_OK;

	vixc_reply_free(reply);
	return answered;
}

TEST(a_wait_fails_with_a_message_if_the_daemon_does_not_come_back)
{
	daemon_start("");
	const uint64_t id = (uint64_t)run_number("vixctl handle --delay 1h -- true");
	struct vixc_client *client = vixc_open(&(struct vixc_config){.patience = SECOND / 5});

	AWAIT(is_answered(client)); /* its patience also bounds the greeting */

	struct vixc_future *wait = vixc_wait(client, &id, 1, 0);

	ck_assert(is_answered(client));
	daemon_kill();

	struct vixc_reply *reply = vixc_await(wait, PATIENCE);

	ck_assert_int_eq(reply->error.code, VIXC_ERROR_NO_DAEMON);
	ck_assert_int_eq(vixc_exit_code(reply), 125);
	expect_contains(reply->error.message, "did not come back");
	vixc_reply_free(reply);
	vixc_close(client);
}

TEST(a_wait_is_not_answered_for_another_job_by_a_daemon_with_another_store)
{
	daemon_start("");
	int id = run_number("vixctl handle --delay 1h -- true");
	struct process *waiter = process_start("exec vixctl wait %d", id);

	await_connection(waiter);
	process_signal(waiter, SIGSTOP);
	daemon_kill();
	run("mv state old");
	daemon_start_again();
	ck_assert_int_eq(run_number("vixctl handle -- true"), id);
	process_signal(waiter, SIGCONT);

	const struct outcome outcome = process_finish(waiter);

	ck_assert_int_eq(outcome.status, 125);
	expect_contains(outcome.errors, "another store");
}
