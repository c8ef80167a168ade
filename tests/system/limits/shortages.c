/* When descriptors, processes or memory run out, the daemon backs off, and no job fails for it. */
#include <fcntl.h>

#include "tests/system/limits/support.h"

#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "

static void expect_all_to_complete(uint64_t count)
{
	AWAIT(daemon_metrics()->completed_tasks + daemon_metrics()->failed_tasks >= count);
	expect_output("", "vixctl list --all --json --state failed");
	ck_assert_uint_eq(daemon_metrics()->completed_tasks, count);
}

#define RESUME                                           \
	CONTROL(CHANGE_QUEUE, change_queue, ChangeQueue, \
		.change_case = VIX__CHANGE_QUEUE__CHANGE_PAUSED, .paused = false)

TEST(without_descriptors_jobs_stay_queued_and_clients_wait)
{
	daemon_start("");
	run("vixctl pause; for i in 1 2 3; do vixctl handle --stdin -- tee -a ran <<<$i; done");

	const int connection = wire_open();
	const rlim_t usual = daemon_limit(RLIMIT_NOFILE, 3);
	struct process *client = process_start("vixctl submit --call echo hi");

	ask(connection, RESUME);
	await_log("stays queued");
	await_log("new clients have to wait");
	daemon_limit(RLIMIT_NOFILE, usual);
	ck_assert_str_eq(process_finish(client).output, "hi");
	expect_all_to_complete(4);
	expect_output("1\n2\n3", "sort ran");
}

TEST(waiting_clients_cannot_take_the_descriptors_that_their_jobs_need)
{
	daemon_start("");
	daemon_limit(RLIMIT_NOFILE, 128);
	run("vixctl pause");

	const int first = wire_open();
	const Vix__Hello *hello;
	uint64_t count = 0;

	do {
		const int connection = wire_connect();

		wire_send_frame(connection, "\x08\x01", 2);
		hello = wire_receive_hello(connection);
		send_many(connection, submit(command_of("true")), 1);
		count += !hello->error;
	} while (!hello->error);
	expect_contains(text("%.*s", BYTES_FORMAT(hello->error->message)), "descriptors");
	ask(first, RESUME);
	AWAIT(ask(first, CONTROL(LIST, list, List, .latest = true))->detail->page->n_jobs == count);
	daemon_limit(RLIMIT_NOFILE, 256);
	expect_all_to_complete(count);
}

TEST(nor_can_the_descriptors_that_they_pass)
{
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	Vix__Job *job = command_of("true");
	const Vix__Reply *reply;
	uint64_t count = 0;

	job->command->descriptors = job->options->report = true;
	daemon_start("");
	daemon_limit(RLIMIT_NOFILE, 128);
	run("vixctl pause");

	const int connection = wire_open();

	do {
		send_with_descriptors(connection, frames_of(submit(job), 1),
				      (int[]){null, null, null}, 3);
		reply = wire_receive(connection);
		count += reply->detail->more;
	} while (reply->detail->more);
	expect_error(reply, CODE(LIMIT), "descriptors");
	ck_assert_uint_gt(count, 0);
	run("vixctl resume");
	expect_all_to_complete(count);
}

/* Root is exempt from the limit on processes. */
static const char *as_ordinary_user(void)
{
	return geteuid() == 0 ? AS_NOBODY : "";
}

static void start_with_three_jobs_paused(void)
{
	if (geteuid() == 0)
		run("chown 65534 .");
	daemon_start_under(as_ordinary_user(), "--slots 1");
	run("vixctl pause default");
	run("for i in 1 2 3; do vixctl post --cwd ~ --shell \"echo $i >>ran\"; done");
}

static void expect_three_jobs_to_run_in_order(void)
{
	run("vixctl wait 1 2 3");
	expect_output("1\n2\n3", "cat ran");
}

TEST(without_a_process_for_a_keeper_jobs_stay_queued)
{
	start_with_three_jobs_paused();

	const char *limit = text("%s prlimit --pid %d --nproc", as_ordinary_user(), daemon_id());

	run("%s=1: && vixctl resume", limit);
	await_log("stays queued");
	run("%s=$(ulimit -Hu):", limit);
	expect_three_jobs_to_run_in_order();
}

static const char *if_leak_checked(void)
{
	return strstr(COMPILER, "=address") ? "the keeper's leak check would need a thread" : NULL;
}

TEST(without_a_process_for_the_command_jobs_stay_queued, .skip = if_leak_checked)
{
	start_with_three_jobs_paused();
	/* It runs first, and its keeper goes straight on to the next job. */
	run("vixctl post --priority high --cwd ~ --shell 'prlimit --pid $PPID --nproc=1:'");
	run("vixctl resume");
	await_log("stays queued");
	expect_three_jobs_to_run_in_order();
}

/* Every tenth command leaves its keeper unable to start another. */
TEST(a_quick_command_that_could_not_start_is_not_overtaken, .skip = if_leak_checked)
{
	start_with_three_jobs_paused();
	run("seq 4 200 | vixctl map --no-wait --cwd ~ --shell "
	    "'echo {} >>ran; case {} in *0) prlimit --pid $PPID --nproc=1:; esac'");
	run("vixctl resume; vixctl wait --idle");
	expect_contains(daemon_log(), "stays queued");
	run("seq 200 | diff - ran >&2");
}

TEST(without_memory_a_request_is_refused_and_the_daemon_recovers, .skip = if_sanitized)
{
	const Vix__Request *request = submit(call_of("echo", repeated('x', 8 * MEBIBYTE)));

	daemon_start("");

	const int connection = wire_open();

	daemon_cap_memory(4 * MEBIBYTE);
	expect_refused(connection, request, CODE(NO_MEMORY), "memory");
	expect_refusal(125, "no memory to read a request; try again",
		       "head -c 8M /dev/zero | vixctl post --stdin --call echo");
	expect_output("hi", "vixctl submit --call echo hi");
	daemon_limit(RLIMIT_DATA, RLIM_INFINITY);
	ask(wire_open(), request);
}

/* Each round gets further with reading the input back, making the result and storing it. */
TEST(without_memory_an_accepted_call_waits_and_then_completes, .rounds = 3, .skip = if_sanitized)
{
	const ProtobufCBinaryData payload = repeated('x', 16 * MEBIBYTE);

	daemon_start("");
	run("vixctl pause");
	ask(wire_open(), handle(call_of("echo", payload)));
	daemon_stop();
	daemon_start_again();
	daemon_cap_memory((size_t[]){8, 40, 56}[_i] * MEBIBYTE);
	run("vixctl resume");
	AWAIT(strstr(daemon_log(), "memory") || job_status(1)->state >= STATE(COMPLETED));
	daemon_limit(RLIMIT_DATA, RLIM_INFINITY);
	ck_assert(bytes_equal(ask(wire_open(), CONTROL(RESULT, result, Result, .id = 1))->payload,
			      payload));
}

TEST(without_memory_for_its_result_a_repeatable_call_stays_queued, .skip = if_sanitized)
{
	const ProtobufCBinaryData payload = repeated('x', 16 * MEBIBYTE);

	daemon_start("");
	run("vixctl pause");

	const int connection = wire_open();

	send_many(connection, submit(call_of("echo", payload)), 1);
	AWAIT(daemon_metrics()->pending_tasks == 1);
	daemon_cap_memory(4 * MEBIBYTE);
	run("vixctl resume");
	AWAIT(strstr(daemon_log(), "stays queued") || daemon_metrics()->failed_tasks);
	daemon_limit(RLIMIT_DATA, RLIM_INFINITY);
	ck_assert(bytes_equal(receive(connection)->payload, payload));
}
