/* Ids as one word, such as "3,5-9", which every verb that takes ids can read. */
#ifndef VIXCTL_ID_WORD_H
#define VIXCTL_ID_WORD_H

#include <stdint.h>

#include "client/vixctl/output.h"

/* Do not copy or move it after id_word_begin: the stream points into it. */
struct id_word {
	struct string_builder builder;
	uint64_t first, last; /* the run that has yet to be written; zero before the first */
};

void id_word_begin(struct id_word *word);
void id_word_add(struct id_word *word, uint64_t id);

/* These give a string for the caller to free, which is empty for no ids. */
char *id_word_end(struct id_word *word);
char *id_word_of(const uint64_t *ids, size_t count);

#endif
