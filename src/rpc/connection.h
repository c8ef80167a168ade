/* One client: its hello, and its requests until each has had its last reply. */
#ifndef RPC_CONNECTION_H
#define RPC_CONNECTION_H

#include "base/spares.h"
#include "jobs/jobs.h"
#include "jobs/requests/refusal.h"
#include "proto/arena.h"

LIST_HEAD(request_list, request);

/* What the connections of a server share. */
struct connections {
	struct vix_context *context;
	struct service *service;
	struct arena arena; /* for the request that is being read */
	struct spares requests;
	LIST_HEAD(, connection) all;
	size_t count;
	struct request_list orphans; /* numbered and unanswered, of connections that have closed */
	void (*released)(struct connections *connections); /* after each one has gone */
};

/* Takes the socket. With a refusal, the client is told that and nothing else. */
void connection_open(struct connections *connections, struct vix_socket *socket,
		     struct refusal *refusal);

/* Takes the socket, and tells the client that the daemon is exiting. */
void connection_turn_away(struct connections *connections, struct vix_socket *socket);

/*
 * Reads no more. Each connection ends its waits, says that what is unanswered has had no effect,
 * and closes once that has been sent.
 */
void connections_wind_up(struct connections *connections);
void connections_close(struct connections *connections);

#endif
