/*
 * An unfinished job. A million may be queued, so it is small: its input can be paged out, and what
 * few jobs need is in `extra`.
 *
 *	new --> waiting <--> queued --> running --> a final state
 *	           ^            ^----------|
 *	           '-----------------------'
 *
 * A job is new until it has been accepted. It is waiting while it has an obstacle of its own, such
 * as a time or a dependency, and queued while it only waits its turn. It can end from either.
 *
 * What is to become of a job is decided first: that is its verdict. A final state follows once the
 * verdict is on disk.
 */
#ifndef JOBS_MODEL_JOB_H
#define JOBS_MODEL_JOB_H

#include <vix/async.h>

#include "base/clock.h"
#include "base/zone_name.h"
#include "jobs/model/watcher.h"
#include "proto/descriptors.h"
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
	PRIORITY_COUNT = HIGHEST_PRIORITY - LOWEST_PRIORITY + 1,
	RANK_COUNT = PRIORITY_COUNT + 1, /* see job_rank */

	KIND_BITS = 3,

	NO_HANDLER = UINT16_MAX,	  /* of a command */
	HANDLER_MISSING = UINT16_MAX - 1, /* of a recovered call, whose plugin is not loaded */
};

/* Why a job ends, where no attempt says so. */
enum job_cause {
	CAUSE_NONE,
	CAUSE_CANCEL,
	CAUSE_CLEAR,
	CAUSE_REPLACED,
	CAUSE_SUPERSEDED,
	CAUSE_CLIENT_GONE,
	CAUSE_DEADLINE,
	CAUSE_DEPENDENCY,
	CAUSE_STOP,
	CAUSE_CRASHES,
	CAUSE_DAMAGE,
	CAUSE_MEMORY,
};

/* lifecycle/periodic.c reads it. */
struct calendar {
	struct job_extra *owner;
	struct vix_timer review; /* looks whether the clock has been set back */
	int64_t delay;
	char zone[MAX_ZONE_NAME_SIZE + 1];
	char expression[];
};

struct job_extra {
	struct job *job;
	struct lifecycle *lifecycle; /* for the timers, once one has been started */

	int64_t timeout;
	int64_t deadline; /* zero once it no longer applies */
	int64_t at;
	int64_t every;
	struct calendar *calendar; /* owned, or NULL */
	int64_t backoff;
	uint32_t retries;
	uint8_t fatal_codes[(MAX_EXIT_CODE + 1) / NBBY]; /* a bit for each that is not retried */

	uint32_t attempt_count; /* without one that is running */
	uint32_t retries_used;
	uint32_t crashes;
	ProtobufCBinaryData progress; /* packed, for the attempts in it */

	int64_t due_at, due_offset; /* use job_due_at and job_set_due_at */
	int64_t next_round_at;	    /* while a periodic job retries; use job_next_round_at */
	int64_t queued_at;
	int64_t first_at; /* when it was put at the front of its queue; zero once it has run */
	bool extra_run;	  /* of a periodic job: it is due now, and again at its time */
	bool early;	  /* due_timer has yet to fire */
	bool undated;	  /* its calendar cannot be read; due_timer is to try that again */
	struct vix_timer due_timer;
	struct vix_timer deadline_timer;

	/* lifecycle/dependencies.c keeps these. */
	struct dependency *dependencies;
	uint32_t dependency_count;
	uint32_t dependency_room; /* more, if some were named twice */
	uint32_t unmet_count;
	uint32_t unknown_count;	    /* of the unmet: the store has yet to be asked */
	uint32_t failed_count;	    /* of the unmet: they ended without completing */
	uint64_t failed_dependency; /* the one for which the job is skipped */
	bool awaits_lookup;	    /* it is new, and goes on when none is unknown */

	struct key *key;
	TAILQ_ENTRY(job_extra) with_key;
	bool replaces;
	bool once;

	struct demand *demand;		    /* owned, or NULL */
	struct descriptor_set *descriptors; /* owned, or NULL */
};

struct job {
	uint64_t id;
	TAILQ_ENTRY(job) link; /* in its lane, among the waiting, or among jobs with a verdict */
	int64_t submitted_at;
	struct work *work;
	struct job_extra *extra;
	struct run *run; /* also of a queued job, whose start is recorded ahead */
	LIST_HEAD(, watcher) watchers;
	uint16_t lane;	  /* its number, by which the queue is found */
	uint16_t handler; /* its index */

	/* None of these straddles a byte, which would stall each read that follows a write. */
	unsigned state : 4;	   /* a Vix__State */
	unsigned verdict : 4;	   /* likewise; unspecified while there is none */
	unsigned verb : 2;	   /* a Vix__Verb */
	unsigned kind : KIND_BITS; /* its executor's place in the table */
	unsigned rank : 3;	   /* zero for the highest priority */
	enum job_cause cause : 4;
	bool paged_out : 1;	   /* its environment and payload are only on disk */
	bool cancel_requested : 1; /* while it is new or running */
	bool needed : 1;	   /* some job may have a stored dependency on it */
	bool start_recorded : 1;   /* the store says that it is running */
	bool suspect : 1;	   /* it may have been running when the daemon crashed */
	bool reached : 1;	   /* during a search of dispatch/lending.c */
	bool labelled : 1;
	bool held : 1;	   /* the description in memory may be out of date on this */
	bool changing : 1; /* see lifecycle/change.h */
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

static inline bool job_is_in_lane(const struct job *job)
{
	return job->state == STATE(QUEUED) && !job->verdict;
}

/* Jobs start by rising rank. Zero is that of the jobs that were put first; the priorities follow.
 */
static inline unsigned job_rank(const struct job *job)
{
	return job->extra && job->extra->first_at ? 0 : job->rank + 1U;
}

static inline bool job_is_durable(const struct job *job)
{
	return job->verb != VERB(SUBMIT);
}

static inline bool options_are_periodic(const Vix__Options *options)
{
	return options->every || options->cron.len > 0;
}

/* The jobs of `after`, and then those of `after_any`. */
static inline size_t options_needed_count(const Vix__Options *options)
{
	return options->n_after + options->n_after_any;
}

static inline uint64_t options_needed_id(const Vix__Options *options, size_t index)
{
	return index < options->n_after ? options->after[index]
					: options->after_any[index - options->n_after];
}

static inline bool job_is_periodic(const struct job *job)
{
	return job->extra && (job->extra->every || job->extra->calendar);
}

static inline bool job_has_descriptors(const struct job *job)
{
	return job->extra && job->extra->descriptors;
}

/* Makes it on first use. NULL if there is no memory. */
struct job_extra *job_extra(struct job *job);

void job_drop_calendar(struct job_extra *extra);

/* Accepts NULL. Its dependencies and its key have been released. */
void job_extra_free(struct job_extra *extra);

/*
 * When the job is due, or 0, by the wall clock as it is now set. A time that was asked for follows
 * that clock. A duration keeps its length when the clock is stepped, and counts a suspend.
 */
int64_t job_due_at(const struct job_extra *extra);
int64_t job_next_round_at(const struct job_extra *extra);
bool job_follows_wall_clock(const struct job_extra *extra);

/* Any `next_round_at` is set with it. */
void job_set_due_at(struct job_extra *extra, int64_t time);

#endif
