/*
 * The keys of unfinished jobs. Several jobs may have one key: a job and its replacement, or one
 * that `retry` has brought back. Only its owner may be queued or running, so they never run at
 * once. A job that is not accepted yet may reserve the key, and so be its owner.
 */
#ifndef JOBS_MODEL_KEYS_H
#define JOBS_MODEL_KEYS_H

#include "jobs/model/job.h"

/* A table is a pointer to a key, NULL at first. The job has its extra. False without memory. */
bool keys_add(struct key **table, ProtobufCBinaryData text, struct job *job);

/* Harmless if the job has no key. */
void keys_remove(struct key **table, struct job *job);

/* NULL if no job has it. */
struct key *keys_find(struct key *table, ProtobufCBinaryData text);

/* The latest job with that key which is not on its way out, or NULL. */
struct job *keys_find_joinable(struct key *table, ProtobufCBinaryData text);

static inline struct key *job_key(const struct job *job)
{
	return job->extra ? job->extra->key : NULL;
}

ProtobufCBinaryData key_text(const struct key *key);

/* False if none of its jobs has `once`. */
bool key_has_once(const struct key *key);

/* In the order of their arrival: the job after `job`, or with NULL the first. NULL at the end. */
struct job *key_next_job(const struct key *key, const struct job *job);

/* The owner may be NULL. */
struct job *key_owner(const struct key *key);
void key_set_owner(struct key *key, struct job *owner);

/* For as long as the job is new, it gets its key as soon as that is free. */
void key_reserve(struct job *job);

/* The owner gives it up, to a new job that has reserved it or else to nobody. */
void key_release(struct key *key);

#endif
