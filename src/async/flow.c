#include "async/flow.h"

#include "async/op.h"
#include "base/macros.h"
#include "pool/token.h"

static void start_flow(struct vix_post *post)
{
	struct vix_flow *flow = CONTAINER_OF(post, struct vix_flow, internal.post);
	enum vix_error reason = vix_token_check(&flow->internal.token);

	if (reason)
		vix_flow_finish(flow, reason);
	else if (flow->op.internal.phase == OP_PENDING)
		flow->internal.start(flow, &flow->internal.token);
}

static void cancel_flow(struct vix_op *op, enum vix_error reason)
{
	token_cancel_as(&CONTAINER_OF(op, struct vix_flow, op)->internal.token, reason);
}

enum vix_error vix_flow_spawn(struct vix_context *context, struct vix_flow *flow,
			      vix_flow_function *start, struct vix_token *token,
			      vix_done_function *done)
{
	static const struct vix_op_kind kind = {.cancel = cancel_flow};
	struct vix_op *op = &flow->op;
	enum vix_error error = start ? op_check_context(context, op) : VIX_ERROR_INVALID_ARGUMENT;

	if (!error && op_begin(context, op, &kind, token, done)) {
		flow->internal.start = start;
		flow->internal.token = (struct vix_token){0};
		OP_LIST_APPEND(context->flows, op);
		post_queue_push(&context->loop.ready, &flow->internal.post, start_flow);
	}
	return error;
}

void vix_flow_finish(struct vix_flow *flow, enum vix_error error)
{
	struct vix_op *op = &flow->op;

	if (op->internal.phase != OP_PENDING)
		return;
	OP_LIST_REMOVE(op->internal.context->flows, op);
	op_finish(op, error);
}

bool flows_stop_newest(struct vix_context *context)
{
	if (!context->flows)
		return false;
	vix_flow_finish(CONTAINER_OF(context->flows->internal.prev, struct vix_flow, op),
			VIX_ERROR_STOPPED);
	return true;
}
