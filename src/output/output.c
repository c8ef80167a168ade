#include "output/output.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "output/layout.h"

enum {
	SEARCH_BLOCK_SIZE = 32 << 10
};

/* The bytes of a stream from `start` to `end`, which begin at `position` in a file. */
struct extent {
	int file;
	uint64_t position;
	uint64_t start, end;
};

/* A stream as it was at one moment. The head and the tail may overlap. */
struct snapshot {
	struct extent head, tail;
	uint64_t removed; /* the size of a head that was removed while it was written */
	uint64_t length;
};

#define EMPTY_SNAPSHOT                           \
	{                                        \
		.head.file = -1, .tail.file = -1 \
	}

static void snapshot_close(struct snapshot *snapshot)
{
	close_scoped(&snapshot->head.file);
	close_scoped(&snapshot->tail.file);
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
	extent->position = header_size;
	extent->start = le64toh(start);
	extent->end = extent->start + (uint64_t)status.st_size - header_size;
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
static bool snapshot_open(struct snapshot *snapshot, const struct output_name *name)
{
	uint64_t length = read_count(name, OUTPUT_LENGTH);

	if (!open_extent(&snapshot->tail, output_file(name, OUTPUT_TAIL).text,
			 OUTPUT_TAIL_HEADER_SIZE) ||
	    !open_extent(&snapshot->head, output_file(name, OUTPUT_HEAD).text, 0))
		return false;
	if (snapshot->head.file < 0)
		snapshot->removed = read_count(name, OUTPUT_REMOVED);
	length = MAX(length, snapshot->removed);
	snapshot->length = MAX(length, MAX(snapshot->head.end, snapshot->tail.end));
	return true;
}

static bool read_extent(const struct extent *extent, uint64_t offset, void *buffer, size_t size)
{
	off_t position = (off_t)(extent->position + offset - extent->start);
	ssize_t count = pread(extent->file, buffer, size, position);

	if (count >= 0 && (size_t)count < size)
		errno = EIO;
	return count == (ssize_t)size;
}

static bool cannot_read(const struct output_name *name, struct problem *problem)
{
	return problem_system(problem, "cannot read %s", output_file(name, OUTPUT_HEAD).text);
}

bool output_read(const struct output_name *name, uint64_t offset, size_t limit,
		 struct output_piece *piece, struct problem *problem)
{
	CLEANUP(snapshot_close) struct snapshot snapshot = EMPTY_SNAPSHOT;
	CLEANUP(free_scoped) uint8_t *data = NULL;

	*piece = (struct output_piece){.next_offset = offset};
	if (!snapshot_open(&snapshot, name))
		return cannot_read(name, problem);

	const struct extent *extent = offset < snapshot.head.end ? &snapshot.head : &snapshot.tail;
	bool stored = offset < extent->end;
	uint64_t start = MAX(offset, stored ? extent->start : snapshot.length);
	size_t size = stored ? (size_t)MIN(limit, extent->end - start) : 0;

	if (size > 0 && !(data = malloc(size)))
		return problem_no_memory(problem);
	if (size > 0 && !read_extent(extent, start, data, size))
		return cannot_read(name, problem);
	*piece = (struct output_piece){
		.missing = start - offset,
		.data = TAKE(data),
		.size = size,
		.next_offset = start + size,
		.end = start + size >= snapshot.length,
	};
	return true;
}

/* Moves `offset` back within an extent until it has met so many newlines, and stops after one. */
static bool search_back(const struct extent *extent, uint64_t *offset, uint64_t *newlines)
{
	char block[SEARCH_BLOCK_SIZE];

	while (*newlines > 0 && *offset > extent->start && *offset <= extent->end) {
		size_t size = (size_t)MIN(sizeof(block), *offset - extent->start);

		*offset -= size;
		if (!read_extent(extent, *offset, block, size))
			return false;
		for (const char *found; *newlines > 0 && (found = memrchr(block, '\n', size));) {
			size = (size_t)(found - block);
			if (--*newlines == 0)
				*offset += size + 1;
		}
	}
	return true;
}

bool output_find_tail(const struct output_name *name, uint64_t lines, uint64_t *offset,
		      struct problem *problem)
{
	CLEANUP(snapshot_close) struct snapshot snapshot = EMPTY_SNAPSHOT;

	if (!snapshot_open(&snapshot, name))
		return cannot_read(name, problem);
	*offset = snapshot.length;
	if (lines == 0 || snapshot.length == 0)
		return true;

	/* A newline at the very end begins no line. */
	*offset = MIN(snapshot.length - 1, MAX(snapshot.head.end, snapshot.tail.end));
	if (!search_back(&snapshot.tail, offset, &lines))
		return cannot_read(name, problem);
	if (lines > 0)
		*offset = MIN(*offset, snapshot.head.end);
	return search_back(&snapshot.head, offset, &lines) || cannot_read(name, problem);
}

/* Of both streams of an attempt. */
struct totals {
	uint64_t stored, removed, length;
	bool partial; /* a file could not be read */
};

static struct totals add_up(const char *state_directory, uint64_t id, uint32_t attempt)
{
	struct output_name name = {state_directory, id, attempt, OUTPUT_STDOUT};
	struct totals totals = {0};

	for (; name.stream < OUTPUT_STREAM_COUNT; name.stream++) {
		CLEANUP(snapshot_close) struct snapshot snapshot = EMPTY_SNAPSHOT;

		if (!snapshot_open(&snapshot, &name)) {
			totals.partial = true;
			continue;
		}
		totals.stored += output_stored_size(snapshot.head.end, snapshot.tail.start,
						    snapshot.tail.end);
		totals.removed += snapshot.removed;
		totals.length += snapshot.length;
	}
	return totals;
}

void output_measure(const char *state_directory, uint64_t id, uint32_t attempt, uint64_t *stored,
		    uint64_t *missing)
{
	const struct totals totals = add_up(state_directory, id, attempt);

	*stored = totals.stored;
	*missing = totals.length - totals.stored;
}

static uint64_t shortfall(uint64_t expected, uint64_t found)
{
	return expected > found ? expected - found : 0;
}

/* The lengths matter when the record counts bytes as missing, and no file tells of them any more.
 */
uint64_t output_count_lost(const char *state_directory, uint64_t id, uint32_t attempt,
			   uint64_t recorded_stored, uint64_t recorded_missing)
{
	const struct totals found = add_up(state_directory, id, attempt);

	if (found.partial)
		return found.removed;
	return found.removed + MAX(shortfall(recorded_stored, found.stored),
				   shortfall(recorded_stored + recorded_missing, found.length));
}

void output_remove(const char *state_directory, uint64_t id, uint32_t attempt)
{
	DIR *directory = opendir(output_directory(state_directory, id).text);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.' &&
		    (attempt == 0 || strtoul(entry->d_name, NULL, 10) == attempt))
			unlinkat(dirfd(directory), entry->d_name, 0);
	closedir(directory);

	/* Directories go once they are empty, all but the top one. */
	for (int levels = 0; levels < OUTPUT_DIRECTORY_DEPTH - 1; levels++)
		if (rmdir(output_ancestor(state_directory, id, levels).text) < 0)
			break;
}

struct output_walk *output_walk_open(const char *state_directory)
{
	struct output_path top = output_ancestor(state_directory, 0, OUTPUT_DIRECTORY_DEPTH - 1);

	return (struct output_walk *)fts_open((char *[]){top.text, NULL},
					      FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
}

uint64_t output_walk_next(struct output_walk *walk)
{
	for (FTSENT *entry; (entry = fts_read((FTS *)walk));) {
		if (entry->fts_info != FTS_D || entry->fts_level < OUTPUT_DIRECTORY_DEPTH - 1)
			continue;
		fts_set((FTS *)walk, entry, FTS_SKIP);

		const uint64_t id = strtoull(entry->fts_name, NULL, 10);

		if (id > 0)
			return id;
	}
	return 0;
}

void output_walk_close(struct output_walk *walk)
{
	if (walk)
		fts_close((FTS *)walk);
}
