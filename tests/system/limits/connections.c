/* The corners of a connection's life, and of the descriptors that it passes. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>

#include "tests/system/limits/support.h"

static Vix__Request *attached(const char *line)
{
	Vix__Job *job = command_of(line);

	job->command->descriptors = true;
	return submit(job);
}

/* Passes so many copies of a pipe's writing end, and returns the reading end. */
static int send_with_pipe(int connection, ProtobufCBinaryData bytes, size_t count)
{
	int ends[2];
	int copies[40];

	ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);
	for (size_t i = 0; i < count; i++)
		copies[i] = ends[1];
	send_with_descriptors(connection, bytes, copies, count);
	close(ends[1]);
	return ends[0];
}

/* Returns only when the daemon, too, has let go of the writing end. */
static void expect_in_pipe(int pipe, const char *expected)
{
	char contents[64] = "";
	FILE *stream = fdopen(pipe, "r");

	ck_assert_uint_eq(fread(contents, 1, sizeof(contents) - 1, stream), strlen(expected));
	ck_assert_str_eq(contents, expected);
	fclose(stream);
}

TEST(pipelined_submits_each_get_their_own_descriptors)
{
	const Vix__Request *plain = submit(call_of("echo", repeated('x', 3000)));
	int pipes[40];

	daemon_start("");

	const int connection = wire_open();

	daemon_signal(SIGSTOP);
	for (int i = 0; i < (int)ARRAY_LENGTH(pipes); i++) {
		send_many(connection, plain, i % 3 == 0);
		pipes[i] =
			send_with_pipe(connection, frames_of(attached(text("echo %d", i)), 1), 3);
	}
	daemon_signal(SIGCONT);
	for (int i = 0; i < (int)ARRAY_LENGTH(pipes); i++)
		expect_in_pipe(pipes[i], text("%d\n", i));
}

TEST(descriptors_wait_for_the_rest_of_their_frame, .rounds = 3)
{
	const ProtobufCBinaryData frame = frames_of(attached(text("echo one #%0100000d", 0)), 1);
	const size_t head = (size_t[]){1, 4, 50000}[_i];

	daemon_start("");

	const int connection = wire_open();
	const int first = send_with_pipe(connection, bytes_of(frame.data, head), 3);

	daemon_metrics();
	daemon_signal(SIGSTOP);
	wire_send_bytes(connection, frame.data + head, frame.len - head);

	const int second = send_with_pipe(connection, frames_of(attached("echo two"), 1), 3);

	daemon_signal(SIGCONT);
	expect_in_pipe(first, "one\n");
	expect_in_pipe(second, "two\n");
}

TEST(descriptors_that_a_request_does_not_claim_are_closed_and_go_to_no_other)
{
	daemon_start("");

	const int connection = wire_open();

	expect_in_pipe(send_with_pipe(connection, frames_of(submit(command_of("echo hi")), 1), 3),
		       "");
	ck_assert(bytes_equal(receive(connection)->detail->output->stdout_piece->data,
			      bytes_of_text("hi\n")));
	expect_refused(connection, attached("true"), CODE(INVALID_ARGUMENT), "three descriptors");
}

TEST(the_wrong_number_of_descriptors_is_refused_and_closed, .rounds = 3)
{
	daemon_start("");

	const int connection = wire_open();
	const ProtobufCBinaryData frame = frames_of(attached("echo hi"), 1);

	expect_in_pipe(send_with_pipe(connection, frame, (size_t[]){2, 4, 40}[_i]), "");
	expect_error(wire_receive(connection), CODE(INVALID_ARGUMENT), "three descriptors");
}

TEST(the_descriptors_of_half_a_frame_are_closed_with_the_connection)
{
	daemon_start("");

	const int connection = wire_open();
	const int pipe = send_with_pipe(connection, bytes_of("\0\0", 2), 3);

	close(connection);
	expect_in_pipe(pipe, "");
}

TEST(requests_may_arrive_a_byte_at_a_time)
{
	const ProtobufCBinaryData frames =
		frames_of(submit(call_of("echo", bytes_of_text("hi"))), 2);

	daemon_start("");

	const int connection = wire_open();

	for (size_t i = 0; i < frames.len; i++) {
		wire_send_bytes(connection, frames.data + i, 1);
		daemon_metrics();
	}
	ck_assert_uint_eq(receive(connection)->tag + receive(connection)->tag, 1 + 2);
}

/* Job 1 holds the one slot. Returns a connection with a request of each kind that can wait. */
static int connect_with_requests_pending(void)
{
	uint64_t id = 1;

	daemon_start("--slots 1");
	run("vixctl handle --shell 'hold a; echo done' && vixctl handle --after 1 --call echo");
	await_arrival("a", 1);

	const int connection = wire_open();

	send_many(connection, submit(command_of("true")), 1);
	send_many(connection, CONTROL(WAIT, wait, Wait, .n_ids = 1, .ids = &id), 1);
	send_many(connection, CONTROL(WAIT, wait, Wait, .idle = true, .timeout = HOUR), 1);
	send_many(connection, CONTROL(LOGS, logs, Logs, .id = 1, .follow = true), 1);
	send_many(connection, CONTROL(RESULT, result, Result, .id = 2), 1);
	send_many(connection, CONTROL(LIST, list, List, .limit = 1), 1);
	send_many(connection, post(command_of("touch posted")), 1);
	return connection;
}

TEST(a_client_that_has_finished_sending_gets_every_reply_and_then_the_end)
{
	const int connection = connect_with_requests_pending();

	shutdown(connection, SHUT_WR);
	receive(connection);
	receive(connection);
	gate_open("a");
	for (int i = 0; i < 5; i++)
		ck_assert_int_le(receive(connection)->state, STATE(COMPLETED));
	ck_assert_ptr_null(wire_receive(connection));
}

TEST(closing_cancels_the_submitted_job_alone_also_after_a_half_close, .rounds = 2)
{
	const int connection = connect_with_requests_pending();

	/* Once a reply cannot be written, the daemon reads no further. */
	AWAIT(daemon_metrics()->submitted_tasks == 4);
	if (_i) {
		shutdown(connection, SHUT_WR);
		receive(connection);
	}
	close(connection);
	AWAIT(daemon_metrics()->cancelled_tasks == 1);
	gate_open("a");
	run("vixctl wait 1 2 4 && test -e posted");
}

TEST(a_client_that_closes_while_it_is_held_up_is_noticed)
{
	daemon_start("");
	run("vixctl pause");

	const int connection = wire_open();

	send_until_held_up(connection, frames_of(submit(call_of("echo", repeated(0, MEBIBYTE))), 1),
			   SIZE_MAX);
	ck_assert_uint_gt(daemon_metrics()->pending_tasks, 0);
	close(connection);
	AWAIT(daemon_metrics()->pending_tasks == 0);
}
