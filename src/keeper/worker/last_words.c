#include "keeper/worker/last_words.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>

enum {
	MOST_LINES = 3,
	MOST_LINE_SIZE = 200,
};

struct line {
	const char *text;
	size_t size;
};

/* Runtimes indent the frames of a stack trace, and put the cause before or after them. */
static bool may_be_cause(struct line line)
{
	for (size_t i = 0; i < line.size; i++)
		if (isalnum((unsigned char)line.text[i]))
			return !isblank((unsigned char)line.text[0]);
	return false;
}

struct last_words last_words_of(const struct tail *printed)
{
	struct line lines[MOST_LINES];
	struct last_words words = {""};
	size_t count = 0;

	for (size_t left = printed->size; left > 0 && count < MOST_LINES;) {
		const char *newline = memrchr(printed->bytes, '\n', left);
		const size_t start = newline ? (size_t)(newline - printed->bytes) + 1 : 0;

		lines[count] = (struct line){printed->bytes + start, left - start};
		count += may_be_cause(lines[count]);
		left = start - (newline != NULL);
	}
	for (size_t used = 0; count-- > 0; used = strlen(words.text))
		snprintf(words.text + used, sizeof(words.text) - used, "%s%.*s",
			 used > 0 ? " / " : "", (int)MIN(lines[count].size, (size_t)MOST_LINE_SIZE),
			 lines[count].text);
	return words;
}
