/*
 * The labels of unfinished jobs, in order, each with the jobs that have it. A job's own label is
 * only in its description. The set is a pointer, NULL at first and once its last job has gone.
 */
#ifndef JOBS_MODEL_LABELS_H
#define JOBS_MODEL_LABELS_H

#include "jobs/model/index.h"
#include "jobs/model/job.h"

struct label {
	ProtobufCBinaryData text;
	struct job_index jobs;
};

/* The text is not empty. False if there is no memory. */
bool labels_add(void **labels, ProtobufCBinaryData text, struct job *job);

/* For a job that is `labelled`, with the text that it was added by. */
void labels_remove(void **labels, ProtobufCBinaryData text, struct job *job);

/* The label with that text, and the first that sorts after it. NULL if there is none. */
struct label *labels_find(void *const *labels, ProtobufCBinaryData text);
struct label *labels_next(void *const *labels, ProtobufCBinaryData text);

/* The label in a packed description, or nothing. It allocates nothing, and is quick. */
ProtobufCBinaryData label_of(ProtobufCBinaryData description);

#endif
