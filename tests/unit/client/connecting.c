/* Finding the daemon, greeting it, and losing it. */
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "client/lib/client.h"
#include "proto/address.h"
#include "tests/unit/client/mock.h"

#define USER_SOCKET ".local/state/vixd/socket"

static void use_default_socket(void)
{
	ck_assert(mkdir(".local", 0700) == 0 && mkdir(".local/state", 0700) == 0 &&
		  mkdir(".local/state/vixd", 0700) == 0);
	unsetenv("VIX_SOCKET");
	client_reopen((struct vixc_config){0});
}

TEST(with_no_daemon_even_a_wait_fails_at_once_and_says_what_to_do)
{
	mock_stop_listening();

	struct vixc_future *wait = vixc_wait_idle(client, 0);

	ck_assert(vixc_ready(wait, 0));
	expect_words(VIXC_ERROR_NO_DAEMON, "vixd --background", wait);
}

/* It makes no request, so a real service on this machine is left alone. */
TEST(the_systems_socket_is_chosen_whatever_the_environment_says)
{
	setenv("VIX_SOCKET", "elsewhere", 1);
	client_reopen((struct vixc_config){.system = true});
	ck_assert_str_eq(client->path, RUNSTATEDIR "/vixd/socket");
}

TEST(the_default_socket_is_in_the_home)
{
	use_default_socket();
	mock_listen(USER_SOCKET);

	struct vixc_future *future = vixc_get_daemon(client);

	mock_reply(mock_receive(), REPLY());

	const struct vixc_daemon *daemon = expect(VIXC_OK, future)->daemon;

	ck_assert(strstr(daemon->socket, USER_SOCKET) && daemon->store_id == MOCK_STORE);
	ck_assert_str_eq(daemon->software, "mock");
}

static const char *unless_root(void)
{
	return geteuid() == 0 ? NULL : "only root can listen as another user";
}

TEST(nothing_is_sent_to_a_default_socket_of_another_user, .skip = unless_root)
{
	CLEANUP(close_scoped) int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	struct problem problem;
	char byte;

	use_default_socket();
	ck_assert(address_bind(listener, USER_SOCKET, &problem));
	ck_assert(seteuid(OTHER_USER) == 0 && listen(listener, 1) == 0 && seteuid(0) == 0);
	expect_words(VIXC_ERROR_PERMISSION, "belongs to user 4242", vixc_post(client, &echo));

	CLEANUP(close_scoped) int peer = accept(listener, NULL, NULL);

	ck_assert_int_eq(read(peer, &byte, 1), 0);
}

TEST(a_job_names_itself_only_to_its_own_daemon, .rounds = 2)
{
	setenv("VIX_JOB_ID", "12", 1);
	setenv("VIX_SOCKET", _i ? "another" : mock_path, 1);
	client_reopen((struct vixc_config){.socket = mock_path});
	vixc_discard(vixc_get_queues(client));
	ck_assert_uint_eq(mock_accept()->job_id, _i ? 0 : 12);
}

TEST(a_full_backlog_is_waited_out)
{
	CLEANUP(close_scoped) int first = socket(AF_UNIX, SOCK_STREAM, 0);
	struct problem problem;

	ck_assert(address_connect(first, mock_path, &problem) && write(first, "\0\0\0", 4) == 4);

	struct vixc_future *future = vixc_post(client, &echo);

	ck_assert(!vixc_ready(future, 0));
	mock_accept();
	mock_hang_up();
	mock_reply(mock_receive(), REPLY(.id = 1));
	expect(VIXC_OK, future);
}

TEST(a_refused_connection_is_a_plain_error_even_for_a_job_that_was_sent)
{
	struct vixc_future *post = vixc_post(client, &echo), *wait = vixc_wait_idle(client, 0);

	mock_accept();
	mock_send(HELLO(PROTOCOL_VERSION, .error = ERROR(PERMISSION, "not for you")));
	mock_hang_up();
	expect_words(VIXC_ERROR_PERMISSION, "not for you", post);
	expect(VIXC_ERROR_PERMISSION, wait);
}

TEST(another_version_is_an_error_that_names_both)
{
	struct vixc_future *future = vixc_get_queues(client);

	mock_accept();
	mock_send(HELLO(9));
	expect_words(VIXC_ERROR_VERSION, "version 9 and this program version 2", future);
}

TEST(an_old_daemon_is_asked_in_order_what_it_knows_and_nothing_else)
{
	struct vixc_future *post = vixc_post(client, &echo);
	struct vixc_future *stop = vixc_stop(client, &(struct vixc_drain){.policy = 99});
	struct vixc_future *shutdown =
		vixc_shutdown(client, &(struct vixc_drain){.policy = VIXC_POLICY_DETACH});

	mock_accept_as_old_daemon();

	const Vix__Request *request = mock_receive();

	ck_assert_int_eq(request->kind_case, VIX__REQUEST__KIND_POST);
	mock_reply(request, REPLY(.id = 1));
	request = mock_receive();
	ck_assert_int_eq(request->control->kind_case, VIX__CONTROL__KIND_SHUTDOWN);
	mock_reply(request, REPLY());
	mock_hang_up();
	expect(VIXC_OK, post);
	expect_words(VIXC_ERROR_VERSION,
		     "older than this program and lacks value 99 of Stop.policy; restart", stop);
	expect(VIXC_OK, shutdown);
}

TEST(the_successor_of_an_old_daemon_is_asked_everything)
{
	vixc_discard(vixc_get_queues(client));
	mock_accept_as_old_daemon();
	mock_receive();
	mock_hang_up();
	vixc_process(client, VIXC_FOREVER);
	vixc_discard(vixc_stop(client, &(struct vixc_drain){.policy = 99}));
	ck_assert_int_eq(mock_receive()->control->stop->policy, 99);
}

TEST(a_listener_that_never_greets_is_given_up)
{
	client_reopen((struct vixc_config){.patience = MILLISECOND});
	expect_words(VIXC_ERROR_NO_DAEMON, "did not answer", vixc_wait_idle(client, 0));
}

TEST(a_lost_connection_tells_each_request_what_is_known_of_it)
{
	struct vixc_future *answered = vixc_post(client, &echo);
	struct vixc_future *written = vixc_submit(client, &echo);
	struct vixc_future *look = vixc_list(client, NULL);

	mock_reply(mock_receive(), REPLY(.id = 1));
	vixc_flush(client);

	struct vixc_future *unwritten = vixc_submit(client, &echo);

	mock_hang_up();
	expect(VIXC_OK, answered);
	expect(VIXC_ERROR_OUTCOME_UNKNOWN, written);
	expect(VIXC_ERROR_DISCONNECTED, look);
	expect(VIXC_ERROR_DISCONNECTED, unwritten);
}

TEST(a_restart_while_the_client_is_idle_goes_unnoticed)
{
	struct vixc_job job = {.arguments = WORDS("true"), .descriptors = (int[]){-1, -1, -1}};
	struct vixc_future *future = vixc_post(client, &echo);

	mock_reply(mock_receive(), REPLY(.id = 1));
	expect(VIXC_OK, future);
	mock_hang_up();
	future = vixc_submit(client, &job);
	mock_reply(mock_receive(),
		   REPLY(0, 2, STATE(COMPLETED), .detail = DETAIL(.status = STATUS())));
	ck_assert_int_ge(mock_descriptors[0], 0);
	ck_assert_uint_eq(expect(VIXC_OK, future)->id, 2);
}

TEST(what_is_not_the_protocol_ends_the_connection_and_every_wait, .rounds = 3)
{
	static const char *const frames[] = {"\xff\xff\xff\xff..", "\0\0\0\2\xff\xff",
					     "\0\0\0\2\x08\x09"};
	struct vixc_future *wait = vixc_wait_idle(client, 0);

	mock_receive();
	mock_send_bytes(frames[_i], 6);
	expect(VIXC_ERROR_PROTOCOL, wait);
}

TEST(a_shutdown_ends_when_the_daemon_has_gone)
{
	struct vixc_future *shutdown = vixc_shutdown(client, NULL), *later = vixc_start(client);

	mock_reply(mock_receive(), REPLY());
	mock_reply(mock_receive(), REPLY());
	expect(VIXC_OK, later);
	ck_assert(!vixc_ready(shutdown, 0));
	mock_hang_up();
	expect(VIXC_OK, shutdown);
}
