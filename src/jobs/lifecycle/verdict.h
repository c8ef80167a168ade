/* What follows an attempt: a final state, a retry, or the next tick. */
#ifndef JOBS_LIFECYCLE_VERDICT_H
#define JOBS_LIFECYCLE_VERDICT_H

#include "jobs/model/job.h"

enum {
	MOST_CRASHES = 2
};

/* Concludes the job. */
void verdict_reach(struct jobs *jobs, struct job *job, const Vix__Attempt *attempt);

#endif
