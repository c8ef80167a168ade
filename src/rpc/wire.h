/*
 * Frames in and out of one socket. Everything that one read brings is handed on before the next
 * read, and what is sent in a turn of the loop leaves in one write, unless it is very much.
 */
#ifndef RPC_WIRE_H
#define RPC_WIRE_H

#include <vix/async.h>

#include "jobs/requests/refusal.h"
#include "sender/sender.h"

struct wire;

struct wire_events {
	/* Returns false to get the same frame again after wire_resume. */
	bool (*frame)(struct wire *wire, const struct frame *frame);
	/* Nothing more will be read: the peer has finished, or else `fault` says why. */
	void (*input_ended)(struct wire *wire, struct refusal *fault);
	/* The socket has been closed. */
	void (*closed)(struct wire *wire);
	/* The last event: the wire's memory may go. */
	void (*released)(struct wire *wire);
};

/* Descriptors, and the part of the stream that they came with. */
struct parcel {
	struct descriptor_set descriptors;
	bool starved; /* the daemon had no room for some */
	uint64_t start;
	uint64_t end; /* zero if there is no parcel */
};

/* Its owner embeds it, and writes no field. */
struct wire {
	struct vix_context *context;
	struct vix_socket *socket; /* NULL once closed */
	const struct wire_events *events;

	struct frame_input input;
	struct vix_op read;
	struct vix_descriptors received;
	struct parcel parcels[2]; /* for the frame that is incomplete, and for a later one */
	struct frame held;
	int64_t received_at; /* wall time, for the frames that are being handed on */
	bool holding;
	bool has_read_frame;
	bool input_ended;
	struct vix_timer stall;
	struct vix_op hangup; /* pending while there is no read that would see it */

	struct sender sender;
	unsigned unflushed; /* frames, since the last attempt to write */
	struct vix_deferred turn;
	bool closing; /* once all is sent */
	bool broken;
};

/* Takes the socket. No event comes inside any function here but wire_close. */
void wire_open(struct wire *wire, struct vix_context *context, struct vix_socket *socket,
	       const struct wire_events *events);

/* False if the message is too large. Without memory or past MAX_UNSENT_SIZE, the wire closes. */
bool wire_send(struct wire *wire, const ProtobufCMessage *message);

/* What came with the frame that is being handed on, or NULL. It stays the wire's. */
const struct parcel *wire_parcel(const struct wire *wire, const struct frame *frame);

/* Writes now what would wait for the end of the turn. A failure shows only then. */
void wire_flush(struct wire *wire);

void wire_resume(struct wire *wire);
void wire_end_input(struct wire *wire);
void wire_close_when_sent(struct wire *wire);
void wire_close(struct wire *wire);

#endif
