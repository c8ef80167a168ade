/* Memory, text and files. */
#include "base/text.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/queue.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "tests/system/harness/internal.h"

enum {
	EXCERPT_SIZE = 300,
	READ_SIZE = 16384,
};

struct allocation {
	SLIST_ENTRY(allocation) link;
	max_align_t data[];
};

static SLIST_HEAD(, allocation) allocations;

void *allocate(size_t size)
{
	struct allocation *allocation = calloc(1, sizeof(*allocation) + size);

	if (!allocation)
		abort();
	SLIST_INSERT_HEAD(&allocations, allocation, link);
	return allocation->data;
}

/* Frees the data, and gives a lasting copy that a NUL follows. */
static char *keep(char *data, size_t size)
{
	char *copy = memcpy(allocate(size + 1), data, size);

	free(data);
	return copy;
}

char *text_from(const char *format, va_list arguments)
{
	char *formatted;
	int size = vasprintf(&formatted, format, arguments);

	if (size < 0)
		abort();
	return keep(formatted, (size_t)size);
}

char *text(const char *format, ...)
{
	return FORMATTED(format);
}

char *excerpt(const char *whole)
{
	char *data;
	size_t size;
	FILE *stream = open_memstream(&data, &size);

	text_print_escaped(stream, whole, strnlen(whole, EXCERPT_SIZE));
	fclose(stream);
	return keep(data, size);
}

void expect_contains(const char *whole, const char *part)
{
	ck_assert_msg(strstr(whole, part), "\"%s\" is not in \"%s\"", excerpt(part),
		      excerpt(whole));
}

void expect_lacks(const char *whole, const char *part)
{
	ck_assert_msg(!strstr(whole, part), "\"%s\" is in \"%s\"", excerpt(part), excerpt(whole));
}

int count_lines(const char *lines)
{
	int count = 0;

	for (; *lines; lines++)
		count += *lines == '\n';
	return count;
}

/* From the start, and without moving an offset that a writer may share. */
char *descriptor_read(int descriptor, size_t *size)
{
	char buffer[READ_SIZE];
	char *data;
	FILE *stream = open_memstream(&data, size);
	ssize_t count;

	while ((count = pread(descriptor, buffer, sizeof(buffer), ftell(stream))) > 0)
		fwrite(buffer, 1, (size_t)count, stream);
	fclose(stream);
	return keep(data, *size);
}

char *file_read(const char *path)
{
	CLEANUP(close_scoped) int file = open(path, O_RDONLY | O_CLOEXEC);
	size_t size;

	return descriptor_read(file, &size);
}

void file_write(const char *path, const char *contents)
{
	CLEANUP(close_scoped) int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	ck_assert_msg(io_write_all(file, contents, strlen(contents)), "cannot write %s", path);
}

bool file_exists(const char *path)
{
	return access(path, F_OK) == 0;
}
