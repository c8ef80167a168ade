/*
 * Backoff after a start has come to nothing for want of processes, descriptors, memory or disk. The
 * jobs that need the same stay queued, for longer each time until a command has run.
 */
#ifndef JOBS_RUN_SHORTAGE_H
#define JOBS_RUN_SHORTAGE_H

#include "jobs/model/model.h"
#include "jobs/run/executor.h"

/* Sets of jobs. Besides these, `1 << kind` stands for those of one kind. */
enum {
	SHORTAGE_OF_RECORDS = 1 << KIND_COUNT, /* those whose start must be recorded */
	SHORTAGE_FOR_ALL = SHORTAGE_OF_RECORDS - 1,
};

struct shortage {
	struct model *model;
	unsigned affected;
	int64_t backoff;
	struct vix_timer timer;
};

void shortage_note(struct shortage *shortage, unsigned affected, const char *cause);
void shortage_end(struct shortage *shortage);

#endif
