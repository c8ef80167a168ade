/* What the parts of the harness share. */
#ifndef TESTS_SYSTEM_HARNESS_INTERNAL_H
#define TESTS_SYSTEM_HARNESS_INTERNAL_H

#include <stdarg.h>

#include "tests/system/harness.h"

/* The text that a function's format and its further arguments give. */
#define FORMATTED(format)                                       \
	({                                                      \
		va_list arguments;                              \
		va_start(arguments, format);                    \
		char *formatted = text_from(format, arguments); \
		va_end(arguments);                              \
		formatted;                                      \
	})

char *text_from(const char *format, va_list arguments);

/* Zeroed memory that lives until the test ends. */
void *allocate(size_t size);

/* On one line, and short enough for a failure's message. */
char *excerpt(const char *whole);

char *descriptor_read(int descriptor, size_t *size);
void expect_no_sanitizer_report(const char *errors);

/* Collects every child that has ended, orphans too. Returns whether any child remains. */
bool children_reap(void);

/* Returns false if some child is still there when the time is up. */
bool children_await(int64_t duration);

void gates_create(void);
void daemon_dismiss(void);

/* As wire_open, but -1 if no daemon answers. */
int wire_try_open(void);

#endif
