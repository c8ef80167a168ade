#include "base/units.h"
#include "handlers/builtin/builtin.h"

static enum vix_error start(struct vix_call *call, struct vix_token *token)
{
	const char *text = builtin_argument(call);
	struct builtin_wait *wait = builtin_wait_new(call);
	struct problem problem;
	int64_t duration;

	if (!text || !wait)
		return VIX_ERROR_FAILED;
	if (!duration_parse(text, &duration, &problem))
		return vix_call_fail(call, "%s", problem.text);
	return vix_sleep(vix_call_context(call), &wait->op, duration, token, builtin_finish);
}

const struct vix_handler builtin_sleep = {
	.name = "sleep",
	.description = "DURATION: waits that long",
	.kind = VIX_HANDLER_ASYNC,
	.function = start,
	.marks = VIX_HANDLER_IDEMPOTENT | VIX_HANDLER_PURE_WAIT,
};
