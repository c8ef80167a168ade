#include "sender/sender.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/macros.h"

void descriptors_close(struct vix_descriptors *descriptors)
{
	while (descriptors->count > 0)
		close(descriptors->numbers[--descriptors->count]);
	descriptors->truncated = false;
}

bool sender_add_with(struct sender *sender, const ProtobufCMessage *message, const int *descriptors,
		     size_t count)
{
	CLEANUP(descriptors_close) struct vix_descriptors copies = {0};

	for (; copies.count < count; copies.count++) {
		int copy = fcntl(descriptors[copies.count], F_DUPFD_CLOEXEC, 0);

		if (copy < 0)
			return false;
		copies.numbers[copies.count] = copy;
	}
	if (!sender_add(sender, message))
		return false;
	if (count > 0) {
		sender->gathering.descriptors = copies;
		copies.count = 0;
	}
	return true;
}

static const struct vix_descriptors *descriptors_of(const struct sender_batch *batch)
{
	return batch->descriptors.count > 0 ? &batch->descriptors : NULL;
}

static void consume(struct sender_batch *batch, size_t size)
{
	frame_output_consume(&batch->frames, size);
	if (size > 0)
		descriptors_close(&batch->descriptors);
}

static void on_written(struct vix_op *op, enum vix_error error)
{
	struct sender *sender = CONTAINER_OF(op, struct sender, write);

	consume(&sender->writing, frame_output_pending(&sender->writing.frames));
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
			 frame_output_pending(frames), descriptors_of(&sender->writing), NULL,
			 on_written);
}

enum vix_error sender_flush(struct sender *sender, struct vix_socket *socket)
{
	struct sender_batch *batch = &sender->gathering;
	const size_t size = frame_output_pending(&batch->frames);
	size_t written;

	if (size == 0 || sender_is_busy(sender))
		return VIX_OK;

	const enum vix_error error = vix_try_write(socket, frame_output_data(&batch->frames), size,
						   descriptors_of(batch), &written);

	if (error != VIX_OK)
		return error;
	consume(batch, written);
	return written == size ? VIX_OK : write_in_background(sender, socket);
}

static void batch_release(struct sender_batch *batch)
{
	descriptors_close(&batch->descriptors);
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
