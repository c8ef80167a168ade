#include "client/vixctl/map/id_set.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/vixctl/output.h"

/* The index of the first range that ends at the id or after it. */
static size_t locate(const struct id_set *set, uint64_t id)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (set->ranges[middle].last < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool id_set_has(const struct id_set *set, uint64_t id)
{
	const size_t index = locate(set, id);

	return index < set->count && set->ranges[index].first <= id;
}

void id_set_add(struct id_set *set, uint64_t id)
{
	const size_t index = locate(set, id - 1);

	if (index == set->count || set->ranges[index].first > id + 1) {
		set->ranges = must(reallocarray(set->ranges, set->count + 1, sizeof(*set->ranges)));
		memmove(&set->ranges[index + 1], &set->ranges[index],
			(set->count++ - index) * sizeof(*set->ranges));
		set->ranges[index] = (struct id_range){id, id};
		return;
	}

	struct id_range *range = &set->ranges[index];

	*range = (struct id_range){MIN(range->first, id), MAX(range->last, id)};
	if (index + 1 < set->count && range[1].first == range->last + 1) {
		range[1].first = range->first;
		memmove(range, range + 1, (--set->count - index) * sizeof(*range));
	}
}

char *id_set_format(const struct id_set *set, char separator)
{
	struct string_builder builder;
	FILE *stream = string_begin(&builder);

	for (size_t index = 0; index < set->count; index++) {
		const struct id_range range = set->ranges[index];

		if (index > 0)
			fputc(separator, stream);
		fprintf(stream, "%" PRIu64, range.first);
		if (range.last > range.first)
			fprintf(stream, "%c%" PRIu64,
				range.last == range.first + 1 ? separator : '-', range.last);
	}
	return string_end(&builder);
}
