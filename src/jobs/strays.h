/*
 * A `submit` command writes logs before it has a record, so a crash strands them. The next daemon
 * walks the logs, a few at a time, and removes those of earlier jobs that the store does not know.
 */
#ifndef JOBS_STRAYS_H
#define JOBS_STRAYS_H

#include "store/store.h"

struct jobs;

struct strays {
	bool possible; /* until a walk has come to its end */

	struct store_task task;
	struct output_walk *walk;
	bool walked;
};

/* Does nothing unless strays are possible. A walk that fails is left to the next daemon. */
void strays_remove(struct jobs *jobs);

#endif
