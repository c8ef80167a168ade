/* Decides which queued jobs start. */
#ifndef JOBS_DISPATCH_DISPATCH_H
#define JOBS_DISPATCH_DISPATCH_H

#include "jobs/dispatch/ahead.h"
#include "jobs/dispatch/lending.h"
#include "jobs/dispatch/paging.h"

struct lifecycle;

struct dispatch {
	struct lifecycle *lifecycle;
	struct ahead ahead;
	struct lending lending;
	struct paging paging;

	struct vix_timer rate_timer;

	uint64_t pass; /* counts the calls of dispatch_all */
	int64_t now;   /* on the wall clock, as the pass began */
};

void dispatch_init(struct dispatch *dispatch, struct lifecycle *lifecycle);
void dispatch_release(struct dispatch *dispatch);

/* Starts all that can start. */
void dispatch_all(struct dispatch *dispatch);

/* Whether some queued job has no obstacle, or one that is not in the given set of bits. */
bool dispatch_has_backlog(const struct dispatch *dispatch, unsigned ignored);

#endif
