#include "base/macros.h"
#include "handlers/builtin/builtin.h"

static enum vix_error run(struct vix_call *call, UNUSED struct vix_token *token)
{
	size_t size;
	const void *payload = vix_call_payload(call, &size);

	return vix_call_write(call, payload, size);
}

const struct vix_handler builtin_echo = {
	.name = "echo",
	.description = "BYTES: returns its payload",
	.kind = VIX_HANDLER_POOL,
	.function = run,
	.marks = VIX_HANDLER_IDEMPOTENT,
};
