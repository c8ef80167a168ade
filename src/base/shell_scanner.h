/* Tells, for each byte of text for a POSIX shell, how the shell will read it. */
#ifndef BASE_SHELL_SCANNER_H
#define BASE_SHELL_SCANNER_H

#include "base/problem.h"

/* The innermost construct around a byte. A command substitution begins again with SHELL_CODE. */
enum shell_context {
	SHELL_CODE,    /* unquoted words and operators */
	SHELL_ESCAPED, /* a backslash and the byte that it quotes */
	SHELL_COMMENT,
	SHELL_SINGLE_QUOTES,
	SHELL_DOUBLE_QUOTES,
	SHELL_PARAMETER,  /* ${...} */
	SHELL_ARITHMETIC, /* $((...)) */
	SHELL_HERE_DOCUMENT,
	SHELL_QUOTED_HERE_DOCUMENT, /* in which nothing is expanded */
	SHELL_HERE_DELIMITER,	    /* the word after <<, and the line that repeats it */
};

enum {
	SHELL_DEEPEST_NESTING = 64
};

/*
 * One context for each byte of the text and its NUL, for the caller to free. What opens a construct
 * lies outside it, and what closes it inside. Syntax errors are left for the shell to report: NULL
 * means only that the text is nested too deeply, or that there is no memory.
 */
enum shell_context *shell_scan(const char *text, struct problem *problem);

/* Whether the brace at that place is the one of a "${" that the shell expands. */
static inline bool shell_opens_parameter(const char *text, const enum shell_context *contexts,
					 size_t at)
{
	return at > 0 && text[at - 1] == '$' && contexts[at - 1] != SHELL_ESCAPED &&
	       contexts[at + 1] == SHELL_PARAMETER;
}

/*
 * Whether a word added to the text, which shell_scan accepts, would be an argument of its last
 * command: not a command itself, the target of a redirection, or a syntax error. False without
 * memory.
 */
bool shell_takes_argument(const char *text);

#endif
