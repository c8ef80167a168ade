/* A set of job ids, held as ranges: those of one batch are mostly consecutive. */
#ifndef VIXCTL_MAP_ID_SET_H
#define VIXCTL_MAP_ID_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It starts zeroed. */
struct id_set {
	struct id_range {
		uint64_t first, last;
	} * ranges; /* rising, and no two touch */
	size_t count;
};

void id_set_add(struct id_set *set, uint64_t id);
bool id_set_has(const struct id_set *set, uint64_t id);

/* "3,5-9", for the caller to free. */
char *id_set_format(const struct id_set *set, char separator);

#endif
