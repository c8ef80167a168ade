/*
 * Work that is given with `once` is done once, though it may take several jobs: each that is given
 * again after a failure is a new one. The failed job keeps its record and its output, but is marked
 * as superseded, so that `retry` does not do the work a second time. Three things can cross that:
 *
 *  - A `retry` reopens the failed job just before its successor is written, and leaves no record to
 *    mark. So a successor reserves its key while it is still new, and once accepted replaces it.
 *  - A job that is being cancelled has no record yet either. So the marking is repeated as it ends.
 *  - Such a job completes after all, or one that was retried does. It then cancels its rivals: the
 *    other unfinished jobs with its key and `once`. So that a crash cannot undo this, the commit of
 *    its ending marks the newest rival, which at a start-up replaces any older one.
 */
#ifndef JOBS_LIFECYCLE_SUPERSEDE_H
#define JOBS_LIFECYCLE_SUPERSEDE_H

#include "jobs/model/job.h"
#include "jobs/model/model.h"
#include "store/database.h"

/* What the write of an ending needs to know. */
struct succession {
	bool applies;
	uint64_t rival; /* the newest, which may not be in the store yet; or zero */
};

/* For a job that has its final verdict. */
struct succession supersede_plan(const struct job *job);

/* For a job that has completed, before it gives up its key. */
void supersede_rivals(struct model *model, const struct job *job);

/* ---- On the store thread. These may be repeated. ---- */

/* For the job `id`, which has this key and `once`. */
bool supersede_earlier(struct database *database, ProtobufCBinaryData key, uint64_t id,
		       struct problem *problem);

/* After the job `id` has been given this ending. */
bool supersede_at_ending(struct database *database, uint64_t id, const struct stored_ending *ending,
			 struct succession succession, struct problem *problem);

/* Whether the job of this description has `once`, and a completed job on record has its key. */
bool supersede_is_done(struct database *database, ProtobufCBinaryData description, bool *done,
		       struct problem *problem);

#endif
