/*
 * What is held by no attempt, and for no known time: by a worker's process, or by one that has
 * outlived its attempt. It is taken from the resource's capacity, so no job gets it, and none that
 * needs it holds up others.
 *
 * Until a worker's process starts, what it needs is only reserved. Jobs may still have it, and they
 * may lend it, but it is given to no other.
 */
#ifndef JOBS_RUN_WITHHOLDING_H
#define JOBS_RUN_WITHHOLDING_H

#include "jobs/run/receipt.h"

/* For a worker's next process. NULL if other processes leave too little, or there is no memory. */
struct grant *reservation_make(struct model *model, const struct worker_needs *needs,
			       struct problem *problem);

/* Whether the jobs that had it have ended, or lend it. The credit may be NULL. */
bool reservation_is_clear(const struct grant *grant, const struct credit *credit);

/* The first frees the grant. The second withholds it, and returns it. Both accept NULL. */
void reservation_cancel(struct model *model, struct grant *grant);
struct grant *reservation_use(struct model *model, struct grant *grant);

/* Withholds what an attempt held, as a grant of its own. NULL if there is no memory. */
struct grant *withholding_keep(struct model *model, const Vix__Attempt *attempt);

/* Frees the grant. Accepts NULL. */
void withholding_end(struct model *model, struct grant *grant);

#endif
