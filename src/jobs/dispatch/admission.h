/* Whether a job may start now, or else why not. The dispatcher and `show` both ask here. */
#ifndef JOBS_DISPATCH_ADMISSION_H
#define JOBS_DISPATCH_ADMISSION_H

#include "jobs/model/job.h"
#include "jobs/model/obstacle.h"
#include "proto/arena.h"

struct credit;
struct runs;

/*
 * For a job that has not begun; it changes nothing. With credit, the job may use what those lenders
 * hold. What depends on more than a job's lane key must be rare or brief, as it holds up the lane.
 */
enum obstacle admission_check(const struct runs *runs, const struct job *job,
			      const struct credit *credit);

/* The same as a sentence. NULL if the arena ran out. */
const char *admission_explain(const struct runs *runs, const struct job *job, struct arena *arena);

/* Whether a new job could start if it were accepted now. */
bool admission_foresee(const struct runs *runs, const struct job *job);

#endif
