/* Keeps the service manager informed. Without a watchdog it sets no timer until a shutdown. */
#ifndef DAEMON_STATUS_H
#define DAEMON_STATUS_H

#include "jobs/jobs.h"

/* It starts zeroed, and is silent until status_start. */
struct status {
	struct vix_context *context;
	const struct jobs *jobs;
	int64_t beat; /* between signs of life, or FOREVER */
	bool said_stopping;
	struct vix_timer timer;
};

/* Says that the daemon is ready. */
void status_start(struct status *status, struct vix_context *context, const struct jobs *jobs);

/* After the scheduler has changed. */
void status_update(struct status *status);

/* Around a reload. */
void status_reloading(const struct status *status);
void status_reloaded(struct status *status);

/* Before the scheduler is freed. */
void status_end(struct status *status);

#endif
