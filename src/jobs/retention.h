/* Keeps the records within their limits, by pruning after new ones and as old ones expire. */
#ifndef JOBS_RETENTION_H
#define JOBS_RETENTION_H

#include "jobs/model/model.h"
#include "store/store.h"

struct pruning {
	struct model *model;
	bool under_way;
	struct vix_timer timer;

	struct store_task task;
	struct retention limits;
	int64_t next;
};

/* Called as each turn ends, so that pruning shares the commit of the records that called for it. */
void retention_prune_if_due(struct pruning *pruning);

#endif
