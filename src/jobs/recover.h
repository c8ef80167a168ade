/* Brings stored jobs into memory: all of them at start-up, and those that `retry` reopens. */
#ifndef JOBS_RECOVER_H
#define JOBS_RECOVER_H

#include "jobs/model/job.h"
#include "store/database.h"

/*
 * The job is left new, so that its dependencies can be added before it is scheduled; but one that
 * was running is taken up at once.
 */
struct job *recover_job(struct jobs *jobs, const struct stored_job *stored,
			struct problem *problem);

/* Takes what a dependency_visitor is given. False if there is no memory. */
bool recover_dependency(struct jobs *jobs, uint64_t id, uint64_t needed, Vix__State state);

/* Uses the database directly, before the store thread starts. */
bool recover_all(struct jobs *jobs, bool crashed, struct problem *problem);

#endif
