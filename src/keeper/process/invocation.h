/* An order, turned into what chdir and execve take. */
#ifndef KEEPER_PROCESS_INVOCATION_H
#define KEEPER_PROCESS_INVOCATION_H

#include <sys/types.h>

#include "keeper/protocol.h"
#include "proto/arena.h"
#include "proto/attributes.h"

/* The variables that every job gets, by which its processes can also be recognised. */
#define JOB_ID_VARIABLE "VIX_JOB_ID"
#define ATTEMPT_VARIABLE "VIX_ATTEMPT"
#define SOCKET_VARIABLE "VIX_SOCKET"
#define WORKER_ID_VARIABLE "VIX_WORKER_ID" /* a worker has it in place of the first two */

struct invocation {
	char **arguments; /* with a spare element before the first, for a shell */
	char **environment;
	const char *directory;
	const char *search_path;
	mode_t mask;
	const struct attributes *attributes; /* NULL for the keeper's own */
	const int *other_numbers; /* of its descriptors besides the standard three; the order's */
	size_t other_count;
};

/* It points into the arena and the order. Fails with errno ENOMEM, or EINVAL if malformed. */
bool invocation_build(struct invocation *invocation, const Keeper__Order *order,
		      struct arena *arena);

/* The PATH of the plain environment. NULL without memory. */
const char *invocation_plain_path(struct arena *arena);

#endif
