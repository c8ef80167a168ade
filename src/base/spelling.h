/* Finds the word that someone probably meant: offer each candidate, then read `nearest`. */
#ifndef BASE_SPELLING_H
#define BASE_SPELLING_H

#include <stddef.h>

/* Set `typed` and zero the rest. */
struct spelling {
	const char *typed;
	const char *nearest; /* NULL while no candidate is near */
	size_t distance;
};

/* Letter case does not count, and a word is near to its beginnings. */
void spelling_consider(struct spelling *spelling, const char *candidate);

#endif
