/* The daemon's end of a connection to a keeper. What is sent in one turn goes in one write. */
#ifndef KEEPER_DAEMON_CHANNEL_H
#define KEEPER_DAEMON_CHANNEL_H

#include <vix/async.h>

#include "keeper/protocol.h"

struct channel;

/* Either may close the channel. */
struct channel_events {
	void (*report)(void *owner, const Keeper__Report *report);
	void (*lost)(void *owner); /* after every report that came; nothing follows */
};

/* It has no socket yet, and keeps what is sent until it has. NULL if there is no memory. */
struct channel *channel_new(struct vix_context *context, const struct channel_events *events,
			    void *owner);

/* Takes the socket, on failure too. Nothing has been sent then. */
bool channel_attach(struct channel *channel, int socket);

/* Drops what was sent to a channel that has no socket yet. */
void channel_discard(struct channel *channel);

/* Sends what it can without waiting. No event follows. Accepts NULL. */
void channel_close(struct channel *channel);

/* The descriptors are copied. On failure it sets errno, and nothing is sent. */
bool channel_send_with(struct channel *channel, const Keeper__Request *request,
		       const int *descriptors, size_t count);

/* A failure ends the connection, and `lost` follows. */
void channel_send(struct channel *channel, const Keeper__Request *request);

/* The same, but it waits for the next request that is sent, or for channel_flush. */
void channel_send_later(struct channel *channel, const Keeper__Request *request);
void channel_flush(struct channel *channel);

#endif
