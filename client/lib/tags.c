#include "client/lib/tags.h"

#include <errno.h>
#include <stdlib.h>

#include "base/macros.h"
#include "proto/limits.h"

static bool grow(struct tags *tags)
{
	uint32_t old_capacity = tags->capacity;
	uint32_t capacity = MIN(MAX(old_capacity * 2, 16), MAX_REQUESTS_IN_FLIGHT);

	if (capacity == old_capacity) {
		errno = EMFILE;
		return false;
	}

	struct tag *table = reallocarray(tags->table, capacity, sizeof(*table));

	if (!table)
		return false;
	tags->table = table;
	tags->capacity = capacity;
	for (uint32_t number = capacity; number > old_capacity; number--)
		tags_give_back(tags, number);
	return true;
}

uint32_t tags_take(struct tags *tags, struct vixc_future *future)
{
	if (!tags->first_free && !grow(tags))
		return 0;

	uint32_t number = tags->first_free;

	tags->first_free = tags->table[number - 1].next_free;
	tags->table[number - 1] = (struct tag){.future = future, .in_use = true};
	return number;
}

struct tag *tags_find(const struct tags *tags, uint64_t number)
{
	if (number == 0 || number > tags->capacity || !tags->table[number - 1].in_use)
		return NULL;
	return &tags->table[number - 1];
}

void tags_give_back(struct tags *tags, uint32_t number)
{
	tags->table[number - 1] = (struct tag){.next_free = tags->first_free};
	tags->first_free = number;
}

void tags_release(struct tags *tags)
{
	free(tags->table);
	*tags = (struct tags){0};
}
