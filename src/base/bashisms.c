#include "base/bashisms.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/shell_scanner.h"

#define IN_BACKGROUND "would take its '&' to run the command in the background, and hide a failure"
#define UNKNOWN "does not know it"

/* Stands for a byte that can be no part of an operator. */
#define QUOTED '_'

/* An operator comes before those that it begins with. Those without an effect are sh's own. */
static const struct shell_operator {
	const char *spelling;
	const char *effect;
	const char *remedy;
} operators[] = {
	{.spelling = "&&"},
	{.spelling = "||"},
	{.spelling = "<&"},
	{"&>>", IN_BACKGROUND, ">>FILE 2>&1"},
	{"&>", IN_BACKGROUND, ">FILE 2>&1"},
	{"|&", UNKNOWN, "2>&1 |"},
	{">&", "takes only a descriptor's number after it", ">FILE 2>&1"},
};

/* The text with its lines joined, and with all that is not code blanked out. Or NULL. */
static char *extract_code(const char *text, struct problem *problem)
{
	CLEANUP(free_scoped) enum shell_context *contexts = shell_scan(text, problem);

	if (!contexts)
		return NULL;

	char *code = calloc(strlen(text) + 1, 1), *end = code;

	if (!code) {
		problem_no_memory(problem);
		return NULL;
	}
	for (size_t at = 0; text[at]; at++)
		if (contexts[at] == SHELL_CODE)
			*end++ = text[at];
		else if (contexts[at] != SHELL_ESCAPED || !text[at + 1] || text[++at] != '\n')
			*end++ = QUOTED;
	return code;
}

/* A word that is quoted or expanded gets the benefit of the doubt. */
static bool may_be_descriptor(const char *word)
{
	word += strspn(word, " \t");
	word += strspn(word, "0123456789-");
	return strchr(" \t\n;&|<>()$`\"'", *word);
}

static const struct shell_operator *find_operator(const char *code)
{
	for (size_t index = 0; index < ARRAY_LENGTH(operators); index++)
		if (strncmp(code, operators[index].spelling, strlen(operators[index].spelling)) ==
		    0)
			return &operators[index];
	return NULL;
}

static const struct shell_operator *find_bashism(const char *code)
{
	while (*code) {
		const struct shell_operator *found = find_operator(code);

		code += found ? strlen(found->spelling) : 1;
		if (found && found->effect && !(*found->spelling == '>' && may_be_descriptor(code)))
			return found;
	}
	return NULL;
}

bool bashisms_check(const char *text, struct problem *problem)
{
	char *code = extract_code(text, problem);

	if (!code)
		return false;

	const struct shell_operator *found = find_bashism(code);

	free(code);
	return !found || problem_set(problem, "this '%s' is bash's, and /bin/sh %s; write '%s'",
				     found->spelling, found->effect, found->remedy);
}
