/*
 * Tells the next daemon what is known only after a start is on record: which calls had really
 * begun, and which slot number each command has.
 *
 * A call's thread sets a mark in a shared mapping of a file, just before the handler. That costs no
 * system call, and outlives a crash in the page cache. It is never synced, so the file proves
 * something only in the boot that it names.
 */
#ifndef JOBS_RUN_MARKS_H
#define JOBS_RUN_MARKS_H

#include <stdint.h>

enum mark_state {
	MARK_NOT_BEGUN,
	MARK_BEGUN,
	MARK_IN_DOUBT, /* a command's mark is this plus its slot number */
};

struct marks;

/* Reads what the last daemon left. NULL only if there is no memory. */
struct marks *marks_open(const char *state_directory);

/* Until marks_publish: what became of an attempt under the last daemon. */
enum mark_state marks_recall(const struct marks *marks, uint64_t id, uint32_t attempt);

/* Likewise. Zero if it had none, or that is not known. */
uint32_t marks_recall_slot(const struct marks *marks, uint64_t id, uint32_t attempt);

/* Replaces the last daemon's file, once each attempt that is taken up has a mark in the new one. */
void marks_publish(struct marks *marks);

/*
 * The number of a new mark. Without room for it this is zero, which the two functions below accept,
 * and the file proves nothing from then on.
 */
uint32_t mark_take(struct marks *marks, uint64_t id, uint32_t attempt, uint32_t state);

/* Where any thread may store MARK_BEGUN. NULL for zero. */
_Atomic uint32_t *mark_state(struct marks *marks, uint32_t number);

/* Once a call's outcome is on disk, or a command gives up its number. */
void mark_release(struct marks *marks, uint32_t number);

/* Accepts NULL. */
void marks_close(struct marks *marks);

#endif
