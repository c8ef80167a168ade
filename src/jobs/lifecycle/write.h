/* What a verdict writes to the store. A write insists, and frees itself once it is done. */
#ifndef JOBS_LIFECYCLE_WRITE_H
#define JOBS_LIFECYCLE_WRITE_H

#include "jobs/model/progress.h"
#include "store/store.h"

enum write_kind {
	WRITE_NOTHING,
	WRITE_PROGRESS,
	WRITE_DROP,	  /* a completed `post` call, which goes to the history instead */
	WRITE_RECORD,	  /* of a durable job */
	WRITE_NEW_RECORD, /* of a `submit` command, which was not stored before */
};

struct write {
	struct store_task task;
	struct jobs *jobs;
	struct job_list
		finishing; /* once this is committed; their ids run on from that in `stored` */
	uint64_t job_count;
	struct run *run; /* is freed then; or NULL */
	enum write_kind kind;
	bool meets_dependencies;
	uint32_t stale_attempt; /* its logs go; or zero */
	struct stored_job stored;
	struct stored_ending ending;
	uint8_t bytes[]; /* what the two above point to, but for the result */
};

/* NULL without memory. The progress may be NULL, and is followed by room for so many bytes. */
struct write *write_new(struct jobs *jobs, const struct job *job, enum write_kind kind,
			const Vix__Progress *progress, size_t room);
struct write *write_new_record(struct jobs *jobs, const struct job *job);

/*
 * These take the write, and finish its job: after the commit, or for a `submit` job at once. In the
 * first, jobs that end alike with ids in a row share one write, and so share its statements.
 */
void write_and_finish(struct jobs *jobs, struct job *job, struct write *write);
void finish_and_write(struct jobs *jobs, struct job *job, struct write *write);

#endif
