/* Where a job belongs while it does not run: waiting, queued, or at its end without running. */
#ifndef JOBS_LIFECYCLE_PLACEMENT_H
#define JOBS_LIFECYCLE_PLACEMENT_H

#include "jobs/lifecycle/lifecycle.h"
#include "jobs/model/job.h"
#include "jobs/model/obstacle.h"

/* Sets its timers and places it: once it has been accepted, and again after each attempt. */
void job_schedule(struct lifecycle *lifecycle, struct job *job);

/* Places it anew, since one of its obstacles has changed. A run that has not begun is taken back.
 */
void job_place(struct lifecycle *lifecycle, struct job *job);

/* If the job owns its key, the next that waits for that gets it. */
void job_pass_key_on(struct lifecycle *lifecycle, struct job *job);

/* What keeps the job waiting, whatever its queue has to offer. */
enum obstacle job_own_obstacle(const struct model *model, const struct job *job);

bool job_is_overdue(const struct job *job);

#endif
