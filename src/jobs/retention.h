/* Keeps the records within their limits, by pruning after new ones and as old ones expire. */
#ifndef JOBS_RETENTION_H
#define JOBS_RETENTION_H

#include "store/store.h"

struct jobs;

struct pruning {
	bool due;
	bool under_way;
	struct vix_timer timer;

	struct store_task task;
	struct retention limits;
	int64_t next;
};

void retention_note_due(struct jobs *jobs);

/* Called as each turn ends, so that pruning shares the commit of the records that called for it. */
void retention_prune_if_due(struct jobs *jobs);

#endif
