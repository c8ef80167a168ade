/* What the executors share whose attempts run under keepers. */
#ifndef JOBS_RUN_KEPT_H
#define JOBS_RUN_KEPT_H

#include "jobs/run/run.h"

struct kept_run {
	struct run run;
	struct assignment *assignment; /* NULL if no keeper has had it */
};

static inline struct kept_run *kept_run_of(const struct run *run)
{
	return CONTAINER_OF(run, struct kept_run, run);
}

/* Events of the keepers, whose owner is the run. */
void kept_run_end(void *owner, const Vix__Attempt *attempt);
void kept_run_wrote(void *owner);

/* For an executor's table. The first takes the assignment, and is false if that is NULL. */
bool kept_run_adopt(struct run *run, struct assignment *assignment);
void kept_run_stop(struct run *run, Vix__State state, bool force);
void kept_run_watch_output(struct run *run);
pid_t kept_run_writer(const struct run *run);
void kept_run_release(struct run *run);

#endif
