/*
 * The unfinished jobs in order of id. Ids rise, so this is an array that is appended to; a hash
 * table would take more memory than the jobs themselves, and could not list them in order.
 */
#ifndef JOBS_MODEL_INDEX_H
#define JOBS_MODEL_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct index_entry {
	uint64_t id;
	struct job *job; /* NULL once removed */
};

/* It starts zeroed. */
struct job_index {
	struct index_entry *entries;
	size_t length;
	size_t sorted; /* the entries past these are old ids that have come back */
	size_t capacity;
	size_t job_count;
	size_t last_seen; /* jobs mostly finish in order, so a search tries the next entry first */
};

/* The id must not be there. False if there is no memory. */
bool index_add(struct job_index *index, uint64_t id, struct job *job);
void index_remove(struct job_index *index, uint64_t id);
struct job *index_find(struct job_index *index, uint64_t id);

/* The position of the first entry at or above an id. Positions hold until the next index_add. */
size_t index_position(struct job_index *index, uint64_t id);

/* The next job from a position on, which is moved past it. NULL at the end. */
struct job *index_next(const struct job_index *index, size_t *position);

/* Gives spare memory back. True if it did, since most of the jobs have gone. */
bool index_tidy(struct job_index *index);
void index_release(struct job_index *index);

#endif
