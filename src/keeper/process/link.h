/* A keeper's end of its connection to a daemon. */
#ifndef KEEPER_PROCESS_LINK_H
#define KEEPER_PROCESS_LINK_H

#include "keeper/protocol.h"
#include "proto/arena.h"
#include "proto/descriptors.h"
#include "proto/frame.h"

struct link {
	int socket; /* -1 while there is no daemon */
	struct frame_input input;
	struct frame_output output;
	struct descriptor_set descriptors; /* received, for the next order */
};

/* Does not wait. The link must be closed. */
bool link_accept(struct link *link, int listener);

/* Reads once, from a socket that is ready. False at the end of the stream and on failure. */
bool link_receive(struct link *link);

/* The next whole request, or NULL. False if the bytes make no sense or memory has run out. */
bool link_next(struct link *link, struct arena *arena, Keeper__Request **request);

/* Whether the daemon has read most of what it was sent. */
bool link_has_room(const struct link *link);

/* A daemon that has gone is noticed by reading, once all that it sent has been read. */
void link_send(struct link *link, const Keeper__Report *report);

void link_close(struct link *link);

#endif
