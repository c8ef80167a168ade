/* Finds the name that a mistyped word was meant to be. */
#ifndef VIXCTL_SPELLING_H
#define VIXCTL_SPELLING_H

#include <stddef.h>

struct suggestion {
	const char *word;
	const char *nearest; /* stays NULL while no name is near enough */
	size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *name);

#endif
