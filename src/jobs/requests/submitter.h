/* What the client that gave a job is told: its acceptance, its outcome, or both. */
#ifndef JOBS_REQUESTS_SUBMITTER_H
#define JOBS_REQUESTS_SUBMITTER_H

#include "jobs/model/job.h"
#include "jobs/requests/ticket.h"

/* Takes the ticket. The job may be one that was accepted earlier, under the same key. */
void submitter_follow(struct ticket *ticket, struct job *job);

/* Whether some ticket that follows the job has asked for a report. */
bool submitters_want_report(const struct job *job);

/* That of the ticket which made a job that is still new. */
struct origin submitter_origin(const struct job *job);

/* Passes on what has become of a job that the ticket does not watch itself. */
void submitter_tell(struct ticket *ticket, const struct job_news *news);

#endif
