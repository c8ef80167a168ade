/* Reads back the input that a long backlog has left on disk (model/work.h). */
#ifndef JOBS_DISPATCH_PAGING_H
#define JOBS_DISPATCH_PAGING_H

#include "jobs/model/job.h"
#include "jobs/model/model.h"

struct paging {
	struct model *model;
	bool busy;
	struct vix_timer backoff; /* after a read has failed */
};

/* Reads the input of a queued job and of those behind it, and then wakes the scheduler. */
void paging_read(struct paging *paging, const struct job *first);

#endif
