#include "output/layout.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
	FAN_OUT = 1000
};

PRINTF_LIKE(1) static struct output_path format_path(const char *format, ...)
{
	struct output_path path;
	va_list arguments;

	va_start(arguments, format);
	if (vsnprintf(path.text, sizeof(path.text), format, arguments) >= (int)sizeof(path.text))
		path.text[0] = '\0';
	va_end(arguments);
	return path;
}

struct output_path output_directory(const char *state_directory, uint64_t id)
{
	return format_path("%s/logs/%" PRIu64 "/%" PRIu64 "/%" PRIu64, state_directory,
			   id / FAN_OUT / FAN_OUT, id / FAN_OUT % FAN_OUT, id);
}

static struct output_path attempt_file(const struct output_name *name, const char *kind,
				       const char *suffix)
{
	struct output_path directory = output_directory(name->state_directory, name->id);

	if (!directory.text[0])
		return directory;
	return format_path("%s/%" PRIu32 ".%s%s", directory.text, name->attempt, kind, suffix);
}

static const char *stream_name(const struct output_name *name)
{
	return name->stream == OUTPUT_STDOUT ? "stdout" : "stderr";
}

struct output_path output_file_inside(const struct output_name *name, const char *suffix)
{
	return attempt_file(name, stream_name(name), suffix);
}

struct output_path output_file(const struct output_name *name, const char *suffix)
{
	if (!output_lies_beside(name, suffix))
		return output_file_inside(name, suffix);

	struct output_path directory = output_directory(name->state_directory, name->id);

	return directory.text[0] ? format_path("%s.%s", directory.text, stream_name(name))
				 : directory;
}

struct output_path output_timeline(const struct output_name *name)
{
	return attempt_file(name, "timeline", "");
}

struct output_path output_ancestor(const char *state_directory, uint64_t id, int levels)
{
	struct output_path path = output_directory(state_directory, id);

	for (char *slash; levels > 0 && (slash = strrchr(path.text, '/')); levels--)
		*slash = '\0';
	return path;
}
