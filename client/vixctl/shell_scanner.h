/* Tells, for each byte of text for a POSIX shell, how the shell will read it. */
#ifndef VIXCTL_SHELL_SCANNER_H
#define VIXCTL_SHELL_SCANNER_H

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
 * means only that the text is nested too deeply.
 */
enum shell_context *shell_scan(const char *text, struct problem *problem);

#endif
