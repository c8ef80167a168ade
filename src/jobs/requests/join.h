/* A request whose key names an unfinished job gets that job, in place of a new one. */
#ifndef JOBS_REQUESTS_JOIN_H
#define JOBS_REQUESTS_JOIN_H

#include "jobs/model/job.h"
#include "jobs/requests/ticket.h"

/* Takes the ticket. With `keep`, the job becomes one of `handle`, on disk before the reply. */
void join_unfinished(struct ticket *ticket, struct job *job, const Vix__Job *request, bool keep);

#endif
