#include "daemon/hook_programs.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "daemon/words.h"
#include "keeper/process/invocation.h"

#define OPERATORS ";&|<>()"
#define EXPANSIONS "$`*?["

/* Keywords and built-ins, of POSIX and the commonest of bash. */
static bool is_shell_word(const char *word)
{
	static const char *const words[] = {
		"!",	    ".",       ":",	 "{",	  "alias", "case",   "cd",    "command",
		"declare",  "echo",    "eval",	 "exec",  "exit",  "export", "false", "for",
		"function", "getopts", "hash",	 "if",	  "kill",  "printf", "pwd",   "read",
		"readonly", "set",     "source", "test",  "time",  "times",  "trap",  "true",
		"type",	    "ulimit",  "umask",	 "unset", "until", "wait",   "while",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		if (strcmp(word, words[i]) == 0)
			return true;
	return false;
}

/*
 * Cuts a word with an expansion down to what must exist whatever that gives. Only a blank before it
 * is suspect, as in "echo $A" and "my tools/$A"; otherwise nothing is left.
 */
static void cut_at_expansion(char *word)
{
	char *expansion = strpbrk(word, EXPANSIONS);

	if (!expansion)
		return;
	*expansion = '\0';

	char *blank = strpbrk(word, BLANKS);
	char *slash = blank ? strrchr(blank, '/') : NULL;

	if (!blank)
		word[0] = '\0';
	else if (slash)
		slash[1] = '\0';
}

/* `program` has room for the text. False if that does not plainly begin with one. */
static bool read_program(const char *text, char *program)
{
	const bool is_assignment = text[strcspn(text, BLANKS "='\"")] == '=';
	const char *rest = words_scan(text, BLANKS OPERATORS, program);

	if (!rest || is_assignment || text[0] == '~')
		return false;

	const bool is_redirection = *rest == '<' || *rest == '>';
	const bool is_function = rest[strspn(rest, BLANKS)] == '(';

	cut_at_expansion(program);
	return program[0] && !is_redirection && !is_function && !is_shell_word(program);
}

/* Quotes nest within some expansions, and then only the shell can tell. `room` fits the text. */
static bool leaves_quote_open(const char *text, char *room)
{
	return !strchr(text, '`') && !strstr(text, "$(") && !strstr(text, "${") &&
	       !strstr(text, "$'") && !words_scan(text, "#", room);
}

static bool is_executable(const char *directory, size_t length, const char *name)
{
	char path[PATH_MAX];

	errno = ENAMETOOLONG;
	return snprintf(path, sizeof(path), "%.*s/%s", (int)length, directory, name) < PATH_MAX &&
	       access(path, X_OK) == 0;
}

/* Sets errno if not. */
static bool can_run(const char *program, const char *directory, const char *search_path)
{
	if (strchr(program, '/'))
		return is_executable(directory, program[0] == '/' ? 0 : strlen(directory), program);
	for (const char *entry = search_path; *entry; entry += strspn(entry, ":")) {
		const size_t length = strcspn(entry, ":");

		if (is_executable(entry, length, program))
			return true;
		entry += length;
	}
	errno = ENOENT;
	return false;
}

static bool check_hook(char *const *hook, struct problem *problem)
{
	SCRATCH(arena);
	char *program = arena_allocate(&arena, strlen(hook[HOOK_TEXT]) + 1);
	const char *search_path = invocation_plain_path(&arena);

	if (!program || !search_path)
		return problem_no_memory(problem);
	if (leaves_quote_open(hook[HOOK_TEXT], program))
		return problem_set(problem, "a quote is not closed; close it, or put \\ before it");
	if (!read_program(hook[HOOK_TEXT], program) ||
	    can_run(program, hook[HOOK_DIRECTORY], search_path))
		return true;
	if (errno != ENOENT)
		return problem_system(problem, "cannot execute '%.200s'", program);
	problem_set(problem, "the program '%.200s' was not found", program);
	if (strpbrk(program, BLANKS OPERATORS))
		return problem_advise(problem, "quote single words, not the whole line");
	if (strchr(program, '/'))
		return problem_advise(problem, "correct the path, which if relative starts at %s",
				      hook[HOOK_DIRECTORY]);
	return problem_advise(problem,
			      "a hook is a shell command, so begin with a program's full "
			      "path, or with one in %s",
			      search_path);
}

/* The queue is NULL for those of the daemon. */
static bool check_hooks(char **const *hooks, const char *queue, struct problem *problem)
{
	for (enum hook which = 0; which < HOOK_COUNT; which++) {
		const char *key = which == HOOK_FAILURE ? "on-failure" : "on-finish";

		if (hooks[which] && !check_hook(hooks[which], problem))
			return queue ? problem_prefix(problem, "%s of [queue %s]", key, queue)
				     : problem_prefix(problem, "%s", key);
	}
	return true;
}

bool hook_programs_check(const struct job_settings *settings, struct problem *problem)
{
	for (size_t i = 0; i < settings->queue_count; i++)
		if (!check_hooks(settings->queues[i].hooks, settings->queues[i].name, problem))
			return false;
	return check_hooks(settings->hooks, NULL, problem);
}
