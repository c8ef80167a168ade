/* What follows an attempt: a final state, a retry, or the next tick. */
#ifndef JOBS_LIFECYCLE_VERDICT_H
#define JOBS_LIFECYCLE_VERDICT_H

#include "jobs/lifecycle/lifecycle.h"
#include "jobs/model/job.h"

/* Concludes a job whose run is over. */
void verdict_reach(struct lifecycle *lifecycle, struct job *job);

#endif
