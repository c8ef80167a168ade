/* Handlers for vixd that compute for as long as their payload says, and return it. */
#include <string.h>
#include <vix/plugin.h>

#include "tests/bench/load.h"
#include "tests/bench/process.h"

static enum vix_error run(struct vix_call *call, UNUSED struct vix_token *token)
{
	struct stamp stamp;
	size_t size;
	const void *payload = vix_call_payload(call, &size);

	if (size < sizeof(stamp))
		return vix_call_fail(call, "the payload is too short to hold a duration");
	memcpy(&stamp, payload, sizeof(stamp));
	compute(stamp.task);
	return vix_call_write(call, payload, size);
}

static const struct vix_handler handlers[] = {
	{"idempotent", "computes, and may be run again", VIX_HANDLER_POOL, run,
	 VIX_HANDLER_IDEMPOTENT},
	{"once", "computes, and never starts twice", VIX_HANDLER_POOL, run, 0},
};

VIX_PLUGIN(handlers);
