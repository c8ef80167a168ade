/*
 * How many jobs `map --fail-fast` may have outstanding.
 *
 * The daemon gives a failed job's slot to the next job before we hear of the failure. So while one
 * of ours is outstanding, another is posted only if a look, which is a request for the daemon's
 * metrics, has just shown a free slot for it, the resources that it needs, and that a rate's
 * interval has passed since our last start. Where other jobs leave that in doubt, fewer of ours
 * run.
 */
#ifndef VIXCTL_MAP_PACER_H
#define VIXCTL_MAP_PACER_H

#include "client/vixctl/map/batch.h"

/* Its callback may run until the client is closed, and it must last as long. */
struct pacer {
	struct vixc_client *client;
	const struct vixc_job *model;
	const struct batch *batch;

	uint64_t limit; /* by the last look. The caller zeroes it before anything that may block. */
	uint64_t most;	/* that would run if there were no other jobs; 0 until known */
	bool is_looking;
	int64_t next_look;	/* unless a job ends first */
	uint64_t ended_then;	/* the batch's count at the last look */
	uint64_t answered_then; /* of its jobs, when that was requested; it may miss the others */

	/* For a queue that has a rate. */
	uint64_t posted_then; /* the batch's count at the last look */
	int64_t posted_at;    /* when a look first saw that count */
	int64_t next_turn;    /* FOREVER until all of them were seen to have started */
};

bool pacer_has_room(const struct pacer *pacer);

/* For a caller that has a job to post. Returns how long it may sleep before it calls again. */
int64_t pacer_look(struct pacer *pacer);

#endif
