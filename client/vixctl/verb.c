#include "client/vixctl/verb.h"

#include <string.h>

#include "base/spelling.h"

#define VERB_ADDRESS(name) &verb_##name,

const struct verb *const verbs[] = {FOR_EACH_VERB(VERB_ADDRESS) NULL};

static bool is_known_as(const struct verb *verb, const char *word)
{
	for (const char *name = verb->known_as; name && *name; name += strspn(name, " ")) {
		size_t length = strcspn(name, " ");

		if (length == strlen(word) && strncasecmp(name, word, length) == 0)
			return true;
		name += length;
	}
	return false;
}

static const char *suggest_verb(const char *word)
{
	struct spelling spelling = {.typed = word};

	for (const struct verb *const *verb = verbs; *verb; verb++) {
		if (is_known_as(*verb, word))
			return (*verb)->name;
		if ((*verb)->summary)
			spelling_consider(&spelling, (*verb)->name);
	}
	return spelling.nearest;
}

const struct verb *verb_find(const char *name, struct problem *problem)
{
	for (const struct verb *const *verb = verbs; *verb; verb++)
		if (strcmp((*verb)->name, name) == 0)
			return *verb;

	const char *nearest = suggest_verb(name);

	problem_set(problem, "there is no verb '%.80s'", name);
	if (nearest)
		problem_advise(problem, "did you mean '%s'?", nearest);
	else
		problem_advise(problem, "'vixctl --help' lists them");
	return NULL;
}
