#include "output/snapshot.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"
#include "output/layout.h"

enum {
	SEARCH_BLOCK_SIZE = 32 << 10
};

void snapshot_close(struct snapshot *snapshot)
{
	close_scoped(&snapshot->head.file);
	close_scoped(&snapshot->tail.file);
	*snapshot = (struct snapshot)EMPTY_SNAPSHOT;
}

/* A file that does not exist is an empty extent. */
static bool open_extent(struct extent *extent, const char *path, uint64_t header_size)
{
	struct stat status;
	uint64_t start = 0;

	extent->file = open(path, O_RDONLY | O_CLOEXEC);
	if (extent->file < 0)
		return errno == ENOENT;
	if (fstat(extent->file, &status) < 0)
		return false;
	if ((uint64_t)status.st_size <= header_size)
		return true;
	if (header_size > 0 && pread(extent->file, &start, sizeof(start), 0) < 0)
		return false;
	extent->written_at = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
	extent->inode = status.st_ino;
	extent->position = header_size;
	extent->start = le64toh(start);
	extent->end = extent->start + (uint64_t)status.st_size - header_size;
	return true;
}

static bool open_head(struct snapshot *snapshot, const struct output_name *name)
{
	struct extent *head = &snapshot->head;

	if (!open_extent(head, output_file(name, OUTPUT_HEAD).text, 0))
		return false;
	if (head->file >= 0 || !output_lies_beside(name, OUTPUT_HEAD))
		return true;
	if (!open_extent(head, output_file_inside(name, OUTPUT_HEAD).text, 0))
		return false;
	snapshot->is_undated = head->file >= 0;
	return true;
}

/* The number in a link's text, or zero if there is no such link. */
static uint64_t read_count(const struct output_name *name, const char *suffix)
{
	char text[32] = "";

	if (readlink(output_file(name, suffix).text, text, sizeof(text) - 1) < 0)
		return 0;
	return strtoull(text, NULL, 10);
}

/* In the reverse of the order of writing, so that a growing part never looks like a gap. */
bool snapshot_open(struct snapshot *snapshot, const struct output_name *name)
{
	uint64_t length = read_count(name, OUTPUT_LENGTH);

	if (!open_extent(&snapshot->tail, output_file(name, OUTPUT_TAIL).text,
			 OUTPUT_TAIL_HEADER_SIZE) ||
	    !open_head(snapshot, name))
		return false;
	if (snapshot->head.file < 0)
		snapshot->removed = read_count(name, OUTPUT_REMOVED);
	length = MAX(length, snapshot->removed);
	snapshot->length = MAX(length, MAX(snapshot->head.end, snapshot->tail.end));
	return true;
}

bool snapshot_open_beside(struct snapshot *snapshot, const struct output_name *name)
{
	if (!open_extent(&snapshot->head, output_file(name, OUTPUT_HEAD).text, 0))
		return false;
	snapshot->length = snapshot->head.end;
	return true;
}

int64_t snapshot_time(const struct snapshot *snapshot)
{
	return snapshot->is_undated ? 0 : MAX(snapshot->head.written_at, snapshot->tail.written_at);
}

void snapshot_add_up(const struct snapshot *snapshot, struct output_totals *totals)
{
	totals->stored +=
		output_stored_size(snapshot->head.end, snapshot->tail.start, snapshot->tail.end);
	totals->removed += snapshot->removed;
	totals->length += snapshot->length;
}

bool extent_read(const struct extent *extent, uint64_t offset, void *buffer, size_t size)
{
	return io_read_at(extent->file, buffer, size, extent->position + offset - extent->start);
}

/* Moves `offset` back within an extent until it has met so many newlines, and stops after one. */
static bool search_back(const struct extent *extent, uint64_t *offset, uint64_t *newlines)
{
	char block[SEARCH_BLOCK_SIZE];

	while (*newlines > 0 && *offset > extent->start && *offset <= extent->end) {
		size_t size = (size_t)MIN(sizeof(block), *offset - extent->start);

		*offset -= size;
		if (!extent_read(extent, *offset, block, size))
			return false;
		for (; *newlines > 0 && size > 0; size--)
			if (block[size - 1] == '\n' && --*newlines == 0)
				*offset += size;
	}
	return true;
}

bool snapshot_find_tail(const struct snapshot *snapshot, uint64_t lines, uint64_t *offset)
{
	*offset = snapshot->length;
	if (lines == 0 || snapshot->length == 0)
		return true;

	/* A newline at the very end begins no line. */
	*offset = MIN(snapshot->length - 1, MAX(snapshot->head.end, snapshot->tail.end));
	if (!search_back(&snapshot->tail, offset, &lines))
		return false;
	if (lines > 0)
		*offset = MIN(*offset, snapshot->head.end);
	return search_back(&snapshot->head, offset, &lines);
}
