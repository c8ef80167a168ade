#include "daemon/words.h"

#include <stdlib.h>
#include <string.h>

enum {
	MAX_WORDS = 1000,
};

bool words_add(struct words *words, const char *word, struct problem *problem)
{
	if (words->count == MAX_WORDS)
		return problem_set(problem, "there are more than %d words", MAX_WORDS);

	char **list = reallocarray(words->list, words->count + 2, sizeof(*list));

	if (!list)
		return problem_no_memory(problem);
	words->list = list;
	list[words->count] = strdup(word);
	if (!list[words->count])
		return problem_no_memory(problem);
	list[++words->count] = NULL;
	return true;
}

static bool escapes(const char *at, char quote)
{
	if (at[0] != '\\' || !at[1] || quote == '\'')
		return false;
	return !quote || strchr("\"\\$`", at[1]);
}

const char *words_scan(const char *at, const char *ends, char *word)
{
	char quote = '\0';

	for (; *at && (quote || !strchr(ends, *at)); at++) {
		if (escapes(at, quote))
			*word++ = *++at;
		else if (*at == quote)
			quote = '\0';
		else if (!quote && (*at == '\'' || *at == '"'))
			quote = *at;
		else
			*word++ = *at;
	}
	*word = '\0';
	return quote ? NULL : at;
}

/* `word` has room for the whole line. */
static bool add_each(struct words *words, const char *line, char *word, struct problem *problem)
{
	for (const char *at = line;;) {
		at += strspn(at, BLANKS);
		if (!*at || strchr(COMMENT_MARKS, *at))
			return true;
		if (strcmp(at, "\\") == 0)
			return problem_set(problem,
					   "a value cannot go on to the next line; join them");
		at = words_scan(at, BLANKS, word);
		if (!at)
			return problem_set(problem, "a quote is not closed");
		if (!words_add(words, word, problem))
			return false;
	}
}

bool words_split(struct words *words, const char *line, struct problem *problem)
{
	char *word = malloc(strlen(line) + 1);
	bool added = word ? add_each(words, line, word, problem) : problem_no_memory(problem);

	free(word);
	return added;
}

bool words_equal(const struct words *one, const struct words *other)
{
	if (one->count != other->count)
		return false;
	for (size_t i = 0; i < one->count; i++)
		if (strcmp(one->list[i], other->list[i]) != 0)
			return false;
	return true;
}

void words_free_list(char **list)
{
	for (char **word = list; word && *word; word++)
		free(*word);
	free(list);
}

void words_clear(struct words *words)
{
	words_free_list(words->list);
	*words = (struct words){0};
}
