#include <errno.h>
#include <semaphore.h>

#include "proto/limits.h"
#include "support.h"

static sem_t gate;

static struct run *begin_function(vix_handler_function *function, bool on_loop, int64_t timeout)
{
	static struct handler handlers[8];
	static size_t count;

	handlers[count] =
		(struct handler){.name = "test", .function = function, .on_loop = on_loop};
	return begin_order((struct call_order){.handler = &handlers[count++], .timeout = timeout});
}

static enum vix_error heed_token(UNUSED struct vix_call *call, struct vix_token *token)
{
	return vix_token_sleep(token, FOREVER);
}

static enum vix_error answer_anyway(struct vix_call *call, struct vix_token *token)
{
	vix_token_sleep(token, FOREVER);
	return vix_call_print(call, "%d", 42);
}

static enum vix_error wait_at_gate(UNUSED struct vix_call *call, UNUSED struct vix_token *token)
{
	sem_wait(&gate);
	return VIX_OK;
}

static enum vix_error check_token(UNUSED struct vix_call *call, struct vix_token *token)
{
	return vix_token_check(token);
}

static void hold_workers(void)
{
	sem_init(&gate, 0, 0);
	for (int i = 0; i < WORKERS; i++)
		await_begun(begin_function(wait_at_gate, false, 0));
}

static void release_workers(void)
{
	for (int i = 0; i < WORKERS; i++)
		sem_post(&gate);
}

/* Round 0 waits on the pool, and round 1 on the loop. */
static struct run *begin_waiting(int round, int64_t timeout)
{
	if (round == 0)
		return begin_function(heed_token, false, timeout);
	return begin_order((struct call_order){
		.handler = named("sleep"), .payload = "1h", .payload_size = 2, .timeout = timeout});
}

TEST(a_result_of_any_size_up_to_the_limit_comes_back_whole)
{
	const size_t sizes[] = {0,
				1,
				CALL_INLINE_SIZE,
				CALL_INLINE_SIZE + 1,
				2 * CALL_INLINE_SIZE + 1,
				MAX_PAYLOAD_SIZE};
	static uint8_t payload[MAX_PAYLOAD_SIZE];
	uint64_t seed = 1;

	for (size_t i = 0; i < sizeof(payload); i += 61)
		payload[i] = (uint8_t)test_random(&seed, 256);
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		struct run *run = begin_order((struct call_order){
			.handler = named("echo"), .payload = payload, .payload_size = sizes[i]});

		expect_outcome(run, CALL_COMPLETED);
		ck_assert_uint_eq(run->call.result_size, sizes[i]);
		ck_assert(memcmp(run->call.result, payload, sizes[i]) == 0);
		ck_assert_int_eq(run->call.result_is_allocated, sizes[i] > 2 * CALL_INLINE_SIZE);
	}
}

static enum vix_error echo_thrice(struct vix_call *call, UNUSED struct vix_token *token)
{
	size_t size;
	const void *payload = vix_call_payload(call, &size);

	for (int i = 0; i < 3; i++)
		vix_call_write(call, payload, size);
	return VIX_OK;
}

TEST(a_growing_result_leaves_a_small_payload_as_it_was)
{
	const struct handler handler = {.name = "thrice", .function = echo_thrice};
	const char *payload = text("%0*d", CALL_INLINE_SIZE - 28, 7);

	expect_result(begin_order((struct call_order){.handler = &handler,
						      .payload = payload,
						      .payload_size = strlen(payload)}),
		      text("%s%s%s", payload, payload, payload));
}

TEST(a_call_on_the_pool_is_timed_by_the_wall_clock)
{
	const int64_t before = clock_wall();
	struct run *run = begin("echo", "now");

	expect_result(run, "now");
	ck_assert_int_le(before, run->call.started_at);
	ck_assert_int_le(run->call.started_at, run->call.finished_at);
	ck_assert_int_le(run->call.finished_at, clock_wall());
}

static enum vix_error write_too_much(struct vix_call *call, UNUSED struct vix_token *token)
{
	static const char piece[4096];

	for (size_t size = 0; size <= MAX_PAYLOAD_SIZE; size += sizeof(piece))
		vix_call_write(call, piece, sizeof(piece));
	return VIX_OK;
}

TEST(a_result_past_the_limit_fails_even_if_the_handler_does_not_notice)
{
	expect_failure(begin_function(write_too_much, false, 0), "larger than 16 MiB");
}

static enum vix_error fail_twice(struct vix_call *call, UNUSED struct vix_token *token)
{
	vix_call_print(call, "half a result");
	vix_call_fail(call, "cause %d", 1);
	return vix_call_fail(call, "cause %d", 2);
}

TEST(the_first_message_of_a_failure_stands, .rounds = 2)
{
	expect_failure(begin_function(fail_twice, _i, 0), "cause 1");
}

static enum vix_error bare_error;

static enum vix_error return_bare_error(UNUSED struct vix_call *call,
					UNUSED struct vix_token *token)
{
	return bare_error;
}

TEST(an_error_that_the_token_did_not_give_is_a_failure_with_its_text, .rounds = 4)
{
	const enum vix_error errors[] = {-ENOENT, VIX_ERROR_CANCELLED, VIX_ERROR_TIMED_OUT,
					 VIX_ERROR_STOPPED};

	bare_error = errors[_i];
	expect_failure(begin_function(return_bare_error, false, 0), vix_error_text(bare_error));
}

static enum vix_error finish_at_once(struct vix_call *call, UNUSED struct vix_token *token)
{
	vix_call_finish(call, vix_call_print(call, "now"));
	return VIX_OK;
}

TEST(an_async_handler_may_finish_before_it_returns)
{
	expect_result(begin_function(finish_at_once, true, 0), "now");
}

TEST(a_running_call_ends_by_its_first_reason, .rounds = 2)
{
	struct run *cancelled = begin_waiting(_i, 0), *stopped = begin_waiting(_i, FOREVER);

	await_begun(cancelled);
	await_begun(stopped);
	ck_assert(!call_withdraw(&cancelled->call));
	call_cancel(&cancelled->call);
	call_stop(&cancelled->call);
	call_stop(&stopped->call);
	call_cancel(&stopped->call);
	ck_assert_int_eq(cancelled->done_count + stopped->done_count, 0);
	expect_outcome(cancelled, CALL_CANCELLED);
	expect_outcome(stopped, CALL_STOPPED);
	ck_assert_int_ne(stopped->call.started_at, 0);
}

static struct vix_op released;
static struct vix_call *releasing;

static void finish_released(UNUSED struct vix_op *op, enum vix_error error)
{
	vix_call_finish(releasing, error);
}

static enum vix_error sleep_forever(struct vix_call *call, struct vix_token *token)
{
	releasing = call;
	return vix_sleep(vix_call_context(call), &released, DAY, token, finish_released);
}

TEST(a_released_wait_sees_the_error_stopped)
{
	struct run *run = begin_function(sleep_forever, true, 0);

	await_begun(run);
	call_stop(&run->call);
	expect_outcome(run, CALL_STOPPED);
	ck_assert_int_eq(released.error, VIX_ERROR_STOPPED);
}

TEST(a_timeout_reaches_the_handler_through_its_token, .rounds = 2)
{
	expect_outcome(begin_waiting(_i, MILLISECOND), CALL_TIMED_OUT);
}

TEST(a_timeout_counts_from_when_the_handler_begins)
{
	hold_workers();

	struct run *run = begin_function(check_token, false, HOUR);

	run_loop_for(MILLISECOND);

	int64_t released_at = clock_monotonic(), wall = clock_wall();

	release_workers();
	expect_outcome(run, CALL_COMPLETED);
	ck_assert_int_ge(vix_token_deadline(&run->call.token), released_at + HOUR);
	ck_assert_int_ge(run->call.started_at, wall);
}

TEST(a_handler_that_answers_in_spite_of_a_cancel_has_completed)
{
	struct run *run = begin_function(answer_anyway, false, 0);

	await_begun(run);
	call_cancel(&run->call);
	expect_result(run, "42");
}

TEST(a_call_that_has_not_begun_is_ended_without_running, .rounds = 2)
{
	hold_workers();

	struct run *runs[] = {begin_waiting(_i, 0), begin_waiting(_i, 0), begin_waiting(_i, 0)};

	vix_work_flush(the_context());
	ck_assert(call_withdraw(&runs[0]->call));
	call_cancel(&runs[1]->call);
	ck_assert(!call_withdraw(&runs[1]->call));
	call_stop(&runs[2]->call);
	expect_outcome(runs[0], CALL_WITHDRAWN);
	expect_outcome(runs[1], CALL_CANCELLED);
	expect_outcome(runs[2], CALL_STOPPED);
	for (size_t i = 0; i < ARRAY_LENGTH(runs); i++)
		ck_assert(!call_has_begun(&runs[i]->call) && runs[i]->call.started_at == 0);
	release_workers();
}

TEST(a_call_that_the_pool_refuses_still_ends)
{
	vix_context_stop_service(the_context(), VIX_SERVICE_CPU);
	expect_failure(begin("echo", ""), "not accepting");
}

TEST(a_shutdown_of_the_context_stops_a_wait)
{
	struct run *run = begin("sleep", "1h");

	await_begun(run);
	ck_assert_int_eq(vix_context_shutdown(the_context(), FOREVER, NULL), VIX_OK);
	expect_outcome(run, CALL_STOPPED);
}

TEST(one_call_serves_again_and_again_while_withdrawals_race_the_workers)
{
	uint64_t seed = test_seed();
	struct run *run = begin("echo", "0");
	struct call_order order = {.context = the_context(),
				   .payload = "0",
				   .payload_size = 1,
				   .owner = run->call.owner};
	const struct handler *handlers[] = {named("echo"), named("echo"), named("sleep")};

	expect_result(run, "0");
	for (int round = 0; round < 2000; round++) {
		call_release(&run->call);
		run->done_count = 0;
		order.handler = handlers[test_random(&seed, ARRAY_LENGTH(handlers))];
		call_begin(&run->call, &order);
		if (test_random(&seed, 4))
			vix_work_flush(order.context);

		bool withdrawn = test_random(&seed, 2) && call_withdraw(&run->call);

		expect_outcome(run, withdrawn ? CALL_WITHDRAWN : CALL_COMPLETED);
		ck_assert_int_eq(run->call.started_at == 0, withdrawn);
		ck_assert_uint_eq(run->call.result_size, !withdrawn && !order.handler->on_loop);
	}
}
