#include "support.h"

/* A flow that sleeps, then does CPU work. */
struct errand {
	struct vix_flow flow;
	struct vix_token *token;
	int64_t delay;
	struct vix_work step;
};

static void errand_finish(struct vix_op *op, enum vix_error error)
{
	vix_flow_finish(&CONTAINER_OF(op, struct errand, step.op)->flow, error);
}

static void errand_work(struct vix_op *op, enum vix_error error)
{
	struct errand *errand = CONTAINER_OF(op, struct errand, step.op);

	if (!error)
		error = vix_work_submit(context, &errand->step, do_nothing, VIX_PRIORITY_NORMAL,
					errand->token, errand_finish);
	if (error)
		errand_finish(op, error);
}

static void errand_start(struct vix_flow *flow, struct vix_token *token)
{
	struct errand *errand = CONTAINER_OF(flow, struct errand, flow);
	enum vix_error error =
		vix_sleep(context, &errand->step.op, errand->delay, token, errand_work);

	add_to_trace('s');
	errand->token = token;
	if (error)
		vix_flow_finish(flow, error);
}

static void free_errand(struct vix_op *op, enum vix_error error)
{
	add_to_trace(error == VIX_ERROR_STOPPED ? 'f' : '?');
	free(CONTAINER_OF(op, struct errand, flow.op));
}

static struct vix_op *detach_errand(void)
{
	struct errand *errand = calloc(1, sizeof *errand);

	ck_assert_ptr_nonnull(errand);
	errand->delay = HOUR;
	OK(vix_flow_spawn(context, &errand->flow, errand_start, NULL, free_errand));
	return &errand->flow.op;
}

TEST(a_flow_starts_on_the_loop_and_ends_with_its_last_step)
{
	struct errand errand = {0};

	OK(vix_flow_spawn(context, &errand.flow, errand_start, NULL, note));
	ck_assert_str_eq(trace, "");
	ENDS(&errand.flow.op, VIX_OK);
	ck_assert(vix_work_has_begun(&errand.step));
}

TEST(cancelling_a_flow_or_passing_its_deadline_ends_its_current_step, .rounds = 2)
{
	struct errand errand = {.delay = HOUR};
	struct vix_token token = {0};

	if (_i)
		vix_token_set_deadline(&token, vix_now() + 10 * MILLISECOND);
	OK(vix_flow_spawn(context, &errand.flow, errand_start, &token, note));
	take_turns();
	if (!_i)
		vix_token_cancel(&token);
	ENDS(&errand.flow.op, _i ? VIX_ERROR_TIMED_OUT : VIX_ERROR_CANCELLED);
	ck_assert(!vix_op_is_pending(&errand.step.op));
}

TEST(a_token_that_is_stopped_ends_a_flow_and_its_step_as_stopped)
{
	struct errand errand = {.delay = HOUR};
	struct vix_token token = {0};

	OK(vix_flow_spawn(context, &errand.flow, errand_start, &token, note));
	take_turns();
	vix_token_stop(&token);
	ENDS(&errand.flow.op, VIX_ERROR_STOPPED);
}

TEST(a_flow_that_is_cancelled_in_time_never_starts)
{
	struct errand errand = {0};

	OK(vix_flow_spawn(context, &errand.flow, errand_start, NULL, note));
	vix_op_cancel(&errand.flow.op);
	ENDS(&errand.flow.op, VIX_ERROR_CANCELLED);
	ck_assert_str_eq(trace, "");
}

static void detach_and_finish(struct vix_flow *flow, struct vix_token *token UNUSED)
{
	detach_errand();
	vix_flow_finish(flow, VIX_OK);
}

TEST(a_detached_flow_outlives_the_root_and_is_ended_and_freed_by_shutdown)
{
	struct vix_flow root = {0};

	OK(vix_flow_spawn(context, &root, detach_and_finish, NULL, note));
	ENDS(&root.op, VIX_OK);
	take_turns();
	ck_assert_str_eq(trace, "s");
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	ck_assert_str_eq(trace, "sf");
}

static void wait_for_nothing(struct vix_flow *flow UNUSED, struct vix_token *token UNUSED)
{
}

TEST(shutdown_ends_flows_that_nothing_would_finish_newest_first)
{
	struct vix_flow older = {0}, newer = {0};

	OK(vix_flow_spawn(context, &older, wait_for_nothing, NULL, note));
	OK(vix_flow_spawn(context, &newer, wait_for_nothing, NULL, note));
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	ck_assert_int_lt(place_noted(&newer.op), place_noted(&older.op));
	ENDS(&older.op, VIX_ERROR_STOPPED);
	ENDS(&newer.op, VIX_ERROR_STOPPED);
}

static struct vix_op a, b, c, group;
static struct vix_op *const members[] = {&a, &b, &c};

static void begin_members(int64_t first, int64_t second, int64_t third)
{
	OK(vix_sleep(context, &a, first, NULL, note));
	OK(vix_sleep(context, &b, second, NULL, note));
	OK(vix_sleep(context, &c, third, NULL, note));
}

TEST(when_all_ends_after_every_member)
{
	begin_members(2 * MILLISECOND, 0, MILLISECOND);
	OK(vix_when_all(context, &group, members, 3, NULL, note));
	ENDS(&group, VIX_OK);
	ck_assert_int_eq(times_noted(&a) + times_noted(&b) + times_noted(&c), 3);
	OK(vix_when_all(context, &group, NULL, 0, NULL, note));
	ENDS(&group, VIX_OK);
}

TEST(when_all_gives_the_first_error_and_leaves_each_result_with_its_member)
{
	begin_members(HOUR, HOUR, 0);
	OK(vix_when_all(context, &group, members, 3, NULL, note));
	vix_op_cancel(&b);
	ENDS(&c, VIX_OK);
	take_turns();
	ck_assert(vix_op_is_pending(&group));
	vix_context_stop_service(context, VIX_SERVICE_TIMERS);
	ENDS(&group, VIX_ERROR_CANCELLED);
	FAILS(a.error, STOPPED);
	FAILS(b.error, CANCELLED);
}

TEST(cancelling_when_all_cancels_its_members_and_waits_for_them, .rounds = 2)
{
	struct vix_token token = {0};

	begin_members(HOUR, HOUR, HOUR);
	if (_i)
		vix_token_cancel(&token);
	OK(vix_when_all(context, &group, members, 3, &token, note));
	vix_token_cancel(&token);
	ENDS(&group, VIX_ERROR_CANCELLED);
	ck_assert_int_eq(times_noted(&a) + times_noted(&b) + times_noted(&c), 3);
}

TEST(when_any_ends_with_the_first_member_and_the_others_go_on_until_shutdown)
{
	struct vix_op *const racers[] = {detach_errand(), &a, detach_errand()};

	OK(vix_sleep(context, &a, 0, NULL, NULL));
	OK(vix_when_any(context, &group, racers, 3, VIX_OTHERS_GO_ON, NULL, note));
	ENDS(&group, VIX_OK);
	ck_assert_uint_eq(group.result.index, 1);
	take_turns();
	ck_assert_str_eq(trace, "ss");
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	ck_assert_str_eq(trace, "ssff");
	ck_assert_int_eq(times_noted(&group), 0);
}

TEST(when_any_cancels_the_others_on_request)
{
	begin_members(HOUR, HOUR, 0);
	OK(vix_when_any(context, &group, members, 3, VIX_OTHERS_CANCEL, NULL, note));
	ENDS(&group, VIX_OK);
	ck_assert_uint_eq(group.result.index, 2);
	ENDS(&a, VIX_ERROR_CANCELLED);
	ENDS(&b, VIX_ERROR_CANCELLED);
}

TEST(groups_nest)
{
	struct vix_op outer = {0};
	struct vix_op *const halves[] = {&group, &c};

	begin_members(HOUR, HOUR, 0);
	OK(vix_when_all(context, &group, members, 2, NULL, note));
	OK(vix_when_any(context, &outer, halves, 2, VIX_OTHERS_CANCEL, NULL, note));
	ENDS(&outer, VIX_OK);
	ENDS(&group, VIX_ERROR_CANCELLED);
	ENDS(&a, VIX_ERROR_CANCELLED);
}

TEST(a_group_with_an_idle_or_taken_member_is_refused_and_takes_none)
{
	struct vix_op *const twice[] = {&a, &a};

	OK(vix_sleep(context, &a, 0, NULL, note));
	FAILS(vix_when_all(context, &group, members, 2, NULL, note), INVALID_ARGUMENT);
	FAILS(vix_when_all(context, &group, twice, 2, NULL, note), BUSY);
	FAILS(vix_when_any(context, &group, NULL, 0, VIX_OTHERS_GO_ON, NULL, note),
	      INVALID_ARGUMENT);
	OK(vix_when_all(context, &group, members, 1, NULL, note));
	ENDS(&group, VIX_OK);
}
