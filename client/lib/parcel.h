/* Descriptors that travel with the start of a frame. */
#ifndef CLIENT_LIB_PARCEL_H
#define CLIENT_LIB_PARCEL_H

#include <stdint.h>
#include <sys/queue.h>

#include "proto/descriptors.h"

struct parcel {
	STAILQ_ENTRY(parcel) link;
	unsigned references;
	uint64_t start; /* of that frame in the stream */
	uint64_t end;
	struct descriptor_set descriptors;
};

/* Holds copies of a command's descriptors, with /dev/null for a standard one that it cannot use. */
struct parcel *parcel_create(const int standard[STANDARD_DESCRIPTORS], const int *others,
			     size_t other_count, struct problem *problem);

/* Gives up one reference. The last closes the descriptors. */
void parcel_release(struct parcel *parcel);

/* Lets a command of another user open its pipes by name, such as /dev/stderr. */
void parcel_share_pipes(const struct parcel *parcel);

#endif
