/* What requests are served from. As in struct model, the parts are only declared. */
#ifndef JOBS_REQUESTS_SERVICE_H
#define JOBS_REQUESTS_SERVICE_H

#include "jobs/model/model.h"

struct service {
	struct model *model;
	struct runs *runs;
	struct lifecycle *lifecycle;
	struct dispatch *dispatch;
	uint64_t store_identity;

	/* Each belongs to the file of that request. */
	struct log_reads *log_reads;
	struct event_readers *event_readers;
	struct idle_waits *idle_waits;
	struct retries *retries;
	struct ancestries *ancestries;
	struct reloads *reloads;
	struct arrival *newest_arrival; /* that others may join on its way to the disk; or NULL */
};

#endif
