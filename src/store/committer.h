/*
 * Runs tasks against the database, and decides what becomes of each while writes fail. It knows
 * nothing of threads, and is told the time.
 */
#ifndef STORE_COMMITTER_H
#define STORE_COMMITTER_H

#include "store/store.h"

STAILQ_HEAD(task_list, store_task);

struct committer {
	struct database *database;
	struct task_list waiting;   /* the caller adds to it */
	struct task_list held;	    /* writes that wait for the next retry */
	struct task_list scrubbing; /* committed writes that wait for the end of a scrub */
	struct task_list finished;  /* the caller takes them, and calls task_complete on each */
	bool abandoned;		    /* the caller sets it */

	bool troubled;
	struct problem trouble;
	int64_t backoff;
	int64_t retry_at;
	bool written;	   /* since the upkeep was last planned */
	int64_t upkeep_at; /* or FOREVER */
	bool shrinking;	   /* the upkeep begins by giving space back */
};

void committer_init(struct committer *committer, struct database *database);

/* Does one transaction, some reads or one step of upkeep. False if nothing was due. */
bool committer_step(struct committer *committer, int64_t now);

/* When, on the monotonic clock, to step again even if no task has come. Or FOREVER. */
int64_t committer_rest(struct committer *committer, int64_t now);

/* Calls `done`. Tasks are completed on one thread. */
void task_complete(struct store_task *task);

#endif
