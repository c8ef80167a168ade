/* Where a job belongs while it does not run: waiting, queued, or at its end without running. */
#ifndef JOBS_LIFECYCLE_PLACEMENT_H
#define JOBS_LIFECYCLE_PLACEMENT_H

#include "jobs/model/queue.h"

/* Gives a new job its queue, priority, key and times. False if there is no memory. */
bool job_apply_options(struct jobs *jobs, struct job *job, const struct queue *queue,
		       const Vix__Options *options);

/* Sets its timers and places it: once it has been accepted, and again after each attempt. */
void job_schedule(struct jobs *jobs, struct job *job);

/* Places it anew, since something that it waited for has changed. */
void job_place(struct jobs *jobs, struct job *job);

bool job_is_overdue(const struct job *job);

/*
 * A periodic job is not queued during a stop: one that overruns its period would never let it end.
 */
bool job_sits_out_stop(const struct jobs *jobs, const struct job *job);

#endif
