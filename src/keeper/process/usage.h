/*
 * What a command's tree uses, by samples. They begin after a moment, so that quick commands pay
 * nothing. They thin out as the command ages, or while it rests, and never take more than a small
 * share of the time.
 */
#ifndef KEEPER_PROCESS_USAGE_H
#define KEEPER_PROCESS_USAGE_H

#include "keeper/process/tree.h"

/* Times are monotonic. */
struct usage {
	uint64_t limit; /* on memory, or UINT64_MAX */
	int64_t began_at;
	int64_t sample_at; /* or FOREVER */
	uint64_t changes;  /* counts the samples that differed from the last */

	int64_t user_time, system_time;
	uint64_t memory, peak;

	uint64_t resident;
	uint64_t own_peak; /* the keeper's; zero before the first sample */
	int64_t changed_at;
	int64_t exact_at, exact_cost;
	bool stale; /* `memory` is older than the last change */
};

/* A limit of zero is none. */
void usage_begin(struct usage *usage, uint64_t limit);

/* At `sample_at`. Returns false if `memory` is past the limit. */
bool usage_sample(struct usage *usage, const struct tree *tree);

/* By the samples, and by what the kernel says of each process that was reaped. */
uint64_t usage_peak(const struct usage *usage, const struct tree *tree);

#endif
