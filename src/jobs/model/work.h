/*
 * A job's work in memory. The description always stays. The input, which is the environment and the
 * payload, is dropped while a durable job stands in a long backlog, and read back as its turn
 * nears.
 */
#ifndef JOBS_MODEL_WORK_H
#define JOBS_MODEL_WORK_H

#include "jobs/model/queue.h"
#include "proto/arena.h"
#include "store/store.h"

#define MAX_HELD_BYTES (UINT64_C(1) << 30)

struct paging {
	uint64_t held_bytes;  /* of all work and dependencies in memory */
	uint64_t peak_bytes;  /* the most of that, since the heap was last due for a trim */
	uint64_t input_bytes; /* of that, what could be dropped */
	bool loading;
	struct vix_timer rest; /* after a read has failed */
};

/* The pieces of a request, for work_replace or for the caller to free. NULL without memory. */
struct work *work_of_request(struct jobs *jobs, const Vix__Job *request);

/* Likewise, on any thread. A description that equals `plain` is left out. */
struct work *work_of_stored(const struct stored_work *stored, ProtobufCBinaryData plain);

/* Frees the job's work, and takes the new one, which may be NULL. */
void work_replace(struct jobs *jobs, struct job *job, struct work *work);

/* Borrowed from the job. The input is empty while it is paged out. */
struct stored_work work_pieces(const struct jobs *jobs, const struct job *job);
struct stored_job work_as_stored(const struct jobs *jobs, const struct job *job);

/* The description of a call without options, or else nothing. */
ProtobufCBinaryData work_plain_description(const struct jobs *jobs, const struct job *job);

/* Drops the input of a job that is waiting or queued, if too much is held. */
void work_page_out(struct jobs *jobs, struct job *job);

/* Reads the input of a queued job and of those behind it, and then wakes the scheduler. */
void work_page_in(struct jobs *jobs, struct job *first);

#endif
