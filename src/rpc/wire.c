#include "rpc/wire.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "proto/limits.h"

enum {
	USUAL_UNSENT_SIZE = 4 << 20, /* past it, nothing is read until the peer has caught up */
	FRAMES_IN_A_WRITE = 80,	     /* so the peer works on some while the next are made */
};

static void end_turn(struct vix_deferred *turn);

static void wake(struct wire *wire)
{
	vix_defer(wire->context, &wire->turn, end_turn);
}

static void give_up(struct wire *wire)
{
	wire->broken = true;
	wake(wire);
}

/* ---- Descriptors ---- */

static void drop_parcels_before(struct wire *wire, uint64_t offset)
{
	struct parcel *parcels = wire->parcels;

	while (parcels[0].end > 0 && parcels[0].end <= offset) {
		descriptor_set_close(&parcels[0].descriptors);
		parcels[0] = parcels[1];
		parcels[1] = (struct parcel){0};
	}
}

/*
 * A read ends with the bytes that carried descriptors, but may begin with earlier ones. A single
 * byte straight after a parcel brings more for the same frame, since that frame is incomplete.
 */
static struct parcel *parcel_for_read(struct wire *wire, uint64_t start, size_t size)
{
	struct parcel *parcel = &wire->parcels[0];

	if (parcel->end == 0 || parcel->end != start || size > 1) {
		parcel += parcel->end > 0;
		descriptor_set_close(&parcel->descriptors);
		*parcel = (struct parcel){.start = start};
	}
	parcel->end = start + size;
	return parcel;
}

/* A peer that sends too many loses all, so that its request is refused. */
static void keep_received(struct wire *wire, size_t size)
{
	struct vix_descriptors *received = &wire->received;

	if (received->count == 0 && !received->truncated)
		return;

	struct parcel *parcel = parcel_for_read(wire, frame_input_received(&wire->input), size);

	parcel->starved |= received->truncated && received->count < VIX_MAX_DESCRIPTORS;
	if (!descriptor_set_add(&parcel->descriptors, received->numbers, received->count) ||
	    received->truncated)
		descriptor_set_close(&parcel->descriptors);
	*received = (struct vix_descriptors){0};
}

const struct parcel *wire_parcel(const struct wire *wire, const struct frame *frame)
{
	const struct parcel *parcel = &wire->parcels[0];

	return parcel->start <= frame->offset && frame->offset < parcel->end ? parcel : NULL;
}

/* ---- Input ---- */

static void hung_up(struct vix_op *op, enum vix_error error)
{
	struct wire *wire = CONTAINER_OF(op, struct wire, hangup);

	if (error != VIX_ERROR_CANCELLED)
		wire->broken = true;
	wake(wire);
}

static void watch_for_hangup(struct wire *wire)
{
	vix_timer_cancel(&wire->stall);
	if (!vix_op_is_pending(&wire->hangup) &&
	    vix_wait_hangup(wire->socket, &wire->hangup, NULL, hung_up) != VIX_OK)
		give_up(wire);
}

void wire_end_input(struct wire *wire)
{
	wire->input_ended = true;
	vix_op_cancel(&wire->read);
	vix_timer_cancel(&wire->stall);
	wake(wire);
}

static void end_input(struct wire *wire, struct refusal *fault)
{
	wire_end_input(wire);
	wire->events->input_ended(wire, fault);
}

static void fail_input(struct wire *wire, Vix__ErrorCode code, const char *text)
{
	struct refusal fault;

	refusal_set(&fault, code, "%s", text);
	end_input(wire, &fault);
}

static void stalled(struct vix_timer *timer)
{
	fail_input(CONTAINER_OF(timer, struct wire, stall), ERROR_CODE(PROTOCOL),
		   "a frame did not arrive in time; send the hello and each frame without a pause");
}

/* Returns whether more bytes are wanted. */
static bool hand_on_frames(struct wire *wire)
{
	struct frame *frame = &wire->held;

	wire->received_at = clock_wall();
	while (!wire->input_ended && !wire->broken &&
	       sender_unsent(&wire->sender) < USUAL_UNSENT_SIZE) {
		const enum frame_status status =
			wire->holding ? FRAME_READY : frame_input_next(&wire->input, frame);

		if (status == FRAME_INCOMPLETE)
			return true;
		if (status == FRAME_TOO_LARGE) {
			fail_input(wire, ERROR_CODE(PROTOCOL),
				   "a frame is longer than 24 MiB; put the length before each "
				   "message, in four bytes with the most significant first");
			return false;
		}
		wire->has_read_frame = true;
		wire->holding = !wire->events->frame(wire, frame);
		if (wire->holding)
			return false;
		drop_parcels_before(wire, frame->offset + FRAME_PREFIX_SIZE + frame->size);
	}
	return false;
}

static void bytes_read(struct vix_op *op, enum vix_error error);

static void read_more(struct wire *wire)
{
	size_t size;
	void *space = frame_input_space(&wire->input, &size);

	vix_op_cancel(&wire->hangup);
	if (!wire->has_read_frame || frame_input_is_partial(&wire->input))
		vix_timer_start(wire->context, &wire->stall, MAX_STALL_SECONDS * SECOND, stalled,
				NULL);
	else
		vix_timer_cancel(&wire->stall);
	if (!space && wire->has_read_frame)
		fail_input(wire, ERROR_CODE(NO_MEMORY),
			   "vixd has no memory to read a request; try again later");
	else if (!space || vix_read(wire->socket, &wire->read, space, size, &wire->received, NULL,
				    bytes_read) != VIX_OK)
		give_up(wire);
}

static void take_input(struct wire *wire)
{
	if (hand_on_frames(wire))
		read_more(wire);
	else if (!wire->closing)
		watch_for_hangup(wire);
}

static void bytes_read(struct vix_op *op, enum vix_error error)
{
	struct wire *wire = CONTAINER_OF(op, struct wire, read);

	if (!wire->socket || wire->input_ended) {
		wake(wire);
	} else if (error == VIX_ERROR_END_OF_STREAM) {
		end_input(wire, NULL);
	} else if (error != VIX_OK) {
		give_up(wire);
	} else {
		keep_received(wire, op->result.size);
		frame_input_commit(&wire->input, op->result.size);
		take_input(wire);
	}
}

void wire_resume(struct wire *wire)
{
	if (wire->holding)
		wake(wire);
}

/* ---- Output ---- */

static void bytes_written(struct sender *sender, enum vix_error error)
{
	struct wire *wire = CONTAINER_OF(sender, struct wire, sender);

	wire->broken |= error != VIX_OK;
	wake(wire);
}

static enum vix_error flush(struct wire *wire)
{
	wire->unflushed = 0;
	return sender_flush(&wire->sender, wire->socket);
}

void wire_flush(struct wire *wire)
{
	flush(wire);
}

bool wire_send(struct wire *wire, const ProtobufCMessage *message)
{
	if (wire->broken)
		return true;
	wake(wire);
	if (sender_unsent(&wire->sender) > MAX_UNSENT_SIZE) {
		wire->broken = true;
	} else if (!sender_add(&wire->sender, message)) {
		if (errno == EMSGSIZE)
			return false;
		wire->broken = true;
	} else if (++wire->unflushed == FRAMES_IN_A_WRITE) {
		wire->broken = flush(wire) != VIX_OK;
	}
	return true;
}

/* ---- The wire's life ---- */

static void release_if_unused(struct wire *wire)
{
	if (vix_op_is_pending(&wire->read) || sender_is_busy(&wire->sender) ||
	    vix_op_is_pending(&wire->hangup))
		return;
	while (wire->received.count > 0)
		close(wire->received.numbers[--wire->received.count]);
	frame_input_release(&wire->input);
	sender_release(&wire->sender);
	wire->events->released(wire);
}

static void end_turn(struct vix_deferred *turn)
{
	struct wire *wire = CONTAINER_OF(turn, struct wire, turn);

	if (!wire->socket)
		release_if_unused(wire);
	else if (wire->broken || flush(wire) != VIX_OK ||
		 (wire->closing && sender_unsent(&wire->sender) == 0))
		wire_close(wire);
	else if (!vix_op_is_pending(&wire->read))
		take_input(wire);
}

void wire_open(struct wire *wire, struct vix_context *context, struct vix_socket *socket,
	       const struct wire_events *events)
{
	*wire = (struct wire){.context = context,
			      .socket = socket,
			      .events = events,
			      .sender.written = bytes_written};
	read_more(wire);
}

void wire_close_when_sent(struct wire *wire)
{
	wire->closing = true;
	wire_end_input(wire);
}

void wire_close(struct wire *wire)
{
	if (!wire->socket)
		return;
	vix_socket_close(wire->socket);
	wire->socket = NULL;
	vix_timer_cancel(&wire->stall);
	drop_parcels_before(wire, UINT64_MAX);
	give_up(wire);
	wire->events->closed(wire);
}
