/* Messages, standard output and the terminal. */
#ifndef VIXCTL_OUTPUT_H
#define VIXCTL_OUTPUT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/macros.h"
#include "base/problem.h"

/* One line on standard error, in which users' bytes stay text. */
void say(const char *format, ...) PRINTF_LIKE(1);

/* The same, and the exit code of vixctl's own failures. */
int fail(const char *format, ...) PRINTF_LIKE(1);

/* Passes on a new allocation. Without one, vixctl exits with a message. */
void *must(void *allocation) __attribute__((returns_nonnull));

/* A string for the caller to free, from a format, with users' bytes escaped, or from a stream. */
char *string_format(const char *format, ...) PRINTF_LIKE(1);
char *string_format_list(const char *format, va_list arguments);
char *string_escape(const char *text);

struct string_builder {
	FILE *stream;
	char *text;
	size_t size;
};

FILE *string_begin(struct string_builder *builder);
char *string_end(struct string_builder *builder);

/* Replaces stdout with a stream that remembers why a write failed, which stdio does not. */
void output_open(void);

/* Whether all that was printed to standard output has arrived. A failure is reported once. */
bool output_flush(struct problem *problem);

bool terminal_takes_escapes(int descriptor);
bool terminal_takes_colour(int descriptor);
struct winsize terminal_size(int descriptor); /* 80 by 24 if it will not say */

static inline const char *plural(unsigned long long count)
{
	return count == 1 ? "" : "s";
}

#endif
