/* Serves the protocol on a listening socket. It lives on the loop. */
#ifndef RPC_SERVER_H
#define RPC_SERVER_H

#include <sys/types.h>

#include "jobs/jobs.h"

#define NO_GROUP ((gid_t)-1)

struct server;

/* Takes the descriptor, also on failure. Admits the daemon's user, root and the group's members. */
struct server *server_new(struct vix_context *context, struct jobs *jobs, int listener,
			  gid_t allowed_group, struct problem *problem);

/*
 * Once the scheduler has finished: answers what is still pending, flushes for a second at most,
 * closes every connection and calls back. A client that asked for the shutdown sees its connection
 * close only as the process exits, so release the lock and the socket's path before that.
 * The backlog of a listener that is not our own is left for the next daemon.
 */
void server_close(struct server *server, bool listener_is_own, void (*closed)(void *data),
		  void *data);

/* After server_close has called back, or if the loop never ran. Accepts NULL. */
void server_free(struct server *server);

#endif
