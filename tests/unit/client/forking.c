/* A client that two processes have, after fork(2). */
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/client/mock.h"

static enum vixc_code noted;

static void note_code(void *context UNUSED, const struct vixc_reply *reply)
{
	noted = reply->error.code;
}

/* Check does not count an assertion that fails in a child, so a child exits with its verdict. */
static void expect_success(pid_t child)
{
	int status;

	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, 0);
}

static bool client_is_readable(int descriptor)
{
	return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, 30000) == 1;
}

TEST(a_child_has_a_connection_of_its_own_under_the_same_descriptor)
{
	struct vixc_future *parents = vixc_submit(client, &echo);
	const Vix__Request *request = mock_receive();
	const int descriptor = vixc_descriptor(client);
	const int first = mock_set_aside();
	const pid_t child = fork();

	if (child == 0) {
		struct vixc_future *own = vixc_submit(client, &echo);

		while (!vixc_ready(own, 0) && client_is_readable(descriptor))
			continue;
		_exit(vixc_await(own, 0)->id != 2 || vixc_descriptor(client) != descriptor ||
		      vixc_await(parents, 0)->error.code != VIXC_ERROR_FORKED);
	}
	mock_reply(mock_receive(), REPLY(0, 2, STATE(COMPLETED)));
	expect_success(child);
	mock_take_up(first);
	ck_assert(mock_is_quiet());
	mock_reply(request, REPLY(0, 1, STATE(COMPLETED)));
	ck_assert_uint_eq(expect(VIXC_OK, parents)->id, 1);
}

TEST(the_parent_does_not_notice_that_a_child_closes_the_client)
{
	struct vixc_future *written = vixc_submit(client, &echo);
	const Vix__Request *request = mock_receive();
	const int descriptor = vixc_descriptor(client);

	vixc_process(client, 0);
	vixc_discard(vixc_post(client, &echo)); /* which is buffered */

	const pid_t child = fork();

	if (child == 0) {
		vixc_close(client);
		_exit(0);
	}
	expect_success(child);
	ck_assert(mock_is_quiet());
	mock_receive();
	mock_reply(request, REPLY(0, 1, STATE(COMPLETED)));
	ck_assert(client_is_readable(descriptor));
	expect(VIXC_OK, written);
}

TEST(a_callback_that_was_due_shows_its_result_to_the_parent_alone)
{
	struct vixc_future *future = vixc_post(client, &echo);

	mock_reply(mock_receive(), REPLY(.id = 1));
	ck_assert(vixc_ready(future, VIXC_FOREVER));
	vixc_then(future, note_code, NULL);

	const pid_t child = fork();

	noted = VIXC_ERROR_PROTOCOL;
	vixc_process(client, 0);
	if (child == 0)
		_exit(noted != VIXC_ERROR_FORKED);
	expect_success(child);
	ck_assert_int_eq(noted, VIXC_OK);
}

TEST(an_idle_child_does_not_keep_the_parents_connection_open)
{
	vixc_discard(vixc_submit(client, &echo));
	mock_receive();

	const pid_t child = fork();

	if (child == 0)
		_exit(pause());
	client_reopen((struct vixc_config){0});

	const bool hung_up = !mock_is_quiet();

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	ck_assert(hung_up);
}
