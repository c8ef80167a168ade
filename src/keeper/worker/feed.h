/*
 * Writes jobs to a worker's socket. It never waits, since the worker may have stopped reading.
 *
 * It also keeps the worker's end open, where the unread bytes can be counted even after the worker
 * has died. The price is that the socket no longer shows when the worker closes that end. So once
 * the worker seems to have done so, the feed lets go of it too, and the socket tells the truth.
 */
#ifndef KEEPER_WORKER_FEED_H
#define KEEPER_WORKER_FEED_H

#include <stdbool.h>
#include <sys/types.h>

#include "keeper/protocol.h"

enum {
	WORKER_DESCRIPTOR = 3
};

/* It starts zeroed but for `far_end`. */
struct feed {
	int far_end;   /* or -1 once it has let go */
	uint8_t *rest; /* what the socket had no room for; NULL once all has been written */
	size_t written, size;
	bool abandoned; /* the far end was closed for good with the whole job in it */
};

enum intake {
	INTAKE_NONE, /* for certain */
	INTAKE_PART,
	INTAKE_ALL, /* as far as can be told */
};

/* False if the worker has got none of the job, and never will. */
bool feed_begin(struct feed *feed, int socket, const Keeper__Call *call);

/* For a socket that has room. A failure is left for its reader to notice. */
void feed_continue(struct feed *feed, int socket);

/* How much of the latest job the worker has read. */
enum intake feed_intake(const struct feed *feed);

/* Lets go of the far end unless that process is seen to have it as its WORKER_DESCRIPTOR. */
void feed_check_reader(struct feed *feed, int socket, pid_t reader);

/* Writes no more. */
void feed_stop(struct feed *feed);

#endif
