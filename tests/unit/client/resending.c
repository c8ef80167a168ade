/* Jobs that are resent after a loss, and requests that wait for an absent or draining daemon. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "tests/unit/client/mock.h"

#define REFUSAL(name) REPLY(.detail = DETAIL(ERROR(name, "the daemon's words")))

static struct vixc_future *post(const char *word)
{
	return vixc_post(client, &(struct vixc_job){"echo", {word, strlen(word)}});
}

static const Vix__Request *receive_job(const char *word, bool as_resend)
{
	const Vix__Request *request = mock_receive();

	ck_assert_int_ne(request->kind_case, VIX__REQUEST__KIND_CONTROL);
	ck_assert(bytes_equal(request->post->payload, bytes_of_text(word)));
	ck_assert_int_eq(request->resend != NULL, as_resend);
	return request;
}

static void answer_poll(Vix__Phase phase, const char *storage_error)
{
	const Vix__Request *request = mock_receive();
	Vix__Metrics *metrics = MESSAGE(Metrics, metrics, .phase = phase,
					.storage_error = bytes_of_text(storage_error));

	ck_assert_int_eq(request->kind_case, VIX__REQUEST__KIND_CONTROL);
	ck_assert_int_eq(request->control->kind_case, VIX__CONTROL__KIND_METRICS);
	mock_reply(request, REPLY(.detail = DETAIL(.metrics = metrics)));
}

static void go_away(void)
{
	mock_stop_listening();
	mock_hang_up();
}

static void say_farewell(void)
{
	mock_send(REFUSAL(STOPPED));
	go_away();
}

TEST(unanswered_jobs_go_to_the_next_daemon_in_order_under_their_numbers)
{
	struct vixc_future *futures[] = {post("a"), post("b"), NULL, NULL};
	const uint64_t name = mock_accept()->client_id;

	mock_send_hello(geteuid(), MOCK_STORE);
	mock_reply(receive_job("a", false), REPLY(.id = 1));

	const uint64_t number = receive_job("b", false)->number;

	futures[2] = vixc_wait_idle(client, 0);
	futures[3] = post("c");
	go_away();
	ck_assert(!vixc_ready(futures[1], 60 * MILLISECOND));
	mock_listen(mock_path);
	ck_assert(name != 0 && mock_accept()->client_id == name);
	mock_send_hello(geteuid(), MOCK_STORE);

	const Vix__Request *again = receive_job("b", true);

	ck_assert_uint_eq(again->number, number);
	ck_assert_int_ge(again->resend->age, 60 * MILLISECOND);
	mock_reply(again, REPLY(.id = 2));
	mock_reply(mock_receive(), REPLY());
	mock_reply(receive_job("c", false), REPLY(.id = 3));
	for (size_t i = 0; i < ARRAY_LENGTH(futures); i++)
		expect(VIXC_OK, futures[i]);
}

TEST(a_daemon_without_memory_for_a_frame_refuses_that_job_and_is_asked_about_the_others)
{
	static const char large[8 << 20];
	struct vixc_future *taken = post("a");

	receive_job("a", false);

	struct vixc_future *unread =
		vixc_post(client, &(struct vixc_job){"echo", {large, sizeof(large)}});

	mock_send(REFUSAL(NO_MEMORY));
	expect_words(VIXC_ERROR_NO_MEMORY, "the daemon's words", unread);
	mock_hang_up();
	mock_reply(receive_job("a", true), REPLY(.id = 1));
	ck_assert_uint_eq(expect(VIXC_OK, taken)->id, 1);
}

TEST(a_child_has_another_name)
{
	vixc_discard(post("a"));

	const uint64_t name = mock_accept()->client_id;
	const int parents = mock_set_aside();
	const pid_t child = fork();

	if (child == 0)
		_exit(vixc_ready(post("b"), 0));
	ck_assert_int_eq(waitpid(child, NULL, 0), child);
	ck_assert_uint_ne(mock_accept()->client_id, name);
	close(parents);
}

TEST(a_reported_job_that_was_made_earlier_is_then_waited_for)
{
	const struct vixc_options report = {.report = true};
	struct vixc_future *future =
		vixc_handle(client, &(struct vixc_job){"echo", .options = &report});

	receive_job("", false);
	mock_hang_up();
	mock_reply(receive_job("", true), REPLY(.id = 7));

	const Vix__Request *request = mock_receive();

	ck_assert_uint_eq(request->control->result->id, 7);
	mock_reply(request, REPLY(0, 7, STATE(COMPLETED), bytes_of_text("done")));
	ck_assert_str_eq(expect(VIXC_OK, future)->payload.data, "done");
}

static struct vixc_future *leave_in_doubt(void)
{
	struct vixc_future *future = post("a");

	receive_job("a", false);
	mock_hang_up();
	return future;
}

TEST(past_its_patience_the_outcome_of_a_written_job_is_unknown)
{
	client_reopen((struct vixc_config){.patience = SECOND});

	struct vixc_future *written = leave_in_doubt(), *unwritten = post("b");

	go_away();
	expect_words(VIXC_ERROR_OUTCOME_UNKNOWN, "did not come back", written);
	expect_words(VIXC_ERROR_NO_DAEMON, "did not come back", unwritten);
}

TEST(a_job_in_doubt_stays_so_when_the_client_stops_waiting, .rounds = 2)
{
	struct vixc_future *future = leave_in_doubt();

	mock_accept();
	if (_i)
		client_reopen((struct vixc_config){0});

	struct vixc_reply *reply = vixc_await(future, 0);

	ck_assert_int_eq(reply->error.code, VIXC_ERROR_OUTCOME_UNKNOWN);
	vixc_reply_free(reply);
}

TEST(a_job_in_doubt_is_not_sent_to_another_store)
{
	struct vixc_future *future = leave_in_doubt();

	mock_accept();
	vixc_flush(client);
	ck_assert(mock_is_quiet());
	mock_send_hello(geteuid(), MOCK_STORE + 1);
	expect_words(VIXC_ERROR_OUTCOME_UNKNOWN, "another store", future);
}

TEST(a_job_in_doubt_is_not_sent_to_or_from_an_old_daemon, .rounds = 2)
{
	struct vixc_future *future = _i ? leave_in_doubt() : post("a");

	mock_accept_as_old_daemon();
	if (!_i) {
		ck_assert_uint_eq(receive_job("a", false)->number, 0);
		mock_hang_up();
	}
	expect_words(VIXC_ERROR_OUTCOME_UNKNOWN, _i ? "too old" : "closed the connection", future);
}

TEST(a_job_in_doubt_outlasts_a_daemon_that_refuses_the_connection_or_exits)
{
	struct vixc_future *future = leave_in_doubt();

	mock_accept();
	mock_send(HELLO(PROTOCOL_VERSION, .error = ERROR(LIMIT, "too many")));
	mock_hang_up();
	receive_job("a", true);
	say_farewell();
	ck_assert(!vixc_ready(future, 60 * MILLISECOND));
	mock_listen(mock_path);
	mock_reply(receive_job("a", true), REFUSAL(QUEUE_FULL));
	expect(VIXC_ERROR_QUEUE_FULL, future);
}

TEST(after_a_farewell_no_request_is_in_doubt_and_none_but_a_wait_is_held)
{
	struct vixc_future *posted = post("a"), *submitted = vixc_submit(client, &echo);
	struct vixc_future *start = vixc_start(client), *wait = vixc_wait_idle(client, 0);

	mock_receive();
	say_farewell();
	expect_words(VIXC_ERROR_REJECTED, "shut down", posted);
	expect_words(VIXC_ERROR_REJECTED, "shut down", submitted);
	expect(VIXC_ERROR_DISCONNECTED, start);
	ck_assert(!vixc_ready(wait, 0));
	vixc_discard(wait);
}

TEST(a_job_that_a_failed_sync_left_in_doubt_is_resent_once_the_disk_works)
{
	struct vixc_future *future = post("a");

	mock_reply(receive_job("a", false), REFUSAL(OUTCOME_UNKNOWN));
	answer_poll(VIX__PHASE__PHASE_RUNNING, "the disk fails");
	answer_poll(VIX__PHASE__PHASE_RUNNING, "");
	mock_reply(receive_job("a", true), REPLY(.id = 1));
	expect(VIXC_OK, future);
}

TEST(a_job_that_the_daemon_has_forgotten_is_not_sent_a_third_time)
{
	struct vixc_future *future = leave_in_doubt();
	Vix__Reply *reply = REFUSAL(OUTCOME_UNKNOWN);

	reply->detail->error->forgotten = true;
	mock_reply(receive_job("a", true), reply);
	expect_words(VIXC_ERROR_OUTCOME_UNKNOWN, "the daemon's words", future);
	ck_assert(mock_is_quiet());
}

TEST(with_the_setting_any_request_waits_for_an_absent_daemon)
{
	mock_stop_listening();
	client_reopen((struct vixc_config){.wait_for_daemon = true});

	struct vixc_future *posted = post("a"), *look = vixc_get_queues(client);

	ck_assert(!vixc_ready(posted, 60 * MILLISECOND) && !vixc_ready(look, 0));
	mock_listen(mock_path);
	mock_reply(receive_job("a", false), REPLY(.id = 1));
	mock_reply(mock_receive(), REPLY());
	expect(VIXC_OK, posted);
	expect(VIXC_OK, look);
}

TEST(with_the_setting_jobs_wait_out_a_stop_or_a_restart_in_order, .rounds = 2)
{
	const struct vixc_job command = {.arguments = WORDS("true"),
					 .descriptors = (int[]){-1, -1, -1}};

	client_reopen((struct vixc_config){.wait_for_daemon = true});

	struct vixc_future *first = post("a"), *second = vixc_submit(client, &command);
	const Vix__Request *requests[] = {receive_job("a", false), receive_job("", false)};

	mock_reply(requests[0], REFUSAL(REJECTED));
	answer_poll(VIX__PHASE__PHASE_STOPPING, "");

	struct vixc_future *third = post("c");

	mock_reply(requests[1], REFUSAL(REJECTED));
	if (_i) {
		say_farewell();
		mock_listen(mock_path);
	} else {
		answer_poll(VIX__PHASE__PHASE_RUNNING, "");
	}
	mock_reply(receive_job("a", false), REPLY(.id = 1));
	mock_reply(receive_job("", false),
		   REPLY(0, 2, STATE(COMPLETED), .detail = DETAIL(.status = STATUS())));
	ck_assert_int_ge(mock_descriptors[0], 0);
	mock_reply(receive_job("c", false), REPLY(.id = 3));
	expect(VIXC_OK, first);
	expect(VIXC_OK, second);
	expect(VIXC_OK, third);
}

TEST(the_setting_holds_a_job_no_longer_than_patience_lasts)
{
	client_reopen((struct vixc_config){.patience = SECOND, .wait_for_daemon = true});

	struct vixc_future *future = post("a");

	mock_reply(receive_job("a", false), REFUSAL(REJECTED));
	expect_words(VIXC_ERROR_REJECTED, "accepted no job for 1s", future);
	go_away();
	expect(VIXC_ERROR_NO_DAEMON, post("b"));
}

TEST(the_setting_does_not_repeat_a_submitted_job_that_may_have_run)
{
	client_reopen((struct vixc_config){.wait_for_daemon = true});

	struct vixc_future *future = vixc_submit(client, &echo);

	mock_receive();
	mock_hang_up();
	expect(VIXC_ERROR_OUTCOME_UNKNOWN, future);
}

TEST(the_copies_of_unanswered_jobs_are_bounded)
{
	const size_t size = 1 << 20;
	CLEANUP(free_scoped) void *payload = calloc(1, size);
	int count = 0;

	for (; !vixc_busy(client) && count < 100; count++) {
		vixc_discard(vixc_post(client, &(struct vixc_job){"echo", {payload, size}}));
		mock_receive();
	}
	ck_assert_int_eq(count, 32);
}
