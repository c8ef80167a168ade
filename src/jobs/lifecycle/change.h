/*
 * Changes to an accepted job. Each goes to the disk first, and the job is `changing` meanwhile: it
 * keeps its place but does not start, and no verdict on it is carried out. So whatever becomes of
 * the job is written after the change, and either all of that is made or none.
 */
#ifndef JOBS_LIFECYCLE_CHANGE_H
#define JOBS_LIFECYCLE_CHANGE_H

#include "jobs/lifecycle/lifecycle.h"
#include "jobs/model/progress.h"

void job_begin_change(struct lifecycle *lifecycle, struct job *job);
void job_end_change(struct lifecycle *lifecycle, struct job *job);

/* The next two come between those. This one is also for a job that runs. */
void job_set_held(struct job *job, bool held);

struct change {
	const Vix__Job *description;   /* it has options */
	struct work *work;	       /* made from it; without the input, if the job is durable */
	const Vix__Progress *progress; /* NULL if there is nothing to note */
	bool of_key;
	bool of_dependencies;
};

/* For a job without a run. It takes the work. If memory runs out the job fails, and can be retried.
 */
void job_change(struct lifecycle *lifecycle, struct job *job, const struct change *change);

#endif
