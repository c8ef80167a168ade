/*
 * A job's work in memory. The description always stays. The input, which is the environment and the
 * payload, is dropped while a durable job stands in a long backlog, and read back as its turn
 * nears.
 */
#ifndef JOBS_MODEL_WORK_H
#define JOBS_MODEL_WORK_H

#include "jobs/model/job.h"
#include "jobs/model/model.h"
#include "store/database.h"

enum {
	PAGE_LENGTH = 2048 /* how many jobs' input is read back at a time */
};

/* The pieces of a request, for work_replace or for the caller to free. NULL without memory. */
struct work *work_of_request(struct model *model, const Vix__Job *request);

/* Likewise, on any thread. A description that equals `plain` is left out. */
struct work *work_of_stored(const struct stored_work *stored, ProtobufCBinaryData plain);

/* In bytes. Accepts NULL. */
size_t work_size(const struct work *work);

/* Frees the job's work, and takes the new one, which may be NULL. */
void work_replace(struct model *model, struct job *job, struct work *work);

/* Borrowed from the job. The input is empty while it is paged out. */
struct stored_work work_pieces(const struct model *model, const struct job *job);
struct stored_job work_as_stored(const struct model *model, const struct job *job);

/*
 * Whether two jobs that share a key differ in what their submitters asked for. What a command only
 * inherits does not count. Any thread. Without memory they differ.
 */
bool work_differs(const struct work *work, const struct stored_work *other);

/* The description of a call without options, or else nothing. */
ProtobufCBinaryData work_plain_description(const struct model *model, const struct job *job);

/* Drops the input of a job that is waiting or queued, if too much is held. */
void work_page_out(struct model *model, struct job *job);

#endif
