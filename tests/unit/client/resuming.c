/* Requests that ride out a restart of the daemon, and output that comes in pieces. */
#include <stdio.h>
#include <unistd.h>

#include "tests/unit/client/mock.h"

#define OUTCOME(id, state) REPLY(0, id, STATE(state), .detail = DETAIL(.status = STATUS(id)))
#define PIECE(text, next) MESSAGE(Piece, piece, 0, bytes_of_text(text), next)
#define OUTPUT(...) MESSAGE(Output, output, __VA_ARGS__)

static const uint64_t seven = 7;
static const struct vixc_options report = {.report = true};
static char seen[100];

static void note(void *context UNUSED, const struct vixc_reply *reply)
{
	const struct vixc_output *output = reply->output;
	char *end = seen + strlen(seen);

	if (output)
		sprintf(end, "[%.*s|%.*s]", (int)output->out.bytes.size,
			(const char *)output->out.bytes.data, (int)output->err.bytes.size,
			(const char *)output->err.bytes.data);
	else
		sprintf(end, "[%d %s]", (int)reply->id, vixc_state_name(reply->state).text);
}

static const Vix__Request *receive_logs(uint32_t attempt, uint64_t out, uint64_t err)
{
	const Vix__Request *request = mock_receive();
	const Vix__Logs *logs = request->control->logs;

	ck_assert_int_eq(request->control->kind_case, VIX__CONTROL__KIND_LOGS);
	ck_assert(logs->id == 7 && logs->start_case == VIX__LOGS__START__NOT_SET);
	ck_assert_uint_eq(logs->attempt, attempt);
	ck_assert(logs->stdout_offset == out && logs->stderr_offset == err);
	return request;
}

static void send_output(const Vix__Request *request, Vix__State state, Vix__Output *output)
{
	Vix__Status *status = STATUS(7, state, .attempt_count = output->attempt);

	mock_reply(request,
		   REPLY(0, 7, state, .detail = DETAIL(.status = status, .output = output)));
}

TEST(a_wait_is_put_to_the_next_daemon_with_what_is_left_of_its_timeout, .rounds = 2)
{
	struct vixc_future *wait = vixc_wait(client, &seven, 1, HOUR);
	const Vix__Request *request = mock_receive();
	int64_t timeout = request->control->wait->timeout;

	if (_i)
		mock_reply(request, REPLY(.detail = DETAIL(ERROR(STOPPED, "exiting"))));
	mock_stop_listening();
	mock_hang_up();
	ck_assert(!vixc_ready(wait, 60 * MILLISECOND));
	mock_listen(mock_path);
	request = mock_receive();
	ck_assert_uint_eq(request->control->wait->ids[0], 7);
	ck_assert_int_le(request->control->wait->timeout, timeout - 60 * MILLISECOND);
	mock_reply(request, OUTCOME(7, CANCELLED));
	ck_assert_int_eq(vixc_exit_code(expect(VIXC_OK, wait)), VIXC_EXIT_CANCELLED);
}

TEST(a_wait_ends_when_patience_or_its_own_timeout_runs_out, .rounds = 2)
{
	client_reopen((struct vixc_config){.patience = _i ? HOUR : 200 * MILLISECOND});

	struct vixc_future *wait = vixc_wait(client, &seven, 1, _i ? 200 * MILLISECOND : 0);

	mock_receive();
	mock_stop_listening();
	mock_hang_up();
	ck_assert(vixc_ready(wait, VIXC_FOREVER));
	expect(_i ? VIXC_ERROR_TIMED_OUT : VIXC_ERROR_NO_DAEMON, wait);
}

TEST(no_id_is_ever_sent_to_a_daemon_with_another_store)
{
	struct vixc_future *wait = vixc_wait(client, &seven, 1, 0);

	mock_receive();
	mock_accept();

	struct vixc_future *cancel = vixc_cancel(client, &seven, 1, true);

	vixc_flush(client);
	ck_assert(mock_is_quiet());
	mock_send_hello(geteuid(), MOCK_STORE + 1);
	expect(VIXC_ERROR_STORE_CHANGED, wait);
	expect(VIXC_ERROR_STORE_CHANGED, cancel);
	expect(VIXC_ERROR_STORE_CHANGED, vixc_show(client, 7));
}

TEST(a_reported_job_is_waited_for_by_its_id_and_not_sent_again, .rounds = 2)
{
	struct vixc_job job = {"echo", .options = &report};
	struct vixc_future *future = _i ? vixc_handle(client, &job) : vixc_post(client, &job);

	vixc_on_progress(future, note, NULL);
	mock_reply(mock_receive(), REPLY(0, 7, STATE(QUEUED), .detail = DETAIL(.more = true)));
	mock_hang_up();

	const Vix__Request *request = mock_receive();
	const Vix__Control *control = request->control;

	ck_assert_int_eq(request->kind_case, VIX__REQUEST__KIND_CONTROL);
	ck_assert_int_eq(control->kind_case,
			 _i ? VIX__CONTROL__KIND_RESULT : VIX__CONTROL__KIND_WAIT);
	ck_assert_uint_eq(_i ? control->result->id : control->wait->ids[0], 7);
	mock_reply(request, OUTCOME(7, COMPLETED));
	ck_assert_int_eq(expect(VIXC_OK, future)->state, VIXC_STATE_COMPLETED);
	ck_assert_str_eq(seen, "[7 queued]");
}

TEST(a_submitted_job_does_not_outlive_its_connection)
{
	struct vixc_future *future =
		vixc_submit(client, &(struct vixc_job){"echo", .options = &report});

	mock_reply(mock_receive(), REPLY(0, 7, STATE(RUNNING), .detail = DETAIL(.more = true)));
	mock_hang_up();
	ck_assert_uint_eq(expect(VIXC_ERROR_OUTCOME_UNKNOWN, future)->id, 7);
}

TEST(following_goes_on_across_restarts_and_attempts_with_each_byte_once)
{
	struct vixc_log_query query = {7, .follow = true, .tail = true, .lines = 5};
	struct vixc_future *future = vixc_logs(client, &query);

	vixc_on_progress(future, note, NULL);

	const Vix__Request *request = mock_receive();

	ck_assert_uint_eq(request->control->logs->tail, 5);
	send_output(request, STATE(RUNNING), OUTPUT(1, PIECE("ab", 12), PIECE("c", 1)));
	receive_logs(1, 12, 1);
	mock_send_bytes("\0\0\0\x20half", 8);
	mock_hang_up();
	send_output(receive_logs(1, 12, 1), STATE(RUNNING), OUTPUT(1, NULL, PIECE("d", 2)));
	send_output(receive_logs(1, 12, 2), STATE(WAITING), OUTPUT(1, .end = true));
	send_output(receive_logs(2, 0, 0), STATE(COMPLETED), OUTPUT(2, PIECE("e", 1), .end = true));
	ck_assert_int_eq(expect(VIXC_OK, future)->status->state, VIXC_STATE_COMPLETED);
	ck_assert_str_eq(seen, "[ab|c][|d][e|]");
}

TEST(following_a_named_attempt_ends_with_that_attempt)
{
	struct vixc_future *future = vixc_logs(client, &(struct vixc_log_query){7, 1, true});

	send_output(receive_logs(1, 0, 0), STATE(WAITING), OUTPUT(1, PIECE("a", 1), .end = true));
	ck_assert_str_eq(expect(VIXC_OK, future)->output->out.bytes.data, "a");
}

TEST(captured_output_is_gathered_to_its_end_and_the_outcome_kept)
{
	struct vixc_future *future =
		vixc_submit(client, &(struct vixc_job){.arguments = WORDS("x")});
	Vix__Piece *after_gap = MESSAGE(Piece, piece, 5, bytes_of_text("cd"), 9);

	send_output(mock_receive(), STATE(TIMED_OUT), OUTPUT(1, PIECE("ab", 2)));
	mock_hang_up();
	send_output(receive_logs(1, 2, 0), STATE(QUEUED), OUTPUT(1, after_gap, .end = true));

	const struct vixc_reply *reply = expect(VIXC_OK, future);

	ck_assert_int_eq(reply->state, VIXC_STATE_TIMED_OUT);
	ck_assert_str_eq(reply->output->out.bytes.data, "abcd");
	ck_assert_str_eq(reply->output->err.bytes.data, "");
	ck_assert_uint_eq(reply->output->out.missing, 5);
}

static void discard(void *future, const struct vixc_reply *reply UNUSED)
{
	vixc_discard(future);
}

TEST(a_progress_callback_can_stop_following)
{
	struct vixc_future *future = vixc_logs(client, &(struct vixc_log_query){7, 0, true});

	vixc_on_progress(future, discard, future);
	send_output(mock_receive(), STATE(RUNNING), OUTPUT(1, PIECE("a", 1)));
	while (vixc_pending(client) > 0)
		vixc_process(client, VIXC_FOREVER);
	ck_assert(mock_is_quiet());
}
