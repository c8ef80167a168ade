/*
 * A running job that waits for other jobs lends all that it holds, or it could wait for ever. That
 * serves only the jobs that it waits for, and those that they wait for in turn: through a request,
 * through a dependency or a key, or for slots or a resource whose holders are all waiting too.
 *
 * A job may borrow from several lenders at once. It heeds the claims of earlier jobs (claims.h),
 * unless one of those is itself waiting for the lender.
 *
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
	size_t looked_at; /* by the searches for one borrower */
};

struct credit;

/* Tries to start a job with what lenders hold. False if it met an obstacle. */
typedef bool borrower_function(void *data, struct job *job, const struct credit *credit);

/* Finds borrowers for what lenders hold and others lack. */
void lending_find_borrowers(struct lending *lending, borrower_function *start, void *data);

void lending_release(struct lending *lending);

#endif
