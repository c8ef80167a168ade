#include "sender/sender.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"

_Static_assert(DESCRIPTORS_IN_A_WRITE == VIX_MAX_DESCRIPTORS, "libvix sets the protocol's limit");

bool sender_add_with(struct sender *sender, const ProtobufCMessage *message, const int *descriptors,
		     size_t count)
{
	CLEANUP(descriptor_set_close) struct descriptor_set copies = {0};

	if (!descriptor_set_add_copies(&copies, descriptors, count) || !sender_add(sender, message))
		return false;
	if (count > 0) {
		sender->gathering.descriptors = copies;
		copies.count = 0;
	}
	return true;
}

static void consume(struct sender *sender, struct sender_batch *batch, size_t size)
{
	frame_output_consume(&batch->frames, size);
	if (size > 0)
		descriptor_set_drop(&batch->descriptors, sender->passed.count);
}

static void on_written(struct vix_op *op, enum vix_error error)
{
	struct sender *sender = CONTAINER_OF(op, struct sender, write);

	consume(sender, &sender->writing, frame_output_pending(&sender->writing.frames));
	sender->written(sender, error);
}

/* The batches trade places, so that both keep their memory. */
static enum vix_error write_in_background(struct sender *sender, struct vix_socket *socket)
{
	const struct sender_batch empty = sender->writing;
	const struct frame_output *frames = &sender->writing.frames;

	sender->writing = sender->gathering;
	sender->gathering = empty;
	return vix_write(socket, &sender->write, frame_output_data(frames),
			 frame_output_pending(frames), &sender->passed, NULL, on_written);
}

/* With as many of the gathered descriptors as one write can carry. */
static enum vix_error try_write(struct sender *sender, struct vix_socket *socket, size_t size,
				size_t *written)
{
	struct sender_batch *batch = &sender->gathering;
	struct vix_descriptors *passed = &sender->passed;

	passed->count = MIN(batch->descriptors.count, DESCRIPTORS_IN_A_WRITE);
	memcpy(passed->numbers, batch->descriptors.numbers, passed->count * sizeof(int));

	const enum vix_error error =
		vix_try_write(socket, frame_output_data(&batch->frames), size, passed, written);

	consume(sender, batch, *written);
	return error;
}

/*
 * Descriptors that do not fit in one write go ahead of the frame, each group with one of its bytes.
 * Only an idle peer is sent descriptors, so its socket has room.
 */
static enum vix_error send_surplus(struct sender *sender, struct vix_socket *socket)
{
	while (sender->gathering.descriptors.count > DESCRIPTORS_IN_A_WRITE) {
		size_t written;
		const enum vix_error error = try_write(sender, socket, 1, &written);

		if (written == 0)
			return error != VIX_OK ? error : vix_error_from_errno(ENOBUFS);
	}
	return VIX_OK;
}

enum vix_error sender_flush(struct sender *sender, struct vix_socket *socket)
{
	const struct frame_output *frames = &sender->gathering.frames;
	size_t written;

	if (frame_output_pending(frames) == 0 || sender_is_busy(sender))
		return VIX_OK;

	enum vix_error error = send_surplus(sender, socket);

	if (error == VIX_OK)
		error = try_write(sender, socket, frame_output_pending(frames), &written);
	if (error != VIX_OK || frame_output_pending(frames) == 0)
		return error;
	sender->passed.count = sender->gathering.descriptors.count;
	return write_in_background(sender, socket);
}

static void batch_release(struct sender_batch *batch)
{
	descriptor_set_close(&batch->descriptors);
	frame_output_release(&batch->frames);
}

void sender_discard(struct sender *sender)
{
	batch_release(&sender->gathering);
}

void sender_release(struct sender *sender)
{
	batch_release(&sender->gathering);
	batch_release(&sender->writing);
}
