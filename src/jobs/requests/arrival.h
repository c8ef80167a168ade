/*
 * A new job's way to being accepted or refused: the records that it depends on are read, and a
 * durable job is committed. Its watchers are the tickets of those who gave it.
 */
#ifndef JOBS_REQUESTS_ARRIVAL_H
#define JOBS_REQUESTS_ARRIVAL_H

#include "jobs/model/job.h"

/* Takes the job. `unresolved` says that some of its dependencies are. */
void arrival_begin(struct jobs *jobs, struct job *job, bool unresolved);

#endif
