/* Where two features meet, or a request arrives while another is on its way to the disk. */
#include <errno.h>
#include <unistd.h>

#include "proto/bytes.h"
#include "tests/system/faults/faults.h"
#include "tests/system/harness.h"

static struct faults *start_with_faults(void)
{
	run("mkdir -m 700 state");

	struct faults *faults = faults_attach("state");

	daemon_start_under(WITH_FAULTS,
			   "--plugin " BUILD_DIRECTORY "/tests/system/crash/.libs/plugin.so");
	return faults;
}

/* It has nothing more to write when this returns. */
static int queue_in_pause(void)
{
	run("vixctl pause");
	return run_number("vixctl handle -- true");
}

TEST(a_job_that_a_retry_brings_back_keeps_its_time)
{
	daemon_start("");
	int first = run_number("vixctl handle --shell 'hold a; test -e mended'");
	int later = run_number("vixctl handle --after %d --delay 1h -- true", first);
	int64_t due_at = job_status(later)->due_at;

	gate_open("a");
	expect_status(121, "vixctl wait %d", later);
	run("touch mended && vixctl retry %d && vixctl wait --idle", first);
	expect_state(later, "waiting");
	ck_assert_int_eq(job_status(later)->due_at, due_at);
}

TEST(a_job_that_a_retry_names_runs_at_once)
{
	daemon_start("");
	int id = run_number("vixctl handle --delay 1h -- true");

	run("vixctl cancel %d && vixctl retry %d && vixctl wait %d", id, id, id);
}

static void send_control(int connection, uint64_t tag, Vix__Control *control)
{
	Vix__Request request = VIX__REQUEST__INIT;

	request.tag = tag;
	request.kind_case = VIX__REQUEST__KIND_CONTROL;
	request.control = control;
	wire_send(connection, &request.base);
}

/* Returns once the daemon has read the request: it refuses the empty one behind it at once. */
static int begin_wait(uint64_t *ids, size_t count, int64_t timeout)
{
	const int connection = wire_open();
	Vix__Control control = VIX__CONTROL__INIT;
	Vix__Wait wait = VIX__WAIT__INIT;

	wait.ids = ids;
	wait.n_ids = count;
	wait.timeout = timeout;
	control.kind_case = VIX__CONTROL__KIND_WAIT;
	control.wait = &wait;
	send_control(connection, 1, &control);
	send_control(connection, 2, &(Vix__Control)VIX__CONTROL__INIT);
	ck_assert_uint_eq(wire_receive(connection)->tag, 2);
	return connection;
}

TEST(a_wait_that_crosses_a_retry_keeps_its_timeout_and_its_other_jobs)
{
	struct faults *faults = start_with_faults();
	int retried = queue_in_pause();
	int other = queue_in_pause();
	uint64_t ids[] = {(uint64_t)retried, (uint64_t)other};

	run("vixctl cancel %d && vixctl show %d", retried, retried);
	faults_stall(faults);
	struct process *retry = process_start("vixctl retry %d", retried);

	faults_await_stall(faults);
	int bounded = begin_wait(ids, 1, MILLISECOND);
	int either = begin_wait(ids, 2, 0);

	faults_release(faults);
	ck_assert_int_eq(process_finish(retry).status, 0);
	ck_assert_int_eq(wire_receive(bounded)->detail->error->code,
			 VIX__ERROR_CODE__ERROR_CODE_TIMED_OUT);
	run("vixctl cancel %d", other);
	ck_assert_uint_eq(wire_receive(either)->id, ids[1]);
	close(bounded);
	close(either);
}

/* Returns once the daemon has read the request. It may need another job. */
static int begin_post_once(uint64_t *needed)
{
	const int connection = wire_open();
	Vix__Request request = VIX__REQUEST__INIT;
	Vix__Job job = VIX__JOB__INIT;
	Vix__Options options = VIX__OPTIONS__INIT;

	options.key = bytes_of_text("k");
	options.once = true;
	options.after = needed;
	options.n_after = needed != NULL;
	job.handler = bytes_of_text("echo");
	job.options = &options;
	request.tag = 1;
	request.kind_case = VIX__REQUEST__KIND_POST;
	request.post = &job;
	wire_send(connection, &request.base);
	send_control(connection, 2, &(Vix__Control)VIX__CONTROL__INIT);
	ck_assert_uint_eq(wire_receive(connection)->tag, 2);
	return connection;
}

/* The new job needs nothing; a job on record; or one that is not, so that it is refused. */
TEST(work_is_done_once_when_it_is_given_again_while_it_is_being_retried, .rounds = 3)
{
	struct faults *faults = start_with_faults();
	uint64_t needed = (uint64_t)run_number("vixctl handle -- true");
	const int old = run_number("vixctl handle --key k --once --hold --call echo");

	run("vixctl wait %d && vixctl cancel %d && vixctl show %d", (int)needed, old, old);
	if (_i == 2)
		run("vixctl forget %d", (int)needed);
	faults_stall(faults);
	struct process *retry = process_start("vixctl retry %d", old);

	faults_await_stall(faults);
	const int connection = begin_post_once(_i ? &needed : NULL);

	faults_release(faults);
	ck_assert_int_eq(process_finish(retry).status, 0);

	const int new = (int)wire_receive(connection)->id;

	ck_assert_int_eq(new == 0, _i == 2);
	run("vixctl wait %d && vixctl wait --idle", new ?: old);
	expect_output(text("%d", new ?: old), "vixctl list --ids --key k --state completed");
	close(connection);
}

TEST(a_retried_job_neither_starts_nor_is_joined_while_its_successor_is_written)
{
	struct faults *faults = start_with_faults();
	const int old = run_number("vixctl handle --key k --once --hold --call echo");

	run("vixctl cancel %d && vixctl show %d", old, old);
	faults_stall(faults);
	struct process *retry = process_start("vixctl retry %d", old);

	faults_await_stall(faults);
	const int second = begin_post_once(NULL);

	faults_stall(faults);
	faults_await_stall(faults);
	ck_assert_int_eq(process_finish(retry).status, 0);
	ck_assert_uint_eq(daemon_metrics()->waiting_tasks, 1);

	const int third = begin_post_once(NULL);

	faults_release(faults);

	const int new = (int)wire_receive(second)->id;

	ck_assert_int_eq(wire_receive(third)->id, new);
	run("vixctl wait %d", new);
	expect_state(old, "cancelled");
	close(second);
	close(third);
}

static uint64_t slots_taken(void)
{
	const Vix__Metrics *metrics = daemon_metrics();
	uint64_t taken = 0;

	for (size_t i = 0; i < metrics->n_queues; i++)
		taken += metrics->queues[i]->slots_taken;
	return taken;
}

/* It runs on until the test writes its answer. */
static void cancel_stubborn_call(const char *options)
{
	const int id = run_number("mkfifo answer; vixctl handle --key k %s --call ask", options);

	await_state(id, "running");
	run("vixctl cancel %d", id);
}

TEST(a_job_that_ends_while_its_successor_is_written_is_superseded)
{
	struct faults *faults = start_with_faults();
	uint64_t held = (uint64_t)run_number("vixctl handle --hold -- true");

	cancel_stubborn_call("--once");
	faults_stall(faults);
	const int connection = begin_post_once(&held);

	faults_await_stall(faults);
	run("printf n >answer");
	AWAIT(slots_taken() == 0);
	faults_release(faults);
	ck_assert_uint_eq(wire_receive(connection)->id, 3);
	expect_status(123, "vixctl wait 2");
	expect_refusal(125, "superseded", "vixctl retry 2");
	close(connection);
}

/* The first job has `once` or not, and vixd may crash before it has acted on the completion. */
TEST(work_is_done_once_when_a_job_that_is_being_cancelled_completes_after_all, .rounds = 4)
{
	struct faults *faults = start_with_faults();
	const bool crashes = _i >= 2;

	cancel_stubborn_call(_i % 2 ? "--once" : "");
	expect_output("2", "vixctl handle --key k --once touch again");
	if (crashes)
		faults_stall(faults);
	run("printf y >answer");
	if (crashes) {
		faults_await_stall(faults);
		daemon_kill();
		faults_release(faults);
		daemon_start_again();
	}
	run("vixctl wait 1");
	expect_refusal(123, "another job with its key has completed", "vixctl wait 2");
	expect_refusal(125, "superseded", "vixctl retry 2");
	expect_output("1", "vixctl handle --key k --once touch again 2>/dev/null");
	ck_assert(!file_exists("again"));
}

TEST(a_periodic_job_that_overruns_its_period_does_not_hold_up_a_drain)
{
	daemon_start("--drain-timeout none");
	int id = run_number("vixctl post --every 1ms -- hold a");

	await_arrival("a", 1);
	run("vixctl stop --no-wait");
	gate_open("a");
	await_phase(VIX__PHASE__PHASE_STOPPED);
	ck_assert_int_eq(gate_arrivals("a"), 1);
	run("vixctl start");
	await_arrival("a", 2);
	run("vixctl cancel %d", id);
}

TEST(a_submitted_job_is_not_skipped_before_the_cause_is_on_disk)
{
	struct faults *faults = start_with_faults();
	int needed = queue_in_pause();
	struct process *submit = process_start("vixctl submit --after %d -- true", needed);

	AWAIT(daemon_metrics()->waiting_tasks == 1);
	faults_stall(faults);
	struct process *cancel = process_start("vixctl cancel %d", needed);

	faults_await_stall(faults);
	uint64_t skipped = daemon_metrics()->skipped_tasks;

	faults_release(faults);
	ck_assert_uint_eq(skipped, 0);
	ck_assert_int_eq(process_finish(cancel).status, 0);
	ck_assert_int_eq(process_finish(submit).status, 121);
}

TEST(a_shutdown_that_overtakes_a_stop_reports_an_outcome_that_was_lost)
{
	struct faults *faults = start_with_faults();
	int id = queue_in_pause();

	faults_stall(faults);
	struct process *cancel = process_start("vixctl cancel %d", id);

	faults_await_stall(faults);
	run("vixctl stop --drain detach --no-wait");
	run("vixctl shutdown --no-wait");
	fault_always(&faults->sync, EIO);
	faults_release(faults);
	ck_assert_int_ne(process_finish(cancel).status, 0);
	ck_assert_int_eq(daemon_wait(), 1);
}

TEST(a_cancel_that_cannot_be_written_yet_is_not_called_a_refusal)
{
	struct faults *faults = start_with_faults();
	int id = queue_in_pause();

	fault_always(&faults->write, ENOSPC);
	struct outcome cancel = shell("vixctl cancel %d", id);

	fault_clear(&faults->write);
	expect_status(123, "vixctl wait %d", id);
	ck_assert_int_eq(cancel.status, 119);
	expect_contains(cancel.errors, "not on disk");
}

static void expect_remembered(int first, int last)
{
	expect_refusal(125, "no longer", "vixctl show %d", first - 1);
	run("vixctl wait $(seq %d %d)", first, last);
}

static int submit_calls(int count)
{
	run("for n in $(seq %d); do vixctl submit --call echo; done", count);
	return (int)daemon_metrics()->submitted_tasks;
}

TEST(the_history_finds_its_calls_after_it_wraps_forgets_and_shrinks)
{
	daemon_start_configured("[daemon]\nhistory = 7\n");
	int last = submit_calls(17);

	expect_remembered(last - 6, last);
	run("vixctl forget %d", last - 1);
	expect_remembered(last, last);
	run("vixctl wait %d", last - 5);
	file_write("vixd.conf", "[daemon]\nhistory = 3\n");
	daemon_signal(SIGHUP);
	AWAIT(shell("vixctl show %d", last - 3).status != 0);
	expect_remembered(last - 2, last - 2);
	run("vixctl forget --finished");
	last = submit_calls(2);
	expect_remembered(last - 1, last);
}

TEST(a_plain_clear_spares_a_periodic_job_that_happens_to_be_queued)
{
	daemon_start("");
	run("vixctl pause");
	int id = run_number("vixctl post --every 1h true");

	expect_output("0", "vixctl clear");
	expect_state(id, "queued");
	expect_output("1", "vixctl clear --waiting");
	expect_state(id, "cancelled");
}
