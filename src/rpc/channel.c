#include "rpc/channel.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "proto/limits.h"

enum {
	USUAL_UNSENT_SIZE = 4 << 20 /* past it, nothing is read until the peer has caught up */
};

static void end_turn(struct vix_deferred *turn);

static void wake(struct channel *channel)
{
	vix_defer(channel->context, &channel->turn, end_turn);
}

static void give_up(struct channel *channel)
{
	channel->broken = true;
	wake(channel);
}

static size_t unsent(const struct channel *channel)
{
	return frame_output_pending(&channel->gathering) + frame_output_pending(&channel->sending);
}

/* ---- Descriptors ---- */

static void close_descriptors(struct vix_descriptors *descriptors)
{
	while (descriptors->count > 0)
		close(descriptors->numbers[--descriptors->count]);
	descriptors->truncated = false;
}

static void drop_parcels_before(struct channel *channel, uint64_t offset)
{
	struct parcel *parcels = channel->parcels;

	while (parcels[0].end > 0 && parcels[0].end <= offset) {
		close_descriptors(&parcels[0].descriptors);
		parcels[0] = parcels[1];
		parcels[1] = (struct parcel){0};
	}
}

/* A read ends with the bytes that carried descriptors, but may begin with earlier ones. */
static void keep_received(struct channel *channel, size_t size)
{
	const uint64_t start = frame_input_received(&channel->input);
	struct parcel *parcel = &channel->parcels[channel->parcels[0].end > 0];

	if (channel->received.count == 0 && !channel->received.truncated)
		return;
	close_descriptors(&parcel->descriptors);
	*parcel = (struct parcel){channel->received, start, start + size};
	channel->received = (struct vix_descriptors){0};
}

const struct vix_descriptors *channel_descriptors(const struct channel *channel,
						  const struct frame *frame)
{
	const struct parcel *parcel = &channel->parcels[0];

	return parcel->start <= frame->offset && frame->offset < parcel->end ? &parcel->descriptors
									     : NULL;
}

/* ---- Input ---- */

static void hung_up(struct vix_op *op, enum vix_error error)
{
	struct channel *channel = CONTAINER_OF(op, struct channel, hangup);

	if (error != VIX_ERROR_CANCELLED)
		channel->broken = true;
	wake(channel);
}

static void watch_for_hangup(struct channel *channel)
{
	vix_timer_cancel(&channel->stall);
	if (!vix_op_is_pending(&channel->hangup) &&
	    vix_wait_hangup(channel->socket, &channel->hangup, NULL, hung_up) != VIX_OK)
		give_up(channel);
}

void channel_end_input(struct channel *channel)
{
	channel->input_ended = true;
	vix_op_cancel(&channel->read);
	vix_timer_cancel(&channel->stall);
	wake(channel);
}

static void end_input(struct channel *channel, const char *fault)
{
	channel_end_input(channel);
	channel->events->input_ended(channel, fault);
}

static void stalled(struct vix_timer *timer)
{
	end_input(CONTAINER_OF(timer, struct channel, stall),
		  "a frame did not arrive in time; send the hello and each frame without a pause");
}

/* Returns whether more bytes are wanted. */
static bool hand_on_frames(struct channel *channel)
{
	struct frame *frame = &channel->held;

	while (!channel->input_ended && !channel->broken && unsent(channel) < USUAL_UNSENT_SIZE) {
		const enum frame_status status =
			channel->holding ? FRAME_READY : frame_input_next(&channel->input, frame);

		if (status == FRAME_INCOMPLETE)
			return true;
		if (status == FRAME_TOO_LARGE) {
			end_input(channel,
				  "a frame is longer than 24 MiB; put the length before each "
				  "message, in four bytes with the most significant first");
			return false;
		}
		channel->has_read_frame = true;
		channel->holding = !channel->events->frame(channel, frame);
		if (channel->holding)
			return false;
		drop_parcels_before(channel, frame->offset + FRAME_PREFIX_SIZE + frame->size);
	}
	return false;
}

static void bytes_read(struct vix_op *op, enum vix_error error);

static void read_more(struct channel *channel)
{
	size_t size;
	void *space = frame_input_space(&channel->input, &size);

	vix_op_cancel(&channel->hangup);
	if (!channel->has_read_frame || frame_input_is_partial(&channel->input))
		vix_timer_start(channel->context, &channel->stall, MAX_STALL_SECONDS * SECOND,
				stalled, NULL);
	else
		vix_timer_cancel(&channel->stall);
	if (!space || vix_read(channel->socket, &channel->read, space, size, &channel->received,
			       NULL, bytes_read) != VIX_OK)
		give_up(channel);
}

static void take_input(struct channel *channel)
{
	if (hand_on_frames(channel))
		read_more(channel);
	else if (!channel->closing)
		watch_for_hangup(channel);
}

static void bytes_read(struct vix_op *op, enum vix_error error)
{
	struct channel *channel = CONTAINER_OF(op, struct channel, read);

	if (!channel->socket || channel->input_ended) {
		wake(channel);
	} else if (error == VIX_ERROR_END_OF_STREAM) {
		end_input(channel, NULL);
	} else if (error != VIX_OK) {
		give_up(channel);
	} else {
		keep_received(channel, op->result.size);
		frame_input_commit(&channel->input, op->result.size);
		take_input(channel);
	}
}

void channel_resume(struct channel *channel)
{
	if (channel->holding)
		wake(channel);
}

/* ---- Output ---- */

bool channel_send(struct channel *channel, const ProtobufCMessage *message)
{
	if (channel->broken)
		return true;
	wake(channel);
	if (unsent(channel) > MAX_UNSENT_SIZE) {
		channel->broken = true;
	} else if (!frame_output_append(&channel->gathering, message)) {
		if (errno == EMSGSIZE)
			return false;
		channel->broken = true;
	}
	return true;
}

static void bytes_written(struct vix_op *op, enum vix_error error)
{
	struct channel *channel = CONTAINER_OF(op, struct channel, write);

	frame_output_consume(&channel->sending, frame_output_pending(&channel->sending));
	channel->broken |= error != VIX_OK;
	wake(channel);
}

static enum vix_error flush(struct channel *channel)
{
	const struct frame_output spare = channel->sending;
	struct frame_output *output = &channel->gathering;
	size_t written;

	if (frame_output_pending(output) == 0 || vix_op_is_pending(&channel->write))
		return VIX_OK;

	const enum vix_error error = vix_try_write(channel->socket, frame_output_data(output),
						   frame_output_pending(output), NULL, &written);

	if (error != VIX_OK)
		return error;
	frame_output_consume(output, written);
	if (frame_output_pending(output) == 0)
		return VIX_OK;
	channel->sending = channel->gathering;
	channel->gathering = spare;
	return vix_write(channel->socket, &channel->write, frame_output_data(&channel->sending),
			 frame_output_pending(&channel->sending), NULL, NULL, bytes_written);
}

/* ---- The channel's life ---- */

static void release_if_unused(struct channel *channel)
{
	if (vix_op_is_pending(&channel->read) || vix_op_is_pending(&channel->write) ||
	    vix_op_is_pending(&channel->hangup))
		return;
	close_descriptors(&channel->received);
	frame_input_release(&channel->input);
	frame_output_release(&channel->gathering);
	frame_output_release(&channel->sending);
	channel->events->released(channel);
}

static void end_turn(struct vix_deferred *turn)
{
	struct channel *channel = CONTAINER_OF(turn, struct channel, turn);

	if (!channel->socket)
		release_if_unused(channel);
	else if (channel->broken || flush(channel) != VIX_OK ||
		 (channel->closing && unsent(channel) == 0))
		channel_close(channel);
	else if (!vix_op_is_pending(&channel->read))
		take_input(channel);
}

void channel_open(struct channel *channel, struct vix_context *context, struct vix_socket *socket,
		  const struct channel_events *events)
{
	*channel = (struct channel){.context = context, .socket = socket, .events = events};
	read_more(channel);
}

void channel_close_when_sent(struct channel *channel)
{
	channel->closing = true;
	channel_end_input(channel);
}

void channel_close(struct channel *channel)
{
	if (!channel->socket)
		return;
	vix_socket_close(channel->socket);
	channel->socket = NULL;
	vix_timer_cancel(&channel->stall);
	drop_parcels_before(channel, UINT64_MAX);
	give_up(channel);
	channel->events->closed(channel);
}
