/*
 * Carries out verdicts. A job with a verdict joins a list, and endings_flush works through that, so
 * a failure skips a chain of any length without recursion, and no job vanishes under its caller.
 *
 * A job that is to run again is placed at once, and its progress follows it to the disk. A durable
 * job that is over keeps its state until its record is committed; only then is anybody told.
 */
#ifndef JOBS_LIFECYCLE_ENDING_H
#define JOBS_LIFECYCLE_ENDING_H

#include "jobs/model/job.h"

struct endings {
	struct job_list list;
	struct write *newest;	/* of those that finish jobs and are not done; or NULL */
	struct vix_timer retry; /* when memory ran out */
	bool lost;		/* an outcome could not be written before the exit */
};

/*
 * Gives the job a final state as its verdict, or after a run `waiting` or `queued`. Only one of
 * those two can be replaced. The caller may flush; otherwise that happens as the turn ends.
 */
void job_conclude(struct jobs *jobs, struct job *job, Vix__State verdict, enum job_cause cause);

/* Jobs may be freed here. Those that are left have met a lack of memory, and are tried again. */
void endings_flush(struct jobs *jobs);

/* Writes the progress of a running job. False if there is no memory. */
bool ending_write_wish(struct jobs *jobs, const struct job *job);

#endif
