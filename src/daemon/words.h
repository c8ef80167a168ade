/* Lists of strings, and splitting a line into one. */
#ifndef DAEMON_WORDS_H
#define DAEMON_WORDS_H

#include "base/problem.h"

#define BLANKS " \t"
#define COMMENT_MARKS "#;"

/* It starts zeroed and owns its strings. */
struct words {
	char **list; /* ended by NULL; it may be NULL while there is no word */
	size_t count;
};

/* Adds a copy. */
bool words_add(struct words *words, const char *word, struct problem *problem);

/*
 * Adds the words of a line as a shell would read its quotes and backslashes, but expands nothing.
 * A word that begins with a bare comment mark ends the line.
 */
bool words_split(struct words *words, const char *line, struct problem *problem);

/*
 * Reads one word in that way, up to a bare character of `ends`; `word` has room for the whole text.
 * Returns what follows it, or NULL if a quote is left open.
 */
const char *words_scan(const char *at, const char *ends, char *word);

bool words_equal(const struct words *one, const struct words *other);
void words_clear(struct words *words);

/* Frees a list that was taken out of its struct. Accepts NULL. */
void words_free_list(char **list);

#endif
