/*
 * Work that is given with `once` is done once, though it may take several jobs: each that is given
 * again after a failure is a new one. The failed job keeps its record and its output, but is marked
 * as superseded, so that `retry` does not do the work a second time.
 *
 * A `retry` may reopen the failed job just before its successor is written, and leave no record to
 * mark. So a successor reserves its key while it is still new, and once accepted it replaces such a
 * job.
 */
#ifndef JOBS_LIFECYCLE_SUPERSEDE_H
#define JOBS_LIFECYCLE_SUPERSEDE_H

#include "store/database.h"

struct job;

/* On the store thread, for the job `id` that has this key and `once`. It may be repeated. */
bool supersede_earlier(struct database *database, ProtobufCBinaryData key, uint64_t id,
		       struct problem *problem);

/*
 * A job that is being cancelled has no record to mark when its successor arrives, so the marking is
 * repeated as a job ends. This gives the id for that: of the newest accepted job with its key and
 * `once`, which may be itself. Zero if it lacks `once`.
 */
uint64_t supersede_find_successor(const struct job *job);

#endif
