/* Makes a job from its description, whether a client gave that or the store. */
#ifndef JOBS_LIFECYCLE_SETUP_H
#define JOBS_LIFECYCLE_SETUP_H

#include "base/problem.h"
#include "jobs/lifecycle/lifecycle.h"
#include "jobs/model/queue.h"

/* Gives a new job, which has its handler, its lane, priority, label, key, times and dependencies.
 */
bool job_set_up(struct lifecycle *lifecycle, struct job *job, struct queue *queue,
		const Vix__Options *options, struct problem *problem);

/* Before its description goes. Harmless if it has no label. */
void job_remove_label(struct lifecycle *lifecycle, struct job *job);

/* Its watchers have gone, and it is in no list. */
void job_free(struct lifecycle *lifecycle, struct job *job);

/* Frees a job that stays on disk as it is, without a word to its watchers. */
void job_discard(struct lifecycle *lifecycle, struct job *job);

/* Gives a job that stands in no lane the one of that queue which fits it. */
bool job_join_queue(struct lifecycle *lifecycle, struct job *job, struct queue *queue,
		    struct problem *problem);

#endif
