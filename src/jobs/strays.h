/*
 * A `submit` command writes output before it has a record, so a crash strands it. The next daemon
 * walks the output of a few jobs at a time, and removes that of earlier jobs which have no record.
 */
#ifndef JOBS_STRAYS_H
#define JOBS_STRAYS_H

#include "jobs/model/model.h"
#include "store/store.h"

struct strays {
	const struct model *model;
	bool possible; /* until a walk has come to its end */

	struct store_task task;
	struct output_walk *walk;
	bool walked;
};

/* Does nothing unless strays are possible. A walk that fails is left to the next daemon. */
void strays_remove(struct strays *strays);

#endif
