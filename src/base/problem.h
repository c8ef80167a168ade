/*
 * A failure that a person will read. A function that can fail this way takes a struct problem last,
 * and returns false, NULL or -1 after filling it in. Its callers add context on the way up.
 */
#ifndef BASE_PROBLEM_H
#define BASE_PROBLEM_H

#include <stdbool.h>

#include "base/macros.h"

struct problem {
	int number; /* the errno behind it, or 0 */
	char text[1024];
};

/* Each returns false, so that a caller can return what it returns. */
bool problem_set(struct problem *problem, const char *format, ...) PRINTF_LIKE(2);

/* "TEXT: what errno says". */
bool problem_system(struct problem *problem, const char *format, ...) PRINTF_LIKE(2);

/* "TEXT: the problem so far". */
bool problem_prefix(struct problem *problem, const char *format, ...) PRINTF_LIKE(2);

/* "the problem so far; TEXT", where TEXT is the next step. */
bool problem_advise(struct problem *problem, const char *format, ...) PRINTF_LIKE(2);

bool problem_no_memory(struct problem *problem);

#endif
