/* What goes into requests, and what comes out of replies. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/client/mock.h"

#define expect_bytes(bytes, text) ck_assert(bytes_equal(bytes, bytes_of(text, sizeof(text) - 1)))

static const struct vixc_job command = {.arguments = (const char *const[]){"a \xff", "", NULL}};

static void *do_nothing(void *argument)
{
	return argument;
}

TEST(a_command_takes_directory_environment_and_umask_from_its_submitter, .rounds = 2)
{
	char here[200];
	pthread_t thread;

	if (_i)
		ck_assert(!pthread_create(&thread, NULL, do_nothing, NULL) &&
			  !pthread_join(thread, NULL));
	umask(027);
	environ = (char *[]){"A=\xff", "no equals sign", "B=", NULL};
	vixc_discard(vixc_post(client, &command));

	const Vix__Command *sent = mock_receive()->post->command;

	environ = NULL;
	ck_assert_uint_eq(sent->n_arguments, 2);
	expect_bytes(sent->arguments[0], "a \xff");
	expect_bytes(sent->environment, "A=\xff\0B=\0");
	ck_assert(bytes_equal(sent->directory, bytes_of_text(getcwd(here, sizeof(here)))));
	ck_assert(sent->umask == 027 && umask(0) == 027);
}

TEST(a_relative_directory_is_made_absolute_and_a_deleted_one_is_an_error)
{
	ck_assert(mkdir("gone", 0700) == 0 && chdir("gone") == 0 && rmdir("../gone") == 0);
	expect(VIXC_ERROR_INVALID_ARGUMENT, vixc_post(client, &command));
	ck_assert(chdir("/") == 0);
	vixc_discard(
		vixc_post(client, &(struct vixc_job){.arguments = WORDS("x"), .directory = "b"}));
	expect_bytes(mock_receive()->post->command->directory, "/b");
}

TEST(the_environment_waits_for_the_hello_and_is_withheld_from_another_user)
{
	struct vixc_job job = {.arguments = WORDS("x"), .variables = WORDS("GIVEN=1")};

	vixc_discard(vixc_handle(client, &job));
	vixc_discard(vixc_post(client, &echo));
	mock_accept();
	vixc_flush(client);
	ck_assert(mock_is_quiet());
	mock_send_hello(geteuid() + 1, MOCK_STORE);

	const Vix__Request *request = mock_receive();

	ck_assert_int_eq(request->kind_case, VIX__REQUEST__KIND_HANDLE);
	ck_assert_uint_eq(request->handle->command->environment.len, 0);
	expect_bytes(request->handle->command->variables[0], "GIVEN=1");
	mock_receive();
	vixc_discard(vixc_submit(client, &job));
	ck_assert_uint_eq(mock_receive()->submit->command->environment.len, 0);
}

static dev_t device_of(int descriptor)
{
	struct stat status;

	ck_assert(fstat(descriptor, &status) == 0);
	return status.st_rdev;
}

TEST(descriptors_travel_with_their_own_frame_and_a_terminal_is_no_input)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY), null = open("/dev/null", O_RDONLY), ends[2];
	char byte;

	ck_assert(terminal >= 0 && pipe(ends) == 0);

	struct vixc_job job = {.arguments = WORDS("x"),
			       .descriptors = (int[]){terminal, ends[1], -1}};

	expect(VIXC_ERROR_INVALID_ARGUMENT, vixc_post(client, &job));
	vixc_discard(vixc_post(client, &command));
	vixc_discard(vixc_submit(client, &job));
	close(ends[1]);
	mock_receive();
	ck_assert_int_eq(mock_descriptors[0], -1);
	ck_assert(mock_receive()->submit->command->descriptors);
	ck_assert(device_of(mock_descriptors[0]) == device_of(null));
	ck_assert(device_of(mock_descriptors[2]) == device_of(null));
	ck_assert(write(mock_descriptors[1], "x", 1) == 1 && close(mock_descriptors[1]) == 0);
	ck_assert_int_eq(read(ends[0], &byte, 1), 1);
	ck_assert_msg(read(ends[0], &byte, 1) == 0, "the library kept its copy");
}

TEST(options_come_back_in_a_status_as_they_were_sent)
{
	static const uint64_t after[] = {3, 4};
	const struct vixc_options given = {"q",	  "l", "k", VIXC_PRIORITY_LOW, 1, 2, 3, 4, 5, 6, 7,
					   after, 2,   true};

	vixc_discard(
		vixc_post(client, &(struct vixc_job){.arguments = WORDS("x"), .options = &given}));

	struct vixc_future *show = vixc_show(client, 1);
	Vix__Job *job = mock_receive()->post;

	mock_reply(mock_receive(), REPLY(.detail = DETAIL(.status = STATUS(1, .job = job))));

	const struct vixc_status *status = expect(VIXC_OK, show)->status;
	const struct vixc_options *back = &status->options;

	ck_assert(!strcmp(back->queue, "q") && !strcmp(back->label, "l") &&
		  !strcmp(back->key, "k"));
	ck_assert(back->priority == VIXC_PRIORITY_LOW && back->timeout == 1 &&
		  back->deadline == 2 && back->delay == 3 && back->at == 4 && back->every == 5 &&
		  back->retries == 6 && back->backoff == 7 && back->allow_after_stop &&
		  !back->report);
	ck_assert(back->after_count == 2 && back->after[1] == 4);
	ck_assert(!strcmp(status->arguments[0], "x") && !status->arguments[1]);
	ck_assert(!*status->handler && !*status->error && !status->last_attempt);
}

TEST(a_refusal_keeps_its_code_sentence_and_id)
{
	struct vixc_future *future = vixc_result(client, 9);
	Vix__Error *error = ERROR(NEVER_ISSUED, "no job 9");

	error->id = 9;
	mock_reply(mock_receive(), REPLY(.detail = DETAIL(error)));

	const struct vixc_reply *reply = expect(VIXC_ERROR_NEVER_ISSUED, future);

	ck_assert_str_eq(reply->error.message, "no job 9");
	ck_assert(reply->error.id == 9 && vixc_exit_code(reply) == VIXC_EXIT_ERROR);
}

TEST(a_reply_without_an_outcome_is_no_success)
{
	struct vixc_future *future = vixc_result(client, 1);

	mock_reply(mock_receive(), REPLY(0, 1, STATE(RUNNING)));
	expect(VIXC_ERROR_PROTOCOL, future);
}

TEST(each_outcome_has_its_exit_code)
{
	static const struct {
		enum vixc_state state;
		int exit_code, signal, expected;
	} cases[] = {
		{VIXC_STATE_COMPLETED, 0, 0, 0},     {VIXC_STATE_FAILED, 7, 0, 7},
		{VIXC_STATE_FAILED, -1, 9, 137},     {VIXC_STATE_FAILED, -1, 0, 1},
		{VIXC_STATE_FAILED, 0, 0, 1},	     {VIXC_STATE_SKIPPED, -1, 0, 121},
		{VIXC_STATE_INTERRUPTED, 0, 0, 122}, {VIXC_STATE_CANCELLED, -1, 15, 123},
		{VIXC_STATE_TIMED_OUT, -1, 9, 124},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct vixc_attempt last = {.exit_code = cases[i].exit_code,
					    .signal = cases[i].signal};
		struct vixc_status status = {.last_attempt = &last};
		struct vixc_reply reply = {.state = cases[i].state, .status = &status};

		ck_assert_int_eq(vixc_exit_code(&reply), cases[i].expected);
	}
}

TEST(every_state_is_read_back_from_its_name)
{
	for (enum vixc_state state = VIXC_STATE_WAITING; state <= VIXC_STATE_INTERRUPTED; state++)
		ck_assert_int_eq(vixc_state_parse(vixc_state_name(state).text), state);
	ck_assert_int_eq(vixc_state_parse("done"), VIXC_STATE_NONE);
	ck_assert_int_eq(vixc_policy_parse("Detach"), VIXC_POLICY_DETACH);
}
