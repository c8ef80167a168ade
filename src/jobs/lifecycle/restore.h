/* Brings a stored job into memory: at start-up, or when `retry` has reopened it. */
#ifndef JOBS_LIFECYCLE_RESTORE_H
#define JOBS_LIFECYCLE_RESTORE_H

#include "jobs/lifecycle/lifecycle.h"
#include "jobs/model/job.h"
#include "store/database.h"

/*
 * The job is left new, for the caller to schedule; but one that was running is adopted, and one
 * that is damaged fails. NULL on failure.
 */
struct job *job_restore(struct lifecycle *lifecycle, const struct stored_job *stored,
			struct problem *problem);

#endif
