/* The keys of unfinished jobs. A table is a pointer to a key, NULL at first. */
#ifndef JOBS_MODEL_KEYS_H
#define JOBS_MODEL_KEYS_H

#include <protobuf-c/protobuf-c.h>

struct job;
struct key;

/* NULL if there is no memory. After a `retry`, two jobs may have the same key. */
struct key *keys_add(struct key **table, ProtobufCBinaryData text, struct job *job);

/* Accepts NULL. */
void keys_remove(struct key **table, struct key *key);

struct job *keys_find(struct key *table, ProtobufCBinaryData text);

#endif
