/*
 * A token may be cancelled on any thread, which then sends the operation's own post to the loop as
 * a notice. If the operation finishes while that is on its way, the notice makes the callback.
 */
#include "async/op.h"

#include "async/group.h"
#include "base/clock.h"
#include "base/macros.h"

/* Other threads only read the count, so it needs no locked instruction. */
static void count_operations(struct vix_context *context, int change)
{
	size_t count = atomic_load_explicit(&context->operations, memory_order_relaxed);

	atomic_store_explicit(&context->operations, count + (size_t)change, memory_order_relaxed);
}

static void call_back(struct vix_post *post)
{
	struct vix_op *op = CONTAINER_OF(post, struct vix_op, internal.post);

	op->internal.phase = OP_IDLE;
	count_operations(op->internal.context, -1);
	if (op->internal.kind->settle)
		op->internal.kind->settle(op);
	if (op->internal.group)
		group_member_ended(op);
	if (op->internal.done)
		op->internal.done(op, op->error);
}

static void take_notice(struct vix_post *post)
{
	struct vix_op *op = CONTAINER_OF(post, struct vix_op, internal.post);

	op->internal.noticed = false;
	if (op->internal.phase == OP_FINISHED)
		call_back(post);
	else
		op_cancel(op, vix_token_check(op->internal.subscription.token));
}

static bool send_notice(struct vix_subscription *subscription)
{
	struct vix_op *op = CONTAINER_OF(subscription, struct vix_op, internal.subscription);

	op->internal.noticed = true;
	vix_post(op->internal.context, &op->internal.post, take_notice);
	return false;
}

static void time_out(struct vix_timer *expiry)
{
	struct vix_op *op = CONTAINER_OF(expiry, struct vix_op, internal.expiry);

	op_cancel(op, vix_token_check(op->internal.subscription.token));
}

enum vix_error op_watch(struct vix_op *op, struct vix_token *token)
{
	if (!token)
		return VIX_OK;

	int64_t deadline = vix_token_deadline(token);

	op->internal.watches = true;
	op->internal.subscription = (struct vix_subscription){.notify = send_notice};
	if (deadline != FOREVER)
		vix_timer_start(op->internal.context, &op->internal.expiry,
				deadline - clock_monotonic(), time_out, NULL);
	return vix_token_subscribe(token, &op->internal.subscription);
}

enum vix_error op_check_context(const struct vix_context *context, const struct vix_op *op)
{
	if (op->internal.phase != OP_IDLE)
		return VIX_ERROR_BUSY;
	return context_is_open(context) ? VIX_OK : VIX_ERROR_STOPPED;
}

enum vix_error op_check(const struct vix_context *context, const struct vix_op *op,
			enum vix_service service)
{
	if (op->internal.phase != OP_IDLE)
		return VIX_ERROR_BUSY;
	if (context_serves(context, service))
		return VIX_OK;
	return service == VIX_SERVICE_CPU ? VIX_ERROR_REJECTED : VIX_ERROR_STOPPED;
}

void op_begin_unwatched(struct vix_context *context, struct vix_op *op,
			const struct vix_op_kind *kind, vix_done_function *done)
{
	op->result.size = 0;
	op->error = VIX_OK;
	op->internal.phase = OP_PENDING;
	op->internal.watches = false;
	op->internal.context = context;
	op->internal.kind = kind;
	op->internal.done = done;
	count_operations(context, 1);
}

bool op_begin(struct vix_context *context, struct vix_op *op, const struct vix_op_kind *kind,
	      struct vix_token *token, vix_done_function *done)
{
	op_begin_unwatched(context, op, kind, done);

	enum vix_error reason = op_watch(op, token);

	if (reason)
		op_finish(op, reason);
	return !reason;
}

/* Returns whether the post is free to make the callback. */
static bool conclude(struct vix_op *op, enum vix_error error)
{
	op->error = error;
	op->internal.phase = OP_FINISHED;
	if (op->internal.watches) {
		vix_token_unsubscribe(&op->internal.subscription);
		vix_timer_cancel(&op->internal.expiry);
	}
	return !op->internal.noticed;
}

void op_finish(struct vix_op *op, enum vix_error error)
{
	if (conclude(op, error))
		post_queue_push(&op->internal.context->loop.ready, &op->internal.post, call_back);
}

void op_finish_now(struct vix_op *op, enum vix_error error)
{
	if (conclude(op, error))
		call_back(&op->internal.post);
}

void op_cancel(struct vix_op *op, enum vix_error reason)
{
	if (op->internal.phase == OP_PENDING)
		op->internal.kind->cancel(op, reason);
}

void vix_op_cancel(struct vix_op *op)
{
	op_cancel(op, VIX_ERROR_CANCELLED);
}

bool vix_op_is_pending(const struct vix_op *op)
{
	return op->internal.phase != OP_IDLE;
}
