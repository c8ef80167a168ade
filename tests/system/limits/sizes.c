/* What is at a limit is taken, and what is one past it is refused with the limit's name. */
#include <arpa/inet.h>

#include "tests/system/limits/support.h"

static Vix__Job *with_payload(size_t size)
{
	return call_of("echo", repeated('x', size));
}

static Vix__Job *with_command(size_t size)
{
	Vix__Job *job = command_of("");

	job->command->n_arguments = 1;
	job->command->directory = job->command->environment = bytes_of(NULL, 0);
	job->command->arguments[0] = repeated('x', size - 1);
	return job;
}

static Vix__Job *with_label(size_t size)
{
	Vix__Job *job = with_payload(0);

	job->options->label = repeated('x', size);
	return job;
}

static Vix__Job *with_key(size_t size)
{
	Vix__Job *job = with_payload(0);

	job->options->key = repeated('x', size);
	return job;
}

static Vix__Job *with_retries(size_t count)
{
	Vix__Job *job = with_payload(0);

	job->options->retries = (uint32_t)count;
	return job;
}

static Vix__Job *with_dependencies(size_t count)
{
	Vix__Job *job = with_payload(0);

	job->options->n_after = count;
	job->options->after = copies_of(1, count);
	return job;
}

static const struct {
	Vix__Job *(*make)(size_t size);
	size_t limit;
	const char *name;
} parts[] = {
	{with_payload, MAX_PAYLOAD_SIZE, "payload"},
	{with_command, MAX_COMMAND_SIZE, "command"},
	{with_label, MAX_LABEL_SIZE, "label"},
	{with_key, MAX_LABEL_SIZE, "key"},
	{with_retries, MAX_RETRIES, "retries"},
	{with_dependencies, MAX_DEPENDENCIES, "dependencies"},
};

TEST(each_part_of_a_job_is_taken_up_to_its_limit, .rounds = ARRAY_LENGTH(parts))
{
	const int connection = start_capped("", 256);

	run("vixctl pause && vixctl post --call echo");
	expect_refused(connection, post(parts[_i].make(parts[_i].limit + 1)), CODE(LIMIT),
		       parts[_i].name);
	ck_assert_uint_eq(ask(connection, post(parts[_i].make(parts[_i].limit)))->id, 2);
}

TEST(the_largest_payload_comes_back_whole)
{
	const ProtobufCBinaryData payload = repeated('x', MAX_PAYLOAD_SIZE);

	ck_assert(bytes_equal(ask(start_capped("", 256), submit(call_of("echo", payload)))->payload,
			      payload));
}

TEST(the_largest_frame_is_read_and_one_past_it_is_refused_by_its_prefix, .rounds = 2)
{
	const uint32_t prefix = htonl(_i ? UINT32_MAX : MAX_FRAME_SIZE + 1);
	const int connection = start_capped("", 256);
	const int bystander = wire_open();
	Vix__Request *request = submit(with_payload(MAX_FRAME_SIZE));

	request->submit->payload.len -= vix__request__get_packed_size(request) - MAX_FRAME_SIZE;
	wire_send_bytes(connection, &prefix, sizeof(prefix));
	expect_error(wire_receive(connection), CODE(PROTOCOL), "24 MiB");
	ck_assert_ptr_null(wire_receive(connection));
	expect_refused(bystander, request, CODE(LIMIT), "payload");
}

TEST(garbage_in_place_of_a_hello_is_answered_and_ends_the_connection, .rounds = 2)
{
	static const char garbage[][17] = {"GET / HTTP/1.1\r\n", "\0\0\0\x0c\xff not a hello"};

	daemon_start("");

	const int connection = wire_connect();

	wire_send_bytes(connection, garbage[_i], sizeof(garbage[_i]) - 1);
	ck_assert_int_eq(wire_receive_hello(connection)->error->code, CODE(PROTOCOL));
	ck_assert_ptr_null(wire_receive(connection));
	expect_output("hi", "vixctl submit --call echo hi");
}

/* Two bytes on the wire make a whole argument in memory. */
TEST(a_frame_that_would_unpack_to_many_times_its_size_is_refused, .skip = if_sanitized)
{
	const size_t count = 5000000;
	const int connection = start_capped("", 256);
	Vix__Job *job = command_of("");

	job->command->n_arguments = count;
	job->command->arguments = (void *)repeated(0, count * sizeof(ProtobufCBinaryData)).data;
	expect_refused(connection, post(job), CODE(LIMIT), "make it smaller");
	expect_output("hi", "vixctl submit --call echo hi");
}

TEST(a_request_names_only_so_many_ids)
{
	const int connection = start_capped("", 256);
	uint64_t *ids = copies_of(ask(connection, post(command_of("hold a")))->id, MAX_IDS + 1);
	const size_t count = MAX_IDS + 1;
	const Vix__Request *requests[] = {
		CONTROL(WAIT, wait, Wait, .n_ids = count, .ids = ids),
		CONTROL(CANCEL, cancel, Cancel, .n_ids = count, .ids = ids),
		CONTROL(RETRY, retry, Retry, .n_ids = count, .ids = ids),
		CONTROL(FORGET, forget, Forget, .n_ids = count, .ids = ids),
	};

	for (size_t i = 0; i < ARRAY_LENGTH(requests); i++)
		expect_refused(connection, requests[i], CODE(LIMIT), "100000");
	send_many(connection, CONTROL(WAIT, wait, Wait, .n_ids = MAX_IDS, .ids = ids), 1);
	gate_open("a");
	ck_assert_int_eq(receive(connection)->state, STATE(COMPLETED));
}

#define MAKE_QUEUE(bytes, count)                                          \
	CONTROL(CHANGE_QUEUE, change_queue, ChangeQueue, .name = (bytes), \
		.change_case = VIX__CHANGE_QUEUE__CHANGE_SLOTS, .slots = (count))

TEST(the_name_and_the_slots_of_a_queue_have_limits)
{
	const int connection = start_capped("", 256);

	expect_refused(connection, MAKE_QUEUE(repeated('q', MAX_NAME_SIZE + 1), 1),
		       CODE(INVALID_ARGUMENT), "64");
	expect_refused(connection, MAKE_QUEUE(repeated('q', 1), MAX_SLOTS + 1), CODE(LIMIT),
		       "100000");
	ask(connection, MAKE_QUEUE(repeated('q', MAX_NAME_SIZE), MAX_SLOTS));
	expect_refused(connection, post(call_of(text("%0*d", (int)MEBIBYTE, 0), bytes_of(NULL, 0))),
		       CODE(INVALID_ARGUMENT), "'vixctl handlers' lists them");
}

TEST(there_are_only_so_many_queues)
{
	run("printf '[queue q%%d]\\nslots = 1\\n' $(seq %d) >vixd.conf", MAX_QUEUES - 3);

	const int connection = start_capped("--config vixd.conf", 256);

	ask(connection, MAKE_QUEUE(bytes_of_text("last"), 1));
	expect_refused(connection, MAKE_QUEUE(bytes_of_text("more"), 1), CODE(LIMIT), "1000");
	daemon_stop();
	daemon_start_again();
	run("vixctl submit --queue last -- true");
}

TEST(the_daemon_starts_when_the_file_adds_a_queue_to_the_most_that_clients_may_make)
{
	const int connection = start_capped("", 256);

	for (int i = 0; i < MAX_QUEUES - 2; i++)
		ask(connection, MAKE_QUEUE(bytes_of_text(text("q%d", i)), 1));
	daemon_stop();
	daemon_start_configured("[queue more]\n");
	run("vixctl submit --queue more -- true; vixctl submit --queue q7 -- true");
}

TEST(past_max_queued_every_verb_is_refused_until_a_job_has_finished)
{
	const int connection = start_capped("--max-queued 3 --slots 1", 256);

	for (int i = 0; i < 3; i++)
		run("vixctl post --key %d -- hold a", i);
	expect_refused(connection, submit(with_payload(0)), CODE(QUEUE_FULL), "max-queued");
	expect_refused(connection, handle(with_payload(0)), CODE(QUEUE_FULL), "max-queued");
	expect_refusal(125, "max-queued", "vixctl post -- true");
	expect_output("2", "vixctl post --key 1 -- true");
	run("vixctl cancel 3");
	ask(connection, submit(with_payload(0)));
	ck_assert_uint_eq(daemon_metrics()->rejected_tasks, 3);
}

static const char *without_descriptors(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_max < MAX_CONNECTIONS + 500 ? "the descriptor limit is too low" : NULL;
}

TEST(a_connection_past_the_limit_is_told_so_and_gets_in_later, .skip = without_descriptors)
{
	struct rlimit limit;
	int last = start_capped("", 256);

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
	for (int i = 1; i < MAX_CONNECTIONS; i++)
		last = wire_open();
	expect_refusal(125, "10000 connections", "vixctl metrics");
	ask(last, submit(with_payload(0)));
	close(last);
	AWAIT(shell("vixctl metrics").status == 0);
}
