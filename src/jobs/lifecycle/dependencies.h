/*
 * A job may start only while each job that it needs stands completed, or with `after_any` ended. So
 * a dependency lasts as long as its job: if `retry` brings a needed job back, the dependents that
 * have not begun wait again.
 *
 * The dependents of one job share a prerequisite, which holds what is known of that job. It watches
 * the job while that is in memory, and otherwise asks the history or the store.
 */
#ifndef JOBS_LIFECYCLE_DEPENDENCIES_H
#define JOBS_LIFECYCLE_DEPENDENCIES_H

#include "jobs/lifecycle/lifecycle.h"
#include "jobs/model/job.h"
#include "store/store.h"

struct dependency {
	struct job *dependent;
	struct prerequisite *prerequisite;
	LIST_ENTRY(dependency) link; /* among those on the same job */
	bool any_end; /* meets it; it is never stored, since a job that is not unfinished has ended
		       */
};

/* It starts zeroed, but for the callback. */
struct dependencies {
	/* The store has answered for all of a new job's dependencies, or has failed. May free it.
	 */
	void (*looked_up)(void *data, struct job *job, const struct store_failure *failure);
	void *data;

	struct prerequisite *by_id;
	LIST_HEAD(, prerequisite) unknown;
	bool asking;
	struct vix_timer backoff; /* after a read has failed */
};

/* For a new job that has its extra. False if there is no memory. */
bool dependencies_add(struct lifecycle *lifecycle, struct job *job, const Vix__Options *options);
void dependencies_release(struct lifecycle *lifecycle, struct job *job);

/* Takes an answer that the caller has just read from the store. */
void dependencies_learn(struct lifecycle *lifecycle, uint64_t id, struct needed_outcome outcome);

/* Has the store asked about all that is unknown, a bounded number at a time. */
void dependencies_look_up(struct lifecycle *lifecycle);

/* The same during recovery, when every unfinished job is in memory. */
bool dependencies_recover(struct lifecycle *lifecycle, struct database *database,
			  struct problem *problem);

/* A stored job has come into memory. Those that need it wait for it. */
void dependencies_note_arrival(struct lifecycle *lifecycle, struct job *job);

/* An edit may have made the job periodic just as another came to need it. That one is skipped. */
void dependencies_note_change(struct lifecycle *lifecycle, struct job *job);

/*
 * Around a store task that may reopen records. No job is skipped meanwhile, since that task would
 * not see the skip, and the job would stay skipped for one that has come back.
 */
void dependencies_begin_revival(struct lifecycle *lifecycle);
void dependencies_end_revival(struct lifecycle *lifecycle);

/* Whether an unfinished job needs the one with that id. */
bool dependencies_exist_on(const struct lifecycle *lifecycle, uint64_t id);

uint64_t dependency_needed_id(const struct dependency *dependency);

/* NULL if that is not in memory. */
struct job *dependency_needed_job(const struct dependency *dependency);

bool dependency_is_met(const struct dependency *dependency);

/* Whether it belongs in the store: not if the write that meets it may be on its way already. */
bool dependency_is_open(const struct dependency *dependency);

/* Whether the needed job is on no record, so that a client cannot name it. */
bool dependency_is_missing(const struct dependency *dependency);

#endif
