/*
 * Where output lies. A job has a directory for it, such as logs/1/234/1234567, so no directory
 * above it serves over a thousand jobs or directories for a billion jobs. In it, for one stream:
 *
 *	2.stdout	the head: what attempt 2 wrote, from its first byte on
 *	2.stdout.tail	the latest bytes once the head takes no more, after their offset
 *	2.stdout.length	if not even the tail could be stored, a symbolic link whose text is the
 *			number of bytes written: a link needs no room on a full disk
 *	2.stdout.removed  if someone removed the head while it was open, such a link with its size
 *
 * And for both streams, unless the attempt wrote all at one go:
 *
 *	2.timeline	in which order and when they were read; see timeline.h
 *
 * Most jobs need only the heads of their first attempt, and a directory costs more than a file, in
 * time and in space. So those lie beside it, as 1234567.stdout, and it is made only if needed.
 * Format 1 had them inside like the rest.
 *
 * The head only grows, and the tail is replaced whole, so that readers need no lock.
 */
#ifndef OUTPUT_LAYOUT_H
#define OUTPUT_LAYOUT_H

#include <limits.h>

#include "output/output.h"

#define OUTPUT_HEAD ""
#define OUTPUT_TAIL ".tail"
#define OUTPUT_NEXT_TAIL ".next"
#define OUTPUT_LENGTH ".length"
#define OUTPUT_REMOVED ".removed"

enum {
	OUTPUT_DIRECTORY_DEPTH = 4, /* below the state directory */
	OUTPUT_TAIL_SIZE = 1 << 20,
	OUTPUT_TAIL_HEADER_SIZE = sizeof(uint64_t), /* the offset, little-endian */
};

/* Empty if it would be too long, which every system call refuses. */
struct output_path {
	char text[PATH_MAX];
};

struct output_path output_directory(const char *state_directory, uint64_t id);
struct output_path output_file(const struct output_name *name, const char *suffix);
struct output_path output_file_inside(const struct output_name *name, const char *suffix);
struct output_path output_timeline(const struct output_name *name);

/* Whether output_file lies beside the job's directory, and so differs from output_file_inside. */
static inline bool output_lies_beside(const struct output_name *name, const char *suffix)
{
	return name->attempt == 1 && !*suffix;
}

/* The directory so many levels above the job's own. */
struct output_path output_ancestor(const char *state_directory, uint64_t id, int levels);

/* Head and tail may overlap. */
static inline uint64_t output_stored_size(uint64_t head_size, uint64_t tail_start,
					  uint64_t tail_end)
{
	return head_size + MAX(tail_end, head_size) - MAX(tail_start, head_size);
}

#endif
