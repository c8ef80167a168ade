/* The last bytes of what a worker has printed outside its jobs. */
#ifndef KEEPER_TAIL_H
#define KEEPER_TAIL_H

#include <stdint.h>
#include <string.h>

#include "base/macros.h"

/* It starts zeroed. */
struct tail {
	uint64_t total; /* of all that was appended */
	size_t size;
	char bytes[8 << 10];
};

static inline void tail_append(struct tail *tail, const void *data, size_t size)
{
	const size_t taken = MIN(size, sizeof(tail->bytes));
	const size_t kept = MIN(tail->size, sizeof(tail->bytes) - taken);

	if (size == 0)
		return;
	memmove(tail->bytes, tail->bytes + tail->size - kept, kept);
	memcpy(tail->bytes + kept, (const char *)data + size - taken, taken);
	tail->size = kept + taken;
	tail->total += size;
}

#endif
