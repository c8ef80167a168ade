#ifndef JOBS_LIFECYCLE_CANCEL_H
#define JOBS_LIFECYCLE_CANCEL_H

#include "jobs/lifecycle/lifecycle.h"
#include "jobs/model/job.h"

struct cancellation {
	enum job_cause cause;
	bool force;   /* KILL at once */
	bool in_bulk; /* see job_conclude_in_bulk */
};

/*
 * A job that has not begun gets its verdict. For one that has, this is a request, which is stored
 * and passed on to its executor. False if memory ran out before that could be stored.
 */
bool job_cancel(struct lifecycle *lifecycle, struct job *job, struct cancellation how);

/*
 * Cancels the older jobs with the key of one that has `--replace`, or those that one with `--once`
 * supersedes (supersede.h). Each start-up does this again, so it holds from the moment that the job
 * is on disk.
 */
void job_replace_older(struct lifecycle *lifecycle, const struct job *job, bool at_start_up);

#endif
