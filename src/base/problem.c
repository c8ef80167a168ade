#include "base/problem.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_list(struct problem *problem, const char *format, va_list arguments)
{
	size_t used = strlen(problem->text);

	vsnprintf(problem->text + used, sizeof(problem->text) - used, format, arguments);
}

PRINTF_LIKE(2) static void append(struct problem *problem, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	append_list(problem, format, arguments);
	va_end(arguments);
}

static void reset(struct problem *problem, int number)
{
	problem->number = number;
	problem->text[0] = '\0';
}

bool problem_set(struct problem *problem, const char *format, ...)
{
	va_list arguments;

	reset(problem, 0);
	va_start(arguments, format);
	append_list(problem, format, arguments);
	va_end(arguments);
	return false;
}

bool problem_system(struct problem *problem, const char *format, ...)
{
	va_list arguments;

	reset(problem, errno);
	va_start(arguments, format);
	append_list(problem, format, arguments);
	va_end(arguments);
	append(problem, ": %s", strerror(problem->number));
	return false;
}

bool problem_prefix(struct problem *problem, const char *format, ...)
{
	const struct problem cause = *problem;
	va_list arguments;

	reset(problem, cause.number);
	va_start(arguments, format);
	append_list(problem, format, arguments);
	va_end(arguments);
	append(problem, ": %s", cause.text);
	return false;
}

bool problem_advise(struct problem *problem, const char *format, ...)
{
	va_list arguments;

	append(problem, "; ");
	va_start(arguments, format);
	append_list(problem, format, arguments);
	va_end(arguments);
	return false;
}

bool problem_no_memory(struct problem *problem)
{
	reset(problem, ENOMEM);
	append(problem, "out of memory");
	return false;
}
