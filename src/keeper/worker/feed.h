/* Writes jobs to a worker's socket. It never waits, since the worker may have stopped reading. */
#ifndef KEEPER_WORKER_FEED_H
#define KEEPER_WORKER_FEED_H

#include <stdbool.h>

#include "keeper/protocol.h"

/* What the socket had no room for. It starts zeroed. */
struct feed {
	uint8_t *rest; /* NULL once all has been written */
	size_t written, size;
};

/* False if the worker has got none of the job, and never will. */
bool feed_begin(struct feed *feed, int socket, const Keeper__Call *call);

/* For a socket that has room. A failure is left for its reader to notice. */
void feed_continue(struct feed *feed, int socket);

void feed_release(struct feed *feed);

#endif
