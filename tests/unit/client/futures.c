/* Futures, callbacks, batching and back-pressure. */
#include <poll.h>

#include "base/cleanup.h"
#include "tests/unit/client/mock.h"

struct tally {
	size_t calls;
	enum vixc_code code; /* of the last */
	size_t payload_bytes;
};

static void count(void *context, const struct vixc_reply *reply)
{
	struct tally *tally = context;

	*tally = (struct tally){tally->calls + 1, reply->error.code,
				tally->payload_bytes + reply->payload.size};
}

static void finish_all(void)
{
	while (vixc_pending(client) > 0)
		vixc_process(client, VIXC_FOREVER);
}

static bool is_readable(void)
{
	return poll(&(struct pollfd){vixc_descriptor(client), POLLIN, 0}, 1, 0) == 1;
}

TEST(replies_find_their_futures_in_any_order)
{
	struct vixc_future *first = vixc_post(client, &echo), *second = vixc_post(client, &echo);
	const Vix__Request *one = mock_receive(), *two = mock_receive();

	mock_reply(two, REPLY(.id = 2, .detail = DETAIL(.existing = true)));
	ck_assert(vixc_ready(second, VIXC_FOREVER) && !vixc_ready(first, 0));
	mock_reply(one, REPLY(.id = 1));
	ck_assert_uint_eq(expect(VIXC_OK, first)->id, 1);
	ck_assert(expect(VIXC_OK, second)->existing);
}

TEST(a_lone_request_is_written_at_once_and_others_at_the_next_flush)
{
	vixc_discard(vixc_post(client, &echo));
	mock_accept();
	ck_assert_msg(!mock_is_quiet(), "the request waited for the daemon's Hello");
	mock_receive();
	vixc_discard(vixc_post(client, &echo));
	ck_assert(mock_is_quiet() && is_readable());
	vixc_flush(client);
	ck_assert(!mock_is_quiet());
}

TEST(the_descriptor_is_readable_only_while_something_is_due)
{
	struct tally tally = {0};

	ck_assert(!is_readable());
	vixc_then(vixc_post(client, &(struct vixc_job){0}), count, &tally);
	ck_assert(tally.calls == 0 && is_readable());
	vixc_process(client, 0);
	ck_assert(tally.code == VIXC_ERROR_INVALID_ARGUMENT && !is_readable());

	vixc_then(vixc_post(client, &echo), count, &tally);
	mock_reply(mock_receive(), REPLY(.id = 1));
	ck_assert(is_readable());
	finish_all();
	ck_assert(tally.calls == 2 && tally.code == VIXC_OK && !is_readable());
}

TEST(a_timeout_tells_whether_something_may_have_changed_and_the_late_reply_is_dropped)
{
	struct vixc_reply *posted = vixc_await(vixc_post(client, &echo), MILLISECOND);
	struct vixc_reply *shown = vixc_await(vixc_show(client, 1), 0);
	struct vixc_future *next = vixc_post(client, &echo);

	ck_assert_int_eq(vixc_exit_code(posted), VIXC_EXIT_OUTCOME_UNKNOWN);
	ck_assert_int_eq(vixc_exit_code(shown), VIXC_EXIT_WAIT_TIMED_OUT);
	vixc_reply_free(posted);
	vixc_reply_free(shown);
	for (uint64_t id = 1; id <= 3; id++)
		mock_reply(mock_receive(), REPLY(.id = id));
	ck_assert_uint_eq(expect(VIXC_OK, next)->id, 3);
}

static void post_again(void *tally, const struct vixc_reply *reply UNUSED)
{
	vixc_then(vixc_post(client, &echo), count, tally);
}

TEST(closing_ends_every_future_once_even_one_that_a_callback_makes)
{
	struct tally sent = {0}, late = {0};
	struct vixc_future *kept = vixc_get_metrics(client);

	vixc_then(vixc_post(client, &echo), count, &sent);
	vixc_then(vixc_wait_idle(client, 0), post_again, &late);
	vixc_close(client);
	client = NULL;
	ck_assert(sent.calls == 1 && sent.code == VIXC_ERROR_OUTCOME_UNKNOWN);
	ck_assert(late.calls == 1 && late.code == VIXC_ERROR_DISCONNECTED);
	expect(VIXC_ERROR_DISCONNECTED, kept);
}

TEST(payloads_of_any_size_come_back_whole)
{
	static const size_t sizes[] = {0, 95, 96, 4096, MAX_PAYLOAD_SIZE};
	CLEANUP(free_scoped) char *data = malloc(MAX_PAYLOAD_SIZE);

	mock_start_echoing();
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		struct vixc_job job = {"echo", {memset(data, 'a' + (int)i, sizes[i]), sizes[i]}};
		struct vixc_bytes back = expect(VIXC_OK, vixc_submit(client, &job))->payload;

		ck_assert(back.size == sizes[i] && memcmp(back.data, data, back.size) == 0);
		ck_assert(((const char *)back.data)[back.size] == '\0');
	}
}

TEST(a_request_too_large_for_a_frame_fails_alone)
{
	CLEANUP(free_scoped) char *data = calloc(1, MAX_FRAME_SIZE);

	mock_start_echoing();
	expect(VIXC_ERROR_LIMIT,
	       vixc_submit(client, &(struct vixc_job){"echo", {data, MAX_FRAME_SIZE}}));
	expect(VIXC_OK, vixc_submit(client, &echo));
}

TEST(a_caller_who_never_waits_neither_deadlocks_nor_piles_up_futures, .rounds = 2)
{
	static const char data[2000];
	struct vixc_job job = {"echo", {data, _i ? sizeof(data) : 1}};
	size_t total = _i ? 20000 : 100000, most = 0;
	struct tally tally = {0};

	mock_start_echoing();
	for (size_t i = 0; i < total; i++) {
		vixc_then(vixc_post(client, &job), count, &tally);
		most = MAX(most, vixc_pending(client));
	}
	finish_all();
	ck_assert_uint_eq(tally.payload_bytes, total * job.payload.size);
	ck_assert_uint_le(most, _i ? 2000 : 16384);
}

TEST(a_daemon_that_takes_nothing_gets_no_more_once_patience_runs_out)
{
	static const char data[100000];
	struct vixc_job job = {"echo", {data, sizeof(data)}};

	client_reopen((struct vixc_config){.patience = 200 * MILLISECOND});
	vixc_discard(vixc_post(client, &echo));
	mock_receive();
	while (!vixc_busy(client))
		vixc_discard(vixc_post(client, &job));
	expect(VIXC_ERROR_QUEUE_FULL, vixc_post(client, &job));
}
