/*
 * Stopping, with or without exiting. Each stage has a bound:
 *
 *	waiting      for work to finish, as the policy says       drain-timeout
 *	ending       calls, `submit` jobs and perhaps commands    kill-grace, and a little more
 *	committing   their outcomes                               half a minute
 */
#ifndef JOBS_DRAIN_H
#define JOBS_DRAIN_H

#include "jobs/model/job.h"
#include "jobs/requests/refusal.h"

enum drain_stage {
	DRAIN_NONE,
	DRAIN_WAITING,
	DRAIN_ENDING,
	DRAIN_COMMITTING,
	DRAIN_DONE,
};

struct drain {
	enum drain_stage stage;
	Vix__Policy policy;
	bool exiting;
	bool interrupting; /* durable commands too */
	int64_t wait_end;  /* these two are monotonic */
	int64_t stage_end;
	struct vix_timer timer;
	struct store_task barrier;
	bool barrier_pending;
	bool committed;
	LIST_HEAD(, watcher) tickets; /* of those who wait for the end, linked by their watchers */
};

Vix__Phase drain_phase(const struct drain *drain);
bool drain_admits(const struct drain *drain, bool allow_after_stop, struct refusal *refusal);

/* Those from which jobs may start. */
unsigned drain_open_lanes(const struct drain *drain);

/* Whether it is a `submit` job that can no longer start. */
bool drain_shuts_out(const struct drain *drain, const struct job *job);

/* The monotonic time by which a stop is over, or FOREVER. */
int64_t drain_done_by(const struct jobs *jobs);

/* Called as each turn ends. */
void drain_advance(struct jobs *jobs);

#endif
