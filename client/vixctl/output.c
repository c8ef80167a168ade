#include "client/vixctl/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vix/client.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/text.h"

static int write_error; /* the errno of the last failed write to standard output */

char *string_format_list(const char *format, va_list arguments)
{
	char *text;

	return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

/* In one write, since jobs may share the descriptor. */
static void say_list(const char *format, va_list arguments)
{
	CLEANUP(free_scoped) char *text = string_format_list(format, arguments);
	char *escaped = string_escape(text);

	fprintf(stderr, "vixctl: %s\n", escaped);
	free(escaped);
}

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_list(format, arguments);
	va_end(arguments);
}

int fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_list(format, arguments);
	va_end(arguments);
	return VIXC_EXIT_ERROR;
}

void *must(void *allocation)
{
	if (allocation)
		return allocation;
	fputs("vixctl: out of memory\n", stderr);
	exit(VIXC_EXIT_ERROR);
}

char *string_format(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *text = string_format_list(format, arguments);

	va_end(arguments);
	return text;
}

char *string_escape(const char *text)
{
	struct string_builder builder;
	size_t size = strlen(text);

	if (text_is_printable(text, size))
		return must(strdup(text));
	text_print_escaped(string_begin(&builder), text, size);
	return string_end(&builder);
}

FILE *string_begin(struct string_builder *builder)
{
	builder->stream = must(open_memstream(&builder->text, &builder->size));
	return builder->stream;
}

char *string_end(struct string_builder *builder)
{
	bool whole = !ferror(builder->stream);

	return must(fclose(builder->stream) == 0 && whole ? builder->text : NULL);
}

static ssize_t write_output(void *cookie UNUSED, const char *data, size_t size)
{
	if (io_write_all(STDOUT_FILENO, data, size))
		return (ssize_t)size;
	write_error = errno;
	return 0;
}

void output_open(void)
{
	stdout = must(fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_output}));
	if (isatty(STDOUT_FILENO))
		setlinebuf(stdout);
}

bool output_flush(struct problem *problem)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return true;
	__fpurge(stdout);
	clearerr(stdout);
	errno = write_error;
	return problem_system(problem, "cannot write to standard output");
}

bool terminal_takes_escapes(int descriptor)
{
	const char *type = getenv("TERM");

	return isatty(descriptor) && !(type && strcmp(type, "dumb") == 0);
}

bool terminal_takes_colour(int descriptor)
{
	const char *refusal = getenv("NO_COLOR");

	return !(refusal && *refusal) && terminal_takes_escapes(descriptor);
}

struct winsize terminal_size(int descriptor)
{
	struct winsize size;

	if (ioctl(descriptor, TIOCGWINSZ, &size) < 0 || size.ws_col == 0 || size.ws_row == 0)
		return (struct winsize){.ws_col = 80, .ws_row = 24};
	return size;
}
