#include "keeper/daemon/channel.h"

#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "proto/arena.h"
#include "proto/frame.h"

enum {
	REPORT_BUDGET = 1 << 20
};

/* Bytes, and the descriptors that go with the first of them. */
struct batch {
	struct frame_output output;
	struct vix_descriptors passed;
};

/* It is freed once it is closed and its operations have come back. */
struct channel {
	struct vix_context *context;
	struct vix_socket *socket; /* NULL once closed */
	const struct channel_events *events;
	void *owner;
	unsigned references;

	struct vix_op read;
	struct frame_input input;
	struct arena arena;

	struct vix_deferred flush;
	struct batch gathering;
	struct vix_op write;
	struct batch writing; /* what the socket had no room for; lent to `write` */
	bool broken;
};

static void close_passed(struct vix_descriptors *passed)
{
	while (passed->count > 0)
		close(passed->numbers[--passed->count]);
}

static void batch_release(struct batch *batch)
{
	close_passed(&batch->passed);
	frame_output_release(&batch->output);
}

static const struct vix_descriptors *batch_passed(const struct batch *batch)
{
	return batch->passed.count > 0 ? &batch->passed : NULL;
}

static void unreference(struct channel *channel)
{
	if (--channel->references > 0)
		return;
	batch_release(&channel->gathering);
	batch_release(&channel->writing);
	frame_input_release(&channel->input);
	arena_release(&channel->arena);
	free(channel);
}

/* The keeper sees the end and closes its side, so that the loss is noticed in one place. */
static void stop_sending(struct channel *channel)
{
	channel->broken = true;
	batch_release(&channel->gathering);
	shutdown(vix_socket_descriptor(channel->socket), SHUT_WR);
}

static void write_what_fits(struct channel *channel)
{
	struct batch *batch = &channel->gathering;
	size_t size = frame_output_pending(&batch->output);

	if (size == 0)
		return;
	if (vix_try_write(channel->socket, frame_output_data(&batch->output), size,
			  batch_passed(batch), &size) != VIX_OK) {
		stop_sending(channel);
	} else if (size > 0) {
		frame_output_consume(&batch->output, size);
		close_passed(&batch->passed);
	}
}

static void on_flush(struct vix_deferred *deferred);

static void on_written(struct vix_op *op, enum vix_error error)
{
	struct channel *channel = CONTAINER_OF(op, struct channel, write);

	batch_release(&channel->writing);
	if (channel->socket && error)
		stop_sending(channel);
	else if (channel->socket)
		vix_defer(channel->context, &channel->flush, on_flush);
	unreference(channel);
}

static void on_flush(struct vix_deferred *deferred)
{
	struct channel *channel = CONTAINER_OF(deferred, struct channel, flush);
	struct batch *rest = &channel->writing;

	if (vix_op_is_pending(&channel->write))
		return;
	write_what_fits(channel);
	if (frame_output_pending(&channel->gathering.output) == 0)
		return;
	*rest = channel->gathering;
	channel->gathering = (struct batch){0};
	if (vix_write(channel->socket, &channel->write, frame_output_data(&rest->output),
		      frame_output_pending(&rest->output), batch_passed(rest), NULL, on_written))
		stop_sending(channel);
	else
		channel->references++;
}

static bool copy_descriptors(struct vix_descriptors *copies, const int *descriptors, size_t count)
{
	for (; copies->count < count; copies->count++) {
		int copy = fcntl(descriptors[copies->count], F_DUPFD_CLOEXEC, 0);

		if (copy < 0)
			return false;
		copies->numbers[copies->count] = copy;
	}
	return true;
}

bool channel_send_with(struct channel *channel, const Keeper__Request *request,
		       const int *descriptors, size_t count)
{
	CLEANUP(close_passed) struct vix_descriptors copies = {0};

	errno = EPIPE;
	if (channel->broken || !copy_descriptors(&copies, descriptors, count) ||
	    !frame_output_append(&channel->gathering.output, &request->base))
		return false;
	if (count > 0) {
		channel->gathering.passed = copies;
		copies.count = 0;
	}
	vix_defer(channel->context, &channel->flush, on_flush);
	return true;
}

void channel_send(struct channel *channel, const Keeper__Request *request)
{
	if (!channel_send_with(channel, request, NULL, 0))
		stop_sending(channel);
}

/* False if the bytes make no sense. */
static bool deliver(struct channel *channel)
{
	enum frame_status status = FRAME_INCOMPLETE;
	struct frame frame;

	while (channel->socket &&
	       (status = frame_input_next(&channel->input, &frame)) == FRAME_READY) {
		const Keeper__Report *report =
			keeper__report__unpack(&channel->arena.allocator, frame.size, frame.data);

		if (!report)
			return false;
		channel->events->report(channel->owner, report);
		arena_reset(&channel->arena);
	}
	return status == FRAME_INCOMPLETE;
}

static void on_read(struct vix_op *op, enum vix_error error);

static bool start_reading(struct channel *channel)
{
	size_t size;
	void *space = frame_input_space(&channel->input, &size);

	if (!space || vix_read(channel->socket, &channel->read, space, size, NULL, NULL, on_read))
		return false;
	channel->references++;
	return true;
}

static void on_read(struct vix_op *op, enum vix_error error)
{
	struct channel *channel = CONTAINER_OF(op, struct channel, read);

	if (!error)
		frame_input_commit(&channel->input, op->result.size);

	bool healthy = !error && deliver(channel);

	if (channel->socket && !(healthy && start_reading(channel)))
		channel->events->lost(channel->owner);
	unreference(channel);
}

struct channel *channel_open(struct vix_context *context, int socket,
			     const struct channel_events *events, void *owner)
{
	struct channel *channel = malloc(sizeof(*channel));

	if (channel) {
		*channel = (struct channel){
			.context = context, .events = events, .owner = owner, .references = 1};
		arena_init(&channel->arena, REPORT_BUDGET);
	}
	if (!channel || vix_socket_adopt(context, socket, &channel->socket))
		close(socket);
	else if (start_reading(channel))
		return channel;
	channel_close(channel);
	errno = ENOMEM;
	return NULL;
}

void channel_close(struct channel *channel)
{
	if (!channel)
		return;
	vix_deferred_cancel(&channel->flush);
	write_what_fits(channel);
	vix_socket_close(TAKE(channel->socket));
	unreference(channel);
}
