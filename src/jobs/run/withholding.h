/*
 * What is held by no attempt, and for no known time: by a worker's process, or by one that has
 * outlived its attempt. It is taken from the resource's capacity, so no job gets it, and none that
 * needs it holds up others.
 */
#ifndef JOBS_RUN_WITHHOLDING_H
#define JOBS_RUN_WITHHOLDING_H

#include "jobs/run/receipt.h"

/*
 * Withholds what a worker's process needs, even from jobs that still have it; they are then the
 * last. NULL if too much is withheld already, or there is no memory.
 */
struct grant *withholding_begin(struct model *model, const struct worker_needs *needs,
				struct problem *problem);

/* Withholds what an attempt held, as a grant of its own. NULL if there is no memory. */
struct grant *withholding_keep(struct model *model, const Vix__Attempt *attempt);

/* Whether those jobs have ended, or lend it. The credit may be NULL. */
bool withholding_is_clear(const struct grant *grant, const struct credit *credit);

/* Frees the grant. Accepts NULL. */
void withholding_end(struct model *model, struct grant *grant);

#endif
