#include "output/writer.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "output/layout.h"

enum {
	CREATE_TRIES = 5
};

void output_writer_init(struct output_writer *writer, const struct output_name *name,
			uint64_t limit)
{
	*writer = (struct output_writer){.name = *name, .limit = limit, .head = -1};
}

/* Makes the job's directory, or the one so many levels above it. */
static bool make_directory(const struct output_name *name, int levels)
{
	struct output_path path = output_ancestor(name->state_directory, name->id, levels);

	if (mkdir(path.text, 0700) == 0 || errno == EEXIST)
		return true;
	if (errno != ENOENT || levels == OUTPUT_DIRECTORY_DEPTH - 1)
		return false;
	return make_directory(name, levels + 1) && (mkdir(path.text, 0700) == 0 || errno == EEXIST);
}

/* It tries again because output_remove may take a directory away while that is empty. */
int output_create(const struct output_name *name, const char *path, bool beside)
{
	for (int tries = 1;; tries++) {
		const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

		if (file >= 0 || errno != ENOENT || tries == CREATE_TRIES)
			return file;
		if (!make_directory(name, beside ? 1 : 0) && errno != ENOENT)
			return -1;
	}
}

static int create_file(const struct output_name *name, const char *suffix)
{
	return output_create(name, output_file(name, suffix).text,
			     output_lies_beside(name, suffix));
}

static void record_count(struct output_writer *writer, const char *suffix, uint64_t count)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRIu64, count);
	if (!make_directory(&writer->name, 0) ||
	    (symlink(text, output_file(&writer->name, suffix).text) < 0 && errno != EEXIST))
		writer->error = errno;
}

static void notice_removal(struct output_writer *writer)
{
	struct stat status;

	if (writer->head < 0 || fstat(writer->head, &status) < 0 || status.st_nlink > 0)
		return;
	close_scoped(&writer->head);
	if (writer->head_size == 0)
		return;
	writer->removed = writer->head_size;
	writer->head_size = writer->limit = 0;
	writer->error = ENOENT;
	record_count(writer, OUTPUT_REMOVED, writer->removed);
}

/* Returns how many of the bytes the head took. */
static size_t extend_head(struct output_writer *writer, const uint8_t *data, size_t size)
{
	size_t wanted = (size_t)MIN(size, writer->limit - writer->head_size);
	size_t taken = 0;

	if (wanted > 0 && writer->head < 0)
		writer->head = create_file(&writer->name, OUTPUT_HEAD);
	while (taken < wanted) {
		ssize_t count =
			writer->head < 0 ? -1 : write(writer->head, data + taken, wanted - taken);

		if (count < 0) {
			writer->error = errno;
			break;
		}
		taken += (size_t)count;
	}
	writer->head_size += taken;
	return taken;
}

/* How many bytes from an offset up to `end` lie in one piece in the ring. */
static size_t ring_span(uint64_t offset, uint64_t end)
{
	return (size_t)MIN(end - offset, OUTPUT_TAIL_SIZE - offset % OUTPUT_TAIL_SIZE);
}

static void extend_ring(struct output_writer *writer, const uint8_t *data, size_t size)
{
	uint64_t end = writer->length + size;

	if (!writer->ring) {
		writer->ring = malloc(OUTPUT_TAIL_SIZE);
		writer->ring_start = writer->length;
	}
	if (!writer->ring) {
		writer->error = ENOMEM;
		writer->ring_start = writer->length = end;
		return;
	}
	while (writer->length < end) {
		size_t span = ring_span(writer->length, end);

		memcpy(writer->ring + writer->length % OUTPUT_TAIL_SIZE, data, span);
		data += span;
		writer->length += span;
	}
	if (end - writer->ring_start > OUTPUT_TAIL_SIZE)
		writer->ring_start = end - OUTPUT_TAIL_SIZE;
}

/* Moves what it can from the ring to the head, provided that no byte between them is lost. */
static void catch_up(struct output_writer *writer)
{
	while (writer->ring && writer->ring_start == writer->head_size &&
	       writer->head_size < writer->length) {
		size_t span = ring_span(writer->head_size, writer->length);
		size_t taken = extend_head(
			writer, writer->ring + writer->head_size % OUTPUT_TAIL_SIZE, span);

		writer->ring_start += taken;
		if (taken < span)
			return;
	}
}

void output_writer_append(struct output_writer *writer, const void *data, size_t size)
{
	size_t taken = 0;

	notice_removal(writer);
	catch_up(writer);
	if (writer->head_size == writer->length) {
		taken = extend_head(writer, data, size);
		writer->ring_start = writer->length += taken;
	}
	if (taken < size)
		extend_ring(writer, (const uint8_t *)data + taken, size - taken);
}

static bool write_tail(const struct output_writer *writer)
{
	CLEANUP(close_scoped) int file = create_file(&writer->name, OUTPUT_NEXT_TAIL);
	uint64_t header = htole64(writer->ring_start);

	if (file < 0 || !io_write_all(file, &header, sizeof(header)))
		return false;
	for (uint64_t offset = writer->ring_start; offset < writer->length;) {
		size_t span = ring_span(offset, writer->length);

		if (!io_write_all(file, writer->ring + offset % OUTPUT_TAIL_SIZE, span))
			return false;
		offset += span;
	}
	return rename(output_file(&writer->name, OUTPUT_NEXT_TAIL).text,
		      output_file(&writer->name, OUTPUT_TAIL).text) == 0;
}

uint64_t output_writer_visible(const struct output_writer *writer)
{
	return MAX(writer->head_size + writer->removed, writer->tail_end);
}

void output_writer_flush(struct output_writer *writer)
{
	if (writer->removed) /* the note may have been removed in its turn */
		record_count(writer, OUTPUT_REMOVED, writer->removed);
	notice_removal(writer);
	catch_up(writer);
	if (!writer->ring || output_writer_visible(writer) == writer->length)
		return;
	if (write_tail(writer)) {
		writer->tail_start = writer->ring_start;
		writer->tail_end = writer->length;
	} else {
		writer->error = errno;
		unlink(output_file(&writer->name, OUTPUT_NEXT_TAIL).text);
	}
}

void output_writer_close(struct output_writer *writer)
{
	output_writer_flush(writer);
	if (output_writer_visible(writer) < writer->length)
		record_count(writer, OUTPUT_LENGTH, writer->length);
	close_scoped(&writer->head);
	free(TAKE(writer->ring));
}

uint64_t output_writer_stored(const struct output_writer *writer)
{
	return output_stored_size(writer->head_size, writer->tail_start, writer->tail_end);
}
