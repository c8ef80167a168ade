/* What follows an attempt: a final state, a retry, or the next tick. */
#ifndef JOBS_VERDICT_H
#define JOBS_VERDICT_H

#include "jobs/job.h"

enum {
	MOST_CRASHES = 2
};

/* Concludes the job. */
void verdict_reach(struct jobs *jobs, struct job *job, const Vix__Attempt *attempt);

/* Before a retry, counted from one. `chance`, from 0 to 1, adds up to a quarter. */
int64_t verdict_backoff(int64_t first, uint32_t retry, double chance);

/* The tick after `last`. Those that have passed by `now` become one, the latest of them. */
int64_t verdict_next_tick(int64_t last, int64_t every, int64_t now);

#endif
