/*
 * A new job's way to being accepted or refused: the records that it depends on are read, and a
 * durable job is committed. Its watchers are the tickets of those who gave it.
 */
#ifndef JOBS_REQUESTS_ARRIVAL_H
#define JOBS_REQUESTS_ARRIVAL_H

#include "jobs/model/job.h"
#include "jobs/requests/service.h"
#include "store/store.h"

/* Takes the job. */
void arrival_begin(struct service *service, struct job *job);

/* Goes on once the store has been asked about its dependencies. The data is the service. */
void arrival_resume(void *data, struct job *job, const struct store_failure *failure);

#endif
