#include "keeper/daemon/channel.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "proto/arena.h"
#include "sender/sender.h"

/* It is freed once it is closed and its operations have come back. */
struct channel {
	struct vix_context *context;
	struct vix_socket *socket; /* NULL until it is attached, and once it is closed */
	const struct channel_events *events;
	void *owner;
	bool closed;

	struct vix_op read;
	bool reading; /* until the read's callback has returned */
	struct frame_input input;
	struct arena arena;

	struct sender sender;
	struct vix_deferred flush;
	bool broken;
};

static void free_if_unused(struct channel *channel)
{
	if (!channel->closed || channel->reading || sender_is_busy(&channel->sender))
		return;
	sender_release(&channel->sender);
	frame_input_release(&channel->input);
	arena_release(&channel->arena);
	free(channel);
}

/* The keeper sees the end and closes its side, so that the loss is noticed in one place. */
static void stop_sending(struct channel *channel)
{
	channel->broken = true;
	sender_discard(&channel->sender);
	if (channel->socket)
		shutdown(vix_socket_descriptor(channel->socket), SHUT_WR);
}

void channel_flush(struct channel *channel)
{
	if (channel->socket && sender_flush(&channel->sender, channel->socket) != VIX_OK)
		stop_sending(channel);
}

static void on_end_of_turn(struct vix_deferred *deferred)
{
	channel_flush(CONTAINER_OF(deferred, struct channel, flush));
}

static void on_written(struct sender *sender, enum vix_error error)
{
	struct channel *channel = CONTAINER_OF(sender, struct channel, sender);

	if (error == VIX_OK)
		channel_flush(channel);
	else
		stop_sending(channel);
	free_if_unused(channel);
}

bool channel_send_with(struct channel *channel, const Keeper__Request *request,
		       const int *descriptors, size_t count)
{
	errno = EPIPE;
	if (channel->broken ||
	    !sender_add_with(&channel->sender, &request->base, descriptors, count))
		return false;
	vix_defer(channel->context, &channel->flush, on_end_of_turn);
	return true;
}

void channel_send(struct channel *channel, const Keeper__Request *request)
{
	if (!channel_send_with(channel, request, NULL, 0))
		stop_sending(channel);
}

void channel_send_later(struct channel *channel, const Keeper__Request *request)
{
	if (channel->broken || !sender_add(&channel->sender, &request->base))
		stop_sending(channel);
}

void channel_discard(struct channel *channel)
{
	sender_discard(&channel->sender);
}

/* False if the bytes make no sense. */
static bool deliver(struct channel *channel)
{
	enum frame_status status = FRAME_INCOMPLETE;
	struct frame frame;

	while (!channel->closed &&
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

	return space && vix_read(channel->socket, &channel->read, space, size, NULL, NULL,
				 on_read) == VIX_OK;
}

static void on_read(struct vix_op *op, enum vix_error error)
{
	struct channel *channel = CONTAINER_OF(op, struct channel, read);

	if (!error)
		frame_input_commit(&channel->input, op->result.size);
	if (!error && deliver(channel) && !channel->closed && start_reading(channel))
		return;
	if (!channel->closed)
		channel->events->lost(channel->owner);
	channel->reading = false;
	free_if_unused(channel);
}

struct channel *channel_new(struct vix_context *context, const struct channel_events *events,
			    void *owner)
{
	struct channel *channel = malloc(sizeof(*channel));

	if (!channel)
		return NULL;
	*channel = (struct channel){
		.context = context, .events = events, .owner = owner, .sender.written = on_written};
	arena_init(&channel->arena, OUTCOMES_BUDGET);
	return channel;
}

bool channel_attach(struct channel *channel, int socket)
{
	if (vix_socket_adopt(channel->context, socket, &channel->socket) != VIX_OK)
		close(socket);
	else
		channel->reading = start_reading(channel);
	if (channel->reading && !channel->broken)
		channel_flush(channel);
	else
		stop_sending(channel);
	return channel->reading;
}

void channel_close(struct channel *channel)
{
	if (!channel)
		return;
	vix_deferred_cancel(&channel->flush);
	channel_flush(channel);
	vix_socket_close(TAKE(channel->socket));
	channel->closed = true;
	free_if_unused(channel);
}
