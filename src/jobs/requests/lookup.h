/* Finds a finished job, in the history or among the records. */
#ifndef JOBS_REQUESTS_LOOKUP_H
#define JOBS_REQUESTS_LOOKUP_H

#include "jobs/model/status.h"
#include "jobs/requests/ticket.h"

struct lookup_request {
	enum status_extent extent;
	bool with_result;
	bool outcome_suffices; /* for a completed post of which no more is known */
	/* Each takes the ticket. The second is for a job that `retry` has revived meanwhile. */
	void (*found)(struct ticket *ticket, Vix__Status *status, ProtobufCBinaryData result);
	void (*unfinished)(struct ticket *ticket, struct job *job);
	/* Otherwise this, if not NULL, comes before the refusal, to free what the ticket holds. */
	void (*refusing)(struct ticket *ticket);
};

/* The request must be static. If there is no such job, the ticket is refused with the reason. */
void lookup_job(struct ticket *ticket, uint64_t id, const struct lookup_request *request);

#endif
