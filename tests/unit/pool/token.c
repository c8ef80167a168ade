#include <stdlib.h>

#include "tests/unit/pool/support.h"

struct listener {
	struct vix_subscription subscription;
	int notified;
};

static bool count_notice(struct vix_subscription *subscription)
{
	CONTAINER_OF(subscription, struct listener, subscription)->notified++;
	return false;
}

TEST(the_first_reason_of_a_token_stands)
{
	struct vix_token cancelled = {0}, expired = {0}, overdue = {0};

	assert_ok(vix_token_check(NULL));
	assert_ok(vix_token_check(&cancelled));
	vix_token_cancel(&cancelled);
	vix_token_expire(&cancelled);
	assert_error(vix_token_check(&cancelled), CANCELLED);
	vix_token_expire(&expired);
	vix_token_cancel(&expired);
	assert_error(vix_token_check(&expired), TIMED_OUT);
	vix_token_set_deadline(&overdue, 0);
	vix_token_cancel(&overdue);
	assert_error(vix_token_check(&overdue), TIMED_OUT);
}

TEST(those_who_are_subscribed_at_the_cancellation_hear_of_it_once)
{
	struct listener listeners[4];
	struct vix_token token = {0};

	for (int i = 0; i < 4; i++)
		listeners[i] = (struct listener){.subscription.notify = count_notice};
	for (int i = 0; i < 3; i++)
		assert_ok(vix_token_subscribe(&token, &listeners[i].subscription));
	vix_token_unsubscribe(&listeners[1].subscription);
	vix_token_cancel(&token);
	assert_error(vix_token_subscribe(&token, &listeners[3].subscription), CANCELLED);
	vix_token_cancel(&token);
	for (int i = 0; i < 4; i++) {
		vix_token_unsubscribe(&listeners[i].subscription);
		ck_assert_int_eq(listeners[i].notified, i == 0 || i == 2);
	}
}

TEST(a_follower_takes_the_cancellation_and_the_earlier_deadline_of_its_leader)
{
	struct vix_token leader = {0}, early = {0}, late = {0}, gone = {0};
	struct vix_subscription links[3];
	int64_t deadline = vix_now() + HOUR;

	vix_token_set_deadline(&leader, deadline);
	vix_token_set_deadline(&gone, deadline - 1);
	vix_token_follow(&early, &leader, &links[0]);
	vix_token_follow(&gone, &leader, &links[1]);
	ck_assert_int_eq(vix_token_deadline(&early), deadline);
	ck_assert_int_eq(vix_token_deadline(&gone), deadline - 1);
	vix_token_unsubscribe(&links[1]);
	vix_token_cancel(&leader);
	vix_token_follow(&late, &leader, &links[2]);
	assert_error(vix_token_check(&early), CANCELLED);
	assert_error(vix_token_check(&late), CANCELLED);
	assert_ok(vix_token_check(&gone));
}

static enum vix_error sleep_on(void *token)
{
	return vix_token_sleep(token, VIX_FOREVER);
}

TEST(a_sleep_ends_with_its_duration_a_deadline_or_a_cancellation)
{
	struct vix_token timed = {0}, cancelled = {0};
	int64_t start = vix_now();
	struct call sleeper;

	assert_ok(vix_token_sleep(&timed, VIX_MILLISECOND));
	ck_assert_int_ge(vix_now() - start, VIX_MILLISECOND);
	vix_token_set_deadline(&timed, vix_now() + VIX_MILLISECOND);
	assert_error(sleep_on(&timed), TIMED_OUT);
	begin_blocking_call(&sleeper, sleep_on, &cancelled);
	vix_token_cancel(&cancelled);
	assert_error(finish_call(&sleeper), CANCELLED);
}

TEST(a_token_may_live_in_the_argument_that_its_cancellation_frees)
{
	struct vix_token *token = calloc(1, sizeof(*token));

	make_pool(1);

	struct probe *gate = hold_worker();
	struct vix_future *future =
		vix_pool_submit(pool, run_probe, token,
				&(struct vix_task_options){.token = token, .release = free});

	vix_token_stop(token);
	assert_ended(future, VIX_STATUS_CANCELLED, VIX_ERROR_STOPPED);
	let_go(gate);
}
