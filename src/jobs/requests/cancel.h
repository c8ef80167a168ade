#ifndef JOBS_REQUESTS_CANCEL_H
#define JOBS_REQUESTS_CANCEL_H

#include "jobs/model/job.h"

/*
 * A job that has not begun gets its verdict. For one that has, this is a wish, which is stored and
 * passed on to its keeper or its token. False if memory ran out before that could be stored.
 */
bool job_cancel(struct jobs *jobs, struct job *job, enum job_cause cause, bool force);

#endif
