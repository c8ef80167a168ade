/*
 * An executor runs one kind of job. Code outside the executors asks for a trait, never for the
 * kind.
 *
 * Once started or adopted, an attempt ends in exactly one call of run_end, run_put_off or
 * run_requeue; or, after it was taken back, of run_free_detached.
 */
#ifndef JOBS_RUN_EXECUTOR_H
#define JOBS_RUN_EXECUTOR_H

#include "base/problem.h"
#include "handlers/registry.h"
#include "jobs/model/job.h"

struct run;
struct runs;

struct executor {
	size_t run_size; /* of its own structure, which begins with a struct run */

	bool has_output;      /* `logs` reads it */
	bool returns_bytes;   /* `result` reads them */
	bool outlives_daemon; /* otherwise it runs within the daemon */
	bool starts_process;  /* for each attempt */
	bool uses_pool;
	bool uses_crew; /* of its handler: see run/crew.h */
	bool pure_wait; /* no stop waits for it */

	/* For the executor as a whole; each may be NULL. The second follows the last `adopt`. */
	bool (*open)(struct runs *runs, struct problem *problem);
	void (*recovered)(struct runs *runs);
	void (*close)(struct runs *runs);

	void (*start)(struct run *run);

	/* Takes up an attempt whose start an earlier daemon recorded. False without memory. */
	bool (*adopt)(struct run *run);

	/* Both NULL if a started attempt has begun. If the second is true, it never will begin. */
	bool (*has_begun)(const struct run *run);
	bool (*take_back)(struct run *run);

	/* Asks an attempt that has begun to end, as cancelled or interrupted. */
	void (*end)(struct run *run, Vix__State state, bool force);

	/* Both NULL if no attempt can be suspended. Its timeout stands still meanwhile. */
	bool (*can_suspend)(const struct run *run);
	void (*suspend)(struct run *run, bool suspended);

	/* May be NULL. Of a started attempt; zero if it is not known. */
	uint32_t (*process_id)(const struct run *run);

	/* Once for every run, started or not. See `outcome_unstored`. */
	void (*release)(struct run *run);

	/* With `has_output`: asks for one run_tell_change, when there is more of it. */
	void (*watch_output)(struct run *run);

	/* May be NULL. The process that has its output files open, or zero. */
	pid_t (*writer)(const struct run *run);

	/* May be NULL. Fills in what a started attempt has used so far. */
	void (*describe_usage)(const struct run *run, Vix__Attempt *attempt);

	/* May be NULL. What there is to say about an attempt while it runs, or NULL. Only lent. */
	const char *(*remark)(const struct run *run);
};

enum job_kind {
	KIND_COMMAND,
	KIND_POOL_CALL,
	KIND_LOOP_CALL,
	KIND_PURE_WAIT,
	KIND_WORKER,
	KIND_COUNT,
};

_Static_assert(KIND_COUNT <= 1 << KIND_BITS, "a job has no room for its kind");

extern const struct executor *const executors[KIND_COUNT];

/* Gives a job its handler, which is NULL if it is not loaded, and the executor for that. */
static inline void job_set_handler(struct job *job, const struct handler *handler)
{
	job->handler = handler ? (uint16_t)handler->index : HANDLER_MISSING;
	if (handler && handler->worker)
		job->kind = KIND_WORKER;
	else if (handler && handler->pure_wait)
		job->kind = KIND_PURE_WAIT;
	else if (handler && handler->on_loop)
		job->kind = KIND_LOOP_CALL;
	else
		job->kind = KIND_POOL_CALL;
}

/* An attempt goes on where it began, though its handler may have become another kind since. */
static inline uint8_t kind_of_adopted(const struct job *job, const Vix__Attempt *attempt)
{
	if (attempt->in_worker)
		return KIND_WORKER;
	return job->kind == KIND_WORKER ? KIND_POOL_CALL : job->kind;
}

#endif
