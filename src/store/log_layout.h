/*
 * Where logs lie. A job that has written something has a directory, such as logs/1/234/1234567, so
 * no directory above it holds over a thousand entries for a billion jobs. In it, for one stream:
 *
 *	2.stdout	the head: what attempt 2 wrote, from its first byte on
 *	2.stdout.tail	the latest bytes once the head takes no more, after their offset
 *	2.stdout.length	if not even the tail could be stored, a symbolic link whose text is the
 *			number of bytes written: a link needs no room on a full disk
 *
 * The head only grows, and the tail is replaced whole, so that readers need no lock.
 */
#ifndef STORE_LOG_LAYOUT_H
#define STORE_LOG_LAYOUT_H

#include <limits.h>

#include "store/logs.h"

#define LOG_HEAD ""
#define LOG_TAIL ".tail"
#define LOG_NEXT_TAIL ".next"
#define LOG_LENGTH ".length"

enum {
	LOG_DIRECTORY_DEPTH = 4, /* below the state directory */
	LOG_TAIL_SIZE = 1 << 20,
	LOG_TAIL_HEADER_SIZE = sizeof(uint64_t), /* the offset, little-endian */
};

/* Empty if it would be too long, which every system call refuses. */
struct log_path {
	char text[PATH_MAX];
};

struct log_path log_directory(const char *state_directory, uint64_t id);
struct log_path log_file(const struct log_name *name, const char *suffix);

/* The directory so many levels above the job's own. */
struct log_path log_ancestor(const char *state_directory, uint64_t id, int levels);

/* Head and tail may overlap. */
static inline uint64_t log_stored_size(uint64_t head_size, uint64_t tail_start, uint64_t tail_end)
{
	return head_size + MAX(tail_end, head_size) - MAX(tail_start, head_size);
}

#endif
