/*
 * Carries out verdicts. A job with a verdict joins a list, and endings_flush works through that, so
 * a failure skips a chain of any length without recursion, and no job vanishes under its caller.
 *
 * A job that is to run again is placed at once, and its progress follows it to the disk. A durable
 * job that is over keeps its state until its record is committed; only then is anybody told.
 *
 * Verdicts that were given in bulk go to the store a step at a time, so that the writes of other
 * requests never stand behind many of them.
 */
#ifndef JOBS_LIFECYCLE_ENDING_H
#define JOBS_LIFECYCLE_ENDING_H

#include "jobs/lifecycle/lifecycle.h"
#include "jobs/model/job.h"
#include "store/store.h"

enum {
	BULK_STEP = 1024 /* jobs */
};

/* Somebody who goes on once the verdicts so far have been given to the store. */
struct ending_waiter {
	/* `flushed` is false only if the scheduler is being freed. */
	void (*resume)(struct ending_waiter *waiter, bool flushed);
	bool for_bulk; /* those too */
	LIST_ENTRY(ending_waiter) link;
};

/* It starts zeroed, but for the model. */
struct endings {
	struct model *model;
	size_t step_length; /* so far; a full step ends with the barrier */
	struct store_task barrier;
	struct vix_timer backoff; /* when memory ran out */
	LIST_HEAD(, ending_waiter) waiters;
};

/* Jobs may be freed here. Those that meet a lack of memory are tried again. */
void endings_flush(struct lifecycle *lifecycle);

/* The waiter is resumed at the end of some turn, by the second function. */
void endings_await(struct lifecycle *lifecycle, struct ending_waiter *waiter);
void endings_resume_waiters(struct lifecycle *lifecycle);

#endif
