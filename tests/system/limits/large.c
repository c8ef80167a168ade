/* The limits that take gigabytes or millions of jobs to reach. */
#include "tests/system/limits/support.h"

TEST(payloads_and_dependencies_count_towards_the_memory_that_jobs_may_hold, .rounds = 2)
{
	Vix__Job *job = call_of("echo", repeated('x', _i ? 0 : MAX_PAYLOAD_SIZE));
	const Vix__Reply *reply;

	job->options->report = true;
	job->options->n_after = _i ? MAX_DEPENDENCIES : 1;
	job->options->after = copies_of(1, job->options->n_after);
	start_capped("", 1280);
	run("vixctl post --call sleep 1h");

	const ProtobufCBinaryData frame = frames_of(submit(job), 1);

	do {
		const int connection = wire_open();

		wire_send_bytes(connection, frame.data, frame.len);
		reply = wire_receive(connection);
	} while (reply && reply->detail->more);
	expect_error(reply, CODE(QUEUE_FULL), "1 GiB");
	run("vixctl cancel 1");
	AWAIT(daemon_metrics()->waiting_tasks == 0);
	expect_output("hi", "vixctl submit --call echo hi");
}

TEST(two_million_jobs_may_be_queued_and_no_more, .seconds = 600)
{
	const size_t batch = 20000;
	const int connection = start_capped("", 384);
	const Vix__Request *request = post(call_of("echo", repeated('x', 32)));

	run("vixctl pause");
	for (size_t queued = 0; queued < 2000000; queued += batch) {
		send_many(connection, request, batch);
		for (size_t i = 0; i < batch; i++)
			receive(connection);
	}
	expect_refused(connection, request, CODE(QUEUE_FULL), "max-queued");
}
