#ifndef JOBS_REQUESTS_RETRY_H
#define JOBS_REQUESTS_RETRY_H

#include "jobs/requests/ticket.h"

struct amendment;

/* It starts zeroed. */
struct retries {
	size_t under_way;
	uint64_t last_list; /* see revival.h; recovery sets it to the highest in the store */
};

/* After recovery: finishes those that an earlier daemon began. False if there is no memory. */
bool retries_resume(struct service *service);

/* `edit --retry`. It takes the ticket and the amendment. */
void retry_amended(struct ticket *ticket, struct amendment *amendment);

/* Whether no job is on its way into memory or out of it, or is changing. */
bool service_is_settled(const struct service *service);

#endif
