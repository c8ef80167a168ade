/* A request whose key names an unfinished job gets that job, in place of a new one. */
#ifndef JOBS_REQUESTS_JOIN_H
#define JOBS_REQUESTS_JOIN_H

#include "jobs/model/job.h"
#include "jobs/requests/ticket.h"

/* The job that a request with these options joins, or NULL. They may be NULL. */
struct job *join_find(const struct model *model, const Vix__Options *options);

/* Whether that job may yet be dropped, for a reason that does not hold for this request. */
bool join_is_premature(const struct model *model, const Vix__Options *options);

/* Takes the ticket. With `keep`, the job becomes one of `handle`, on disk before the reply. */
void join_unfinished(struct ticket *ticket, struct job *job, const Vix__Job *request, bool keep);

#endif
