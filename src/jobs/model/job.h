/*
 * An unfinished job. A million may be queued, so it is small: the work to do can be paged out, and
 * what few jobs need is in `extra`.
 *
 *	new --> waiting <--> queued <--> running --> a final state
 *	           ^------------------------'
 *
 * A job is new until it has been accepted, and may also end while it is waiting or queued. What is
 * to become of it is decided first (`verdict`); a final state follows once that is on disk.
 */
#ifndef JOBS_MODEL_JOB_H
#define JOBS_MODEL_JOB_H

#include <vix/async.h>

#include "base/clock.h"
#include "jobs/model/watcher.h"
#include "proto/limits.h"

#define STATE(name) VIX__STATE__STATE_##name
#define STATE_BIT(name) (1U << STATE(name))
#define VERB(name) VIX__VERB__VERB_##name

enum {
	STATE_COUNT = STATE(INTERRUPTED) + 1,
	UNFINISHED_STATES = STATE_BIT(WAITING) | STATE_BIT(QUEUED) | STATE_BIT(RUNNING),
	FINAL_STATES = (1U << STATE_COUNT) - STATE_BIT(COMPLETED),

	LOWEST_PRIORITY = -2,
	HIGHEST_PRIORITY = 2,
};

/* What a job runs on, and so what may hold it back. */
enum job_kind {
	KIND_COMMAND,
	KIND_POOL_CALL,
	KIND_LOOP_CALL,
	KIND_PURE_WAIT,
	KIND_COUNT,
};

/* Why a job ends, where no attempt says so. */
enum job_cause {
	CAUSE_NONE,
	CAUSE_CANCEL,
	CAUSE_CLEAR,
	CAUSE_CLIENT_GONE,
	CAUSE_DEADLINE,
	CAUSE_DEPENDENCY,
	CAUSE_STOP,
	CAUSE_CRASHES,
	CAUSE_DAMAGE,
};

struct job_extra {
	struct jobs *jobs;
	struct job *job;

	int64_t timeout;
	int64_t deadline; /* zero once it no longer applies */
	int64_t at;
	int64_t every;
	int64_t backoff;
	uint32_t retries;

	uint32_t attempt_count; /* without one that is running */
	uint32_t retries_used;
	uint32_t crashes;
	uint32_t interruptions;	      /* in a row, under this daemon and not by its stop */
	ProtobufCBinaryData progress; /* packed, for the attempts in it */

	int64_t due_at;
	int64_t queued_at;
	bool early; /* due_timer has yet to fire */
	struct vix_timer due_timer;
	struct vix_timer deadline_timer;

	LIST_HEAD(, dependency) dependencies; /* those not yet met */
	uint64_t failed_dependency;
	struct key *key;
	int descriptors[PASSED_DESCRIPTORS]; /* owned; -1 if there are none */
};

#define HANDLER_MISSING UINT16_MAX /* of a recovered call, whose plugin is not loaded */

struct job {
	uint64_t id;
	TAILQ_ENTRY(job) link; /* in its lane while queued, or among the endings with a verdict */
	int64_t submitted_at;
	struct work *work;
	struct job_extra *extra;
	struct run *run;
	LIST_HEAD(, watcher) watchers;
	uint16_t queue;
	uint16_t handler;

	/* None of these straddles a byte, which would stall each read that follows a write. */
	unsigned state : 4;   /* a Vix__State */
	unsigned verdict : 4; /* likewise; unspecified while there is none */
	unsigned verb : 2;    /* a Vix__Verb */
	enum job_kind kind : 3;
	unsigned rank : 3; /* zero for the highest priority */
	enum job_cause cause : 4;
	bool paged_out : 1;	 /* its environment and payload are only on disk */
	bool cancelled : 1;	 /* a wish, while it is new or running */
	bool needed : 1;	 /* some job may have a stored dependency on it */
	bool start_recorded : 1; /* the store says that it is running */
	bool suspect : 1;	 /* it may have been running when the daemon crashed */
};

TAILQ_HEAD(job_list, job);

static inline bool state_is_final(Vix__State state)
{
	return state >= STATE(COMPLETED);
}

static inline bool job_is_new(const struct job *job)
{
	return job->state == STATE(UNSPECIFIED);
}

static inline bool job_is_durable(const struct job *job)
{
	return job->verb != VERB(SUBMIT);
}

static inline bool job_is_call(const struct job *job)
{
	return job->kind != KIND_COMMAND;
}

static inline bool job_has_descriptors(const struct job *job)
{
	return job->extra && job->extra->descriptors[0] >= 0;
}

/* A new job in the index, with no work yet. NULL if there is no memory. */
struct job *job_new(struct jobs *jobs, uint64_t id, Vix__Verb verb, int64_t submitted_at);

/* Its watchers have gone, and it is in no list. */
void job_free(struct jobs *jobs, struct job *job);

/* Frees a job that stays on disk, without a word to its watchers. Its keeper is not released. */
void job_discard(struct jobs *jobs, struct job *job);

/* Makes it on first use. NULL if there is no memory. */
struct job_extra *job_extra(struct jobs *jobs, struct job *job);

/* NULL for a command, and for a handler that is not loaded. */
const struct handler *job_handler(const struct jobs *jobs, const struct job *job);
void job_set_handler(struct job *job, const struct handler *handler);

bool job_is_repeatable(const struct jobs *jobs, const struct job *job);

/* The only way in which a state changes. It keeps the lanes and the counts right. */
void job_move(struct jobs *jobs, struct job *job, Vix__State state);

/* An accepted job, or NULL. */
struct job *job_find(struct jobs *jobs, uint64_t id);

#endif
