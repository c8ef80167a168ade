#include "client/lib/events.h"

#include "client/lib/decode.h"
#include "client/lib/sending.h"

static bool move_past(struct vixc_future *future, const Vix__EventBatch *batch, struct arena *arena)
{
	Vix__Request *request = future_unpack_request(future, arena);

	if (!request)
		return false;
	request->control->events->stream = batch->stream;
	request->control->events->position = batch->position;
	return future_keep_request(future, request);
}

static void show_batch(struct vixc_future *future, const Vix__EventBatch *batch)
{
	SCRATCH(arena);
	const struct vixc_reply progress = {
		.error.message = "",
		.payload.data = "",
		.events = decode_events(&arena, batch),
	};

	if (arena.exhausted || !move_past(future, batch, &arena)) {
		future_fail_for_memory(future);
		return;
	}
	future_show_progress(future, &progress);
	if (future_is_discarded(future))
		future_end(future);
	else
		sending_repeat(future);
}

void events_take_batch(struct vixc_future *future, const Vix__EventBatch *batch)
{
	if (!batch)
		future_fail(future, VIXC_ERROR_PROTOCOL,
			    "the reply from vixd lacks the events; report this as a bug");
	else if (!future->on_progress.function)
		future_fail(
			future, VIXC_ERROR_INVALID_ARGUMENT,
			"events come only as progress; call vixc_on_progress after vixc_events");
	else
		show_batch(future, batch);
}
