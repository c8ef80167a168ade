/*
 * A running job that waits for other jobs lends its slot, or it could wait for ever. The slot
 * serves only the jobs that it waits for, and those that they wait for in turn: through a request,
 * through a dependency or a key, or for a slot in a queue where every running job is waiting too.
 * A job in a worker lends its place in the crew to the same jobs, and an extra process runs them.
 */
#ifndef JOBS_DISPATCH_LENDING_H
#define JOBS_DISPATCH_LENDING_H

#include "jobs/model/job.h"

struct lending {
	struct runs *runs;
	int64_t next_search; /* monotonic; long searches are spaced out */
	struct vix_timer timer;

	/* The jobs that a search has come to. */
	struct job **reached;
	size_t count;
	size_t capacity;
};

/* Tries to start a job in the lender's slot. */
typedef void borrower_function(void *data, struct job *job, struct run *lender);

/* Finds a borrower for each idle slot of a full queue. */
void lending_fill_slots(struct lending *lending, borrower_function *start, void *data);

void lending_release(struct lending *lending);

#endif
