/* One connection's socket and buffers. It knows frames, but not what they say, and never blocks. */
#ifndef CLIENT_LIB_WIRE_H
#define CLIENT_LIB_WIRE_H

#include <sys/queue.h>

#include "base/problem.h"
#include "client/lib/parcel.h"
#include "proto/frame.h"

struct wire {
	int descriptor; /* -1 when closed */
	int write_error;
	struct frame_input input;
	struct frame_output output;
	size_t unflushed; /* bytes added since the last attempt to write */
	STAILQ_HEAD(, parcel) parcels;
	size_t parcel_count;
};

enum wire_event {
	WIRE_QUIET,
	WIRE_RECEIVED,
	WIRE_ENDED,
};

void wire_init(struct wire *wire);

/* With `must_be_own`, a socket on which another user listens is refused, with the number EPERM. */
bool wire_dial(struct wire *wire, const char *path, bool must_be_own, struct problem *problem);
void wire_close(struct wire *wire);

static inline bool wire_is_open(const struct wire *wire)
{
	return wire->descriptor >= 0;
}

/* The offset in the stream at which the next frame will begin. */
static inline uint64_t wire_position(const struct wire *wire)
{
	return frame_output_sent(&wire->output) + frame_output_pending(&wire->output);
}

/* Fails as frame_output_append does. It holds a reference to the parcel until that is written. */
bool wire_append(struct wire *wire, const ProtobufCMessage *message, struct parcel *parcel);

/* Takes back the first parcel that has not been written, or gives NULL. */
struct parcel *wire_take_parcel(struct wire *wire);

/* Writes what the socket will take. A failure shows in wire_read, after any last replies. */
void wire_flush(struct wire *wire);

/* With WIRE_ENDED, the problem has a number unless it was the daemon that closed. */
enum wire_event wire_read(struct wire *wire, struct problem *problem);

#endif
