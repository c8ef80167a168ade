/*
 * Frames in and out of one socket. Everything that one read brings is handed on before the next
 * read, and everything sent in a turn of the loop leaves in one write.
 */
#ifndef RPC_CHANNEL_H
#define RPC_CHANNEL_H

#include <vix/async.h>

#include "proto/frame.h"

struct channel;

struct channel_events {
	/* Returns false to get the same frame again after channel_resume. */
	bool (*frame)(struct channel *channel, const struct frame *frame);
	/* Nothing more will be read: the peer has finished, or has broken the framing as `fault`
	 * says. */
	void (*input_ended)(struct channel *channel, const char *fault);
	/* The socket has been closed. */
	void (*closed)(struct channel *channel);
	/* The last event: the channel's memory may go. */
	void (*released)(struct channel *channel);
};

/* Descriptors, and the part of the stream that they came with. */
struct parcel {
	struct vix_descriptors descriptors;
	uint64_t start;
	uint64_t end; /* zero if there is no parcel */
};

/* Its owner embeds it, and leaves the fields alone. */
struct channel {
	struct vix_context *context;
	struct vix_socket *socket; /* NULL once closed */
	const struct channel_events *events;

	struct frame_input input;
	struct vix_op read;
	struct vix_descriptors received;
	struct parcel parcels[2]; /* for the frame that is incomplete, and for a later one */
	struct frame held;
	bool holding;
	bool has_read_frame;
	bool input_ended;
	struct vix_timer stall;
	struct vix_op hangup; /* pending while there is no read that would see it */

	struct frame_output gathering;
	struct frame_output sending; /* lent to `write` */
	struct vix_op write;
	struct vix_deferred turn;
	bool closing; /* once all is sent */
	bool broken;
};

/* Takes the socket. No event comes inside any function here but channel_close. */
void channel_open(struct channel *channel, struct vix_context *context, struct vix_socket *socket,
		  const struct channel_events *events);

/* False if the message is too large. Without memory, or past MAX_UNSENT_SIZE, the channel closes.
 */
bool channel_send(struct channel *channel, const ProtobufCMessage *message);

/* Those that came with the frame that is being handed on, or NULL. They stay the channel's. */
const struct vix_descriptors *channel_descriptors(const struct channel *channel,
						  const struct frame *frame);

void channel_resume(struct channel *channel);
void channel_end_input(struct channel *channel);
void channel_close_when_sent(struct channel *channel);
void channel_close(struct channel *channel);

#endif
