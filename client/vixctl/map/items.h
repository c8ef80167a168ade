/* Splits a stream into the items of `map`, holding one at a time. */
#ifndef VIXCTL_MAP_ITEMS_H
#define VIXCTL_MAP_ITEMS_H

#include <stdint.h>

#include "base/problem.h"

struct items {
	int descriptor;
	bool null_ended; /* else lines, less byte order marks and those that are blank */
	size_t longest;

	char *buffer;
	size_t start, scanned, end;
	bool at_end;
	uint64_t count;
	uint64_t bytes_taken, bytes_in_all; /* the latter of a regular file, else 0 */
};

enum items_result {
	ITEMS_FOUND,
	ITEMS_NEED_INPUT,
	ITEMS_ENDED,
	ITEMS_FAILED
};

void items_open(struct items *items, int descriptor, bool null_ended, size_t longest);
void items_close(struct items *items);

/* Never reads. The item lasts until the next call. */
enum items_result items_next(struct items *items, const char **item, struct problem *problem);

/* Reads once, after ITEMS_NEED_INPUT. */
bool items_read(struct items *items, struct problem *problem);

/* How many items there will be, going by the size of a file; 0 if there is no telling. */
uint64_t items_estimate(const struct items *items);

#endif
