/*
 * When freed memory goes back to the kernel. By itself, malloc would fault in the pages of each
 * large payload anew, and yet keep those of a backlog long after that has gone.
 */
#ifndef JOBS_MEMORY_H
#define JOBS_MEMORY_H

#include <vix/async.h>

struct memory {
	struct runs *runs;
	struct vix_timer timer;
};

/* It sets malloc's thresholds for the whole process. */
void memory_init(struct memory *memory, struct runs *runs);

/* At the end of a turn. The heap is trimmed a second after many jobs or bytes have left. */
void memory_tidy(struct memory *memory);

#endif
