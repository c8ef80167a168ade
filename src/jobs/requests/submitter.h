/* What the client that gave a job is told: its acceptance, its outcome, or both. */
#ifndef JOBS_REQUESTS_SUBMITTER_H
#define JOBS_REQUESTS_SUBMITTER_H

#include "jobs/model/job.h"
#include "jobs/requests/ticket.h"

/* Takes the ticket. The job may be one that was accepted earlier, under the same key. */
void submitter_follow(struct ticket *ticket, struct job *job);

#endif
