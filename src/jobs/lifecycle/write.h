/* What a verdict writes to the store. A write is tried until it is committed, and then frees
 * itself. */
#ifndef JOBS_LIFECYCLE_WRITE_H
#define JOBS_LIFECYCLE_WRITE_H

#include "jobs/lifecycle/lifecycle.h"
#include "jobs/lifecycle/supersede.h"
#include "jobs/model/progress.h"
#include "store/store.h"

enum write_kind {
	WRITE_NOTHING,
	WRITE_PROGRESS,
	WRITE_DROP,	  /* a completed `post` call, which goes to the history instead */
	WRITE_RECORD,	  /* of a durable job */
	WRITE_NEW_RECORD, /* of a `submit` command, which was not stored before */
};

/* It starts zeroed. */
struct writes {
	LIST_HEAD(, write) finishing; /* those that finish jobs, and are not done */
	struct write *newest;	      /* of those; or NULL */
	bool lost;		      /* an outcome could not be written before the exit */
};

struct write {
	struct store_task task;
	struct lifecycle *lifecycle;
	LIST_ENTRY(write) link; /* if it finishes jobs */
	/* Once this is committed. Their ids run on from that in `stored`. */
	struct job_list finishing;
	uint64_t job_count;
	struct run *run;       /* is freed then; or NULL */
	struct firing *firing; /* the hooks that are stored with it; or NULL */
	enum write_kind kind;
	bool meets_dependencies;
	uint32_t stale_attempt; /* its output goes; or zero */
	uint64_t skipped_for;	/* the needed job that did not complete; or zero */
	struct succession succession;
	struct stored_job stored;
	struct stored_ending ending;
	uint8_t bytes[]; /* what the two above point to, but for the result */
};

/*
 * NULL while memory or ids are lacking. The progress may be NULL, and is followed by room for so
 * many bytes.
 */
struct write *write_new(struct lifecycle *lifecycle, const struct job *job, enum write_kind kind,
			const Vix__Progress *progress, size_t room);
struct write *write_new_record(struct lifecycle *lifecycle, const struct job *job);

/* For one that was not submitted. Accepts NULL. */
void write_discard(struct write *write);

/*
 * These take the write, and finish its job: after the commit, or for a `submit` job at once. In the
 * first, jobs that end alike with ids in a row share one write, and so share its statements.
 */
void write_and_finish(struct lifecycle *lifecycle, struct job *job, struct write *write);
void finish_and_write(struct lifecycle *lifecycle, struct job *job, struct write *write);

#endif
