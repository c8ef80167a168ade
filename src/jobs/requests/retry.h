#ifndef JOBS_REQUESTS_RETRY_H
#define JOBS_REQUESTS_RETRY_H

#include "jobs/requests/ticket.h"

#include <sys/queue.h>

struct amendment;

/* Is told of each job that a retry has put back into the index. */
struct retry_observer {
	void (*job_revived)(struct retry_observer *observer, const struct job *job);
	LIST_ENTRY(retry_observer) link;
};

/* It starts zeroed. */
struct retries {
	size_t under_way;
	uint64_t last_list; /* see revival.h; recovery sets it to the highest in the store */
	LIST_HEAD(, retry_observer) observers;
};

/* After recovery: finishes those that an earlier daemon began. False if there is no memory. */
bool retries_resume(struct service *service);

/* `edit --retry`. It takes the ticket and the amendment. */
void retry_amended(struct ticket *ticket, struct amendment *amendment);

/* Whether no job is on its way into memory or out of it, or is changing. */
bool service_is_settled(const struct service *service);

#endif
