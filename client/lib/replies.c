#include "client/lib/replies.h"

#include <string.h>

#include "client/lib/client.h"
#include "client/lib/decode.h"
#include "client/lib/deferring.h"
#include "client/lib/events.h"
#include "client/lib/sending.h"
#include "client/lib/transcript.h"
#include "proto/bytes.h"

static const Vix__Detail no_detail = VIX__DETAIL__INIT;

/* What the next daemon will be asked, should this one go before the job has finished. */
static bool prepare_to_wait(struct vixc_future *future)
{
	Vix__Wait wait = VIX__WAIT__INIT;
	Vix__Result result = VIX__RESULT__INIT;
	Vix__Control control = VIX__CONTROL__INIT;

	if (future->traits & TRAIT_HAS_RESULT) {
		result.id = future->reply.id;
		control.kind_case = VIX__CONTROL__KIND_RESULT;
		control.result = &result;
	} else {
		wait.n_ids = 1;
		wait.ids = &future->reply.id;
		control.kind_case = VIX__CONTROL__KIND_WAIT;
		control.wait = &wait;
	}
	future_set_traits(future, TRAIT_RESUMES | WANTS_OUTCOME);
	return future_keep_control(future, &control);
}

/* False if the future has ended. */
static bool take_acceptance(struct vixc_future *future, const Vix__Reply *reply)
{
	future->reply.id = reply->id;
	future->reply.state = decode_state(reply->state);
	future->reply.existing = reply->detail && reply->detail->existing;
	future->reply.differs = reply->detail && reply->detail->differs;
	future->was_written = future->in_doubt = false;
	future_drop_request(future);
	if (future->traits & TRAIT_DURABLE && !prepare_to_wait(future)) {
		future_fail_for_memory(future);
		return false;
	}
	future_show_progress(future, &future->reply);
	return true;
}

void reply_acknowledge(struct vixc_future *future, const Vix__Reply *reply)
{
	if (future->traits & TRAIT_CHANGES && future->traits & WANTS_OUTCOME)
		take_acceptance(future, reply);
}

/* A resend whose job was made earlier gets only the id, even with `report`. */
static bool lacks_report(const struct vixc_future *future, const Vix__Reply *reply)
{
	return future->was_written && future->traits & TRAIT_DURABLE &&
	       future->traits & WANTS_OUTCOME && reply->id;
}

static void ask_for_outcome(struct vixc_future *future, const Vix__Reply *reply)
{
	if (take_acceptance(future, reply))
		sending_repeat(future);
}

static void refuse(struct vixc_future *future, const Vix__Error *error)
{
	/* It stays SENT, and so is held for the next daemon once this one closes the connection. */
	if (error->code == VIX__ERROR_CODE__ERROR_CODE_STOPPED && future->traits & TRAIT_RESUMES)
		return;
	if (deferring_takes_refusal(future, error))
		return;
	future->in_doubt = false; /* the daemon has looked before it refused */
	future->reply.error.id = error->id;
	future_fail(future, decode_code(error), "%.*s", BYTES_FORMAT(error->message));
}

/* So that a caller may rely on the members that its request is said to set. */
static bool is_complete(unsigned traits, const Vix__Reply *reply, const Vix__Detail *detail)
{
	enum vixc_state state = decode_state(reply->state);

	if (traits & WANTS_OUTCOME &&
	    (state < VIXC_STATE_COMPLETED || (state != VIXC_STATE_COMPLETED && !detail->status)))
		return false;
	return (!(traits & WANTS_ID) || reply->id) &&
	       (!(traits & WANTS_STATUS) || detail->status) &&
	       (!(traits & WANTS_METRICS) || detail->metrics);
}

static bool copy_payload(struct vixc_future *future, ProtobufCBinaryData payload)
{
	const char *copy = future->small;

	if (payload.len == 0)
		return true;
	if (payload.len < sizeof(future->small)) {
		memcpy(future->small, payload.data, payload.len);
		future->small[payload.len] = '\0';
	} else if (!(copy = arena_copy(&future->arena, payload.data, payload.len))) {
		return false;
	}
	future->reply.payload = (struct vixc_bytes){copy, payload.len};
	return true;
}

static void copy_detail(struct vixc_future *future, const Vix__Detail *detail)
{
	struct vixc_reply *reply = &future->reply;
	struct arena *arena = &future->arena;

	reply->existing |= detail->existing != 0;
	reply->differs |= detail->differs != 0;
	if (detail->status)
		reply->status = decode_status(arena, detail->status);
	if (detail->reloaded)
		reply->needing_restart = decode_reloaded(arena, detail->reloaded);
	if (future->traits & WANTS_TALLY)
		reply->tally = decode_tally(arena, detail->tally);
	if (future->traits & WANTS_PAGE)
		reply->page = decode_page(arena, detail->page);
	if (future->traits & WANTS_QUEUES)
		reply->queues = decode_queues(arena, detail);
	if (future->traits & WANTS_HANDLERS)
		reply->handlers = decode_handlers(arena, detail);
	if (future->traits & WANTS_METRICS)
		reply->metrics = decode_metrics(arena, detail->metrics);
	if (future->traits & WANTS_DAEMON)
		reply->daemon = decode_daemon(arena, &future->client->daemon);
}

/* False if the future has ended instead. */
static bool take_answer(struct vixc_future *future, const Vix__Reply *reply,
			const Vix__Detail *detail)
{
	if (!is_complete(future->traits, reply, detail)) {
		future_fail(future,
			    future->traits & TRAIT_CHANGES ? VIXC_ERROR_OUTCOME_UNKNOWN
							   : VIXC_ERROR_PROTOCOL,
			    "the reply from vixd lacks what was asked for; report this as a bug");
		return false;
	}
	future->reply.id = reply->id;
	future->reply.state = decode_state(reply->state);
	copy_detail(future, detail);
	if (!copy_payload(future, reply->payload) || future->arena.exhausted) {
		future_fail_for_memory(future);
		return false;
	}
	future->traits |= TRAIT_ANSWERED;
	return true;
}

/* The answer comes first to a submitted command, and last to a request for logs. */
static void take_output(struct vixc_future *future, const Vix__Reply *reply,
			const Vix__Detail *detail)
{
	bool is_answer = future->traits & TRAIT_CHANGES;

	if (is_answer) {
		if (!take_answer(future, reply, detail))
			return;
		future_drop_request(future);
		future_set_traits(future, TRAIT_RESUMES | TRAIT_ANSWERED | WANTS_OUTPUT);
	}
	switch (transcript_add(future, reply)) {
	case TRANSCRIPT_NO_MEMORY:
		future_fail_for_memory(future);
		break;
	case TRANSCRIPT_UNREADABLE:
		future_fail(future, VIXC_ERROR_STORAGE, "cannot read the job's output file: %m");
		break;
	case TRANSCRIPT_CONTINUES:
		if (future_is_discarded(future))
			future_end(future);
		else
			sending_repeat(future);
		break;
	case TRANSCRIPT_WHOLE:
		if (future->traits & TRAIT_ANSWERED || take_answer(future, reply, detail))
			future_end(future);
		break;
	}
}

void reply_conclude(struct vixc_future *future, const Vix__Reply *reply)
{
	const Vix__Detail *detail = reply->detail ? reply->detail : &no_detail;

	if (detail->error)
		refuse(future, detail->error);
	else if (future->traits & WANTS_OUTPUT)
		take_output(future, reply, detail);
	else if (future->traits & WANTS_EVENTS)
		events_take_batch(future, detail->events);
	else if (lacks_report(future, reply))
		ask_for_outcome(future, reply);
	else if (take_answer(future, reply, detail) && !(future->traits & TRAIT_AWAITS_EXIT))
		future_end(future);
}
