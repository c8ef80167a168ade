/*
 * Decides which queued jobs start, and keeps count of what the running ones hold: a slot each, and
 * for calls a share of the pool's window.
 *
 * The window holds a call for each thread, and beyond that only about two milliseconds of work a
 * thread. So quick calls travel in batches, while slow ones stay in their queues, where priority,
 * `pause` and `clear` reach them and a crash does not.
 */
#ifndef JOBS_DISPATCH_DISPATCH_H
#define JOBS_DISPATCH_DISPATCH_H

#include "base/spares.h"
#include "jobs/model/job.h"

#define WINDOW_TIME (2 * MILLISECOND)

enum {
	WINDOW_LENGTH = 1024
};

struct window {
	size_t length;
	int64_t cost;
};

struct dispatch {
	LIST_HEAD(, run) runs[KIND_COUNT]; /* those that are not over */
	size_t run_count;
	size_t lending_count;
	size_t lingering; /* runs that were taken back, and wait for their callback */
	struct spares spare_runs;

	size_t threads;
	struct window windows[2]; /* `submit` jobs have their own, which no slow disk holds up */
	size_t plugin_calls;
	bool trial; /* the one plugin call is a suspect */

	unsigned resting_lanes; /* since something ran short */
	int64_t rest;
	struct vix_timer rest_timer;

	bool spinning; /* the last job to start was a call */
	size_t first_queue;
	int64_t now;
	unsigned short seed[3];
};

void dispatch_init(struct jobs *jobs);
void dispatch_release(struct jobs *jobs);

/* Starts all that can start. */
void dispatch_all(struct jobs *jobs);

/* Whether a queued job in the given lanes would start, once it had a slot. */
bool dispatch_has_backlog(const struct jobs *jobs, unsigned lanes);

/* The run's job becomes `running` with the first, and holds its slot until the second. */
void dispatch_enter(struct run *run, bool with_slot);
void dispatch_leave(struct run *run);

/* The run no longer counts among the plugin calls, which ends its trial if it had one. */
void dispatch_leave_plugin(struct run *run);

void dispatch_learn_cost(const struct run *run);

/* A start came to nothing: those lanes rest, for longer each time until a command has run. */
void dispatch_note_shortage(struct jobs *jobs, unsigned lanes, const char *cause);
void dispatch_end_shortage(struct jobs *jobs);

#endif
