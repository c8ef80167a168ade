#include "store/log_layout.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
	FAN_OUT = 1000
};

PRINTF_LIKE(1) static struct log_path format_path(const char *format, ...)
{
	struct log_path path;
	va_list arguments;

	va_start(arguments, format);
	if (vsnprintf(path.text, sizeof(path.text), format, arguments) >= (int)sizeof(path.text))
		path.text[0] = '\0';
	va_end(arguments);
	return path;
}

struct log_path log_directory(const char *state_directory, uint64_t id)
{
	return format_path("%s/logs/%" PRIu64 "/%" PRIu64 "/%" PRIu64, state_directory,
			   id / FAN_OUT / FAN_OUT, id / FAN_OUT % FAN_OUT, id);
}

struct log_path log_file(const struct log_name *name, const char *suffix)
{
	struct log_path directory = log_directory(name->state_directory, name->id);

	if (!directory.text[0])
		return directory;
	return format_path("%s/%" PRIu32 ".%s%s", directory.text, name->attempt,
			   name->stream == LOG_STDOUT ? "stdout" : "stderr", suffix);
}

struct log_path log_ancestor(const char *state_directory, uint64_t id, int levels)
{
	struct log_path path = log_directory(state_directory, id);

	for (char *slash; levels > 0 && (slash = strrchr(path.text, '/')); levels--)
		*slash = '\0';
	return path;
}
