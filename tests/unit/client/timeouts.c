/* Timeouts, against a daemon that has stopped answering. */
#include <stdlib.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "client/lib/client.h"
#include "tests/unit/client/mock.h"

static struct vixc_future *request_with_timeout(int kind)
{
	const struct vixc_options timeout = {.timeout = 1}, deadline = {.deadline = 1};

	if (kind == 0)
		return vixc_shutdown(client, &(struct vixc_drain){.has_timeout = true});
	return vixc_submit(client,
			   &(struct vixc_job){"echo", .options = kind == 1 ? &timeout : &deadline});
}

TEST(a_wait_times_out_in_an_event_loop_and_a_late_reply_does_no_harm)
{
	struct vixc_future *wait = vixc_wait_idle(client, MILLISECOND);
	const Vix__Request *request = mock_receive();

	mock_drive_until_ready(wait);
	expect_words(VIXC_ERROR_TIMED_OUT, "not answering", wait);
	mock_reply(request, REPLY());
	wait = vixc_wait_idle(client, 0);
	mock_reply(mock_receive(), REPLY());
	expect(VIXC_OK, wait);
}

TEST(a_wait_that_finds_no_room_still_times_out)
{
	const size_t size = 8 << 20;
	CLEANUP(free_scoped) void *payload = calloc(1, size);

	client_reopen((struct vixc_config){.patience = HOUR});
	vixc_discard(vixc_submit(client, &(struct vixc_job){"echo", {payload, size}}));
	ck_assert(vixc_busy(client));
	expect_words(VIXC_ERROR_TIMED_OUT, "not answering", vixc_wait_idle(client, MILLISECOND));
}

TEST(past_a_timeout_the_daemon_must_answer_probes, .rounds = 3)
{
	client_reopen((struct vixc_config){.patience = SECOND});

	struct vixc_future *future = request_with_timeout(_i);

	mock_receive();
	mock_reply(mock_receive(), REPLY(.detail = DETAIL(.metrics = MESSAGE(Metrics, metrics))));
	ck_assert_int_eq(mock_receive()->control->kind_case, VIX__CONTROL__KIND_METRICS);
	ck_assert_int_eq(future->stage, STAGE_SENT); /* vixc_ready might let its patience run out */
	mock_drive_until_ready(future);
	expect_words(VIXC_ERROR_OUTCOME_UNKNOWN, "has not answered for 1s", future);
}
