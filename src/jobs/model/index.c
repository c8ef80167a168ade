#include "jobs/model/index.h"

#include <stdlib.h>
#include <string.h>

enum {
	LEAST_CAPACITY = 1024, /* to which it shrinks */
	FEW_STRAYS = 16,
};

static int compare_ids(const void *one, const void *other)
{
	const struct index_entry *first = one;
	const struct index_entry *second = other;

	return (first->id > second->id) - (first->id < second->id);
}

static size_t search(const struct job_index *index, uint64_t id)
{
	size_t low = 0;
	size_t high = index->sorted;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index->entries[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void sort(struct job_index *index)
{
	if (index->length - index->sorted > FEW_STRAYS) {
		qsort(index->entries, index->length, sizeof(*index->entries), compare_ids);
		index->sorted = index->length;
	}
	for (; index->sorted < index->length; index->sorted++) {
		const struct index_entry stray = index->entries[index->sorted];
		size_t position = search(index, stray.id);

		memmove(&index->entries[position + 1], &index->entries[position],
			(index->sorted - position) * sizeof(stray));
		index->entries[position] = stray;
	}
}

static void compact(struct job_index *index)
{
	size_t kept = 0;

	sort(index);
	for (size_t i = 0; i < index->length; i++)
		if (index->entries[i].job)
			index->entries[kept++] = index->entries[i];
	index->length = index->sorted = kept;
}

static bool resize(struct job_index *index, size_t capacity)
{
	struct index_entry *entries = reallocarray(index->entries, capacity, sizeof(*entries));

	if (!entries)
		return false;
	index->entries = entries;
	index->capacity = capacity;
	return true;
}

static bool make_room(struct job_index *index)
{
	if (index->length < index->capacity)
		return true;
	if (index->job_count >= index->capacity / 2)
		return resize(index, index->capacity ? index->capacity * 2 : 1);
	compact(index);
	return true;
}

bool index_add(struct job_index *index, uint64_t id, struct job *job)
{
	if (!make_room(index))
		return false;

	const bool rises = index->sorted == 0 || index->entries[index->sorted - 1].id < id;
	size_t position = rises ? index->length : search(index, id);

	if (rises || index->entries[position].id != id) {
		index->sorted += rises && index->sorted == index->length;
		position = index->length++;
	}
	index->entries[position] = (struct index_entry){id, job};
	index->job_count++;
	return true;
}

size_t index_position(struct job_index *index, uint64_t id)
{
	const size_t guess = index->last_seen + 1;

	sort(index);
	if (guess < index->length && index->entries[guess].id == id)
		index->last_seen = guess;
	else
		index->last_seen = search(index, id);
	return index->last_seen;
}

struct job *index_find(struct job_index *index, uint64_t id)
{
	size_t position = index_position(index, id);

	if (position == index->length || index->entries[position].id != id)
		return NULL;
	return index->entries[position].job;
}

void index_remove(struct job_index *index, uint64_t id)
{
	size_t position = index_position(index, id);

	index->entries[position].job = NULL;
	index->job_count--;
}

struct job *index_next(const struct job_index *index, size_t *position)
{
	struct job *job = NULL;

	while (!job && *position < index->length)
		job = index->entries[(*position)++].job;
	return job;
}

bool index_tidy(struct job_index *index)
{
	size_t capacity = index->capacity;

	while (capacity > LEAST_CAPACITY && index->job_count < capacity / 8)
		capacity /= 2;
	if (capacity == index->capacity)
		return false;
	compact(index);
	return resize(index, capacity);
}

void index_release(struct job_index *index)
{
	free(index->entries);
	*index = (struct job_index){0};
}
