#ifndef KEEPER_WORKER_LAST_WORDS_H
#define KEEPER_WORKER_LAST_WORDS_H

#include "keeper/tail.h"

struct last_words {
	char text[700];
};

/* The lines that most likely say why a worker failed, as one. It may be empty. */
struct last_words last_words_of(const struct tail *printed);

#endif
