/* A job's progress: its attempts and the counts that decide about the next. */
#ifndef JOBS_MODEL_PROGRESS_H
#define JOBS_MODEL_PROGRESS_H

#include "jobs/model/job.h"
#include "jobs/model/progress.pb-c.h"
#include "proto/arena.h"

enum {
	KEPT_ATTEMPTS = MAX_RETRIES + 1,
	KEPT_PERIODIC_ATTEMPTS = 10,
};

/* With `current` as the last attempt, if given; that is borrowed. NULL if the arena ran out. */
Vix__Progress *progress_of(const struct job *job, const Vix__Attempt *current, struct arena *arena);

/* NULL if it is damaged or the arena ran out. */
Vix__Progress *progress_unpack(ProtobufCBinaryData packed, struct arena *arena);

/* Replaces bytes that the caller frees. False if there is no memory. */
bool progress_pack(const Vix__Progress *progress, ProtobufCBinaryData *packed);

/* Makes it the job's own. No attempt in it is running. False if there is no memory. */
bool progress_keep(struct job *job, const Vix__Progress *progress);

/* NULL if there is none. */
Vix__Attempt *progress_last_attempt(const Vix__Progress *progress);

uint64_t progress_output_bytes(const Vix__Progress *progress);

#endif
