#ifndef JOBS_LIFECYCLE_REBIND_H
#define JOBS_LIFECYCLE_REBIND_H

#include "jobs/lifecycle/lifecycle.h"

/* After a worker has come or gone: its jobs are queued, or else wait for it. */
void jobs_rebind(struct lifecycle *lifecycle);

#endif
