/* One stream of an attempt as it was at one moment. Functions set errno on failure. */
#ifndef OUTPUT_SNAPSHOT_H
#define OUTPUT_SNAPSHOT_H

#include "output/output.h"

/* The bytes of a stream from `start` to `end`, which begin at `position` in a file. */
struct extent {
	int file;
	uint64_t inode;
	uint64_t position;
	uint64_t start, end;
	int64_t written_at;
};

/* The head and the tail may overlap. */
struct snapshot {
	struct extent head, tail;
	uint64_t removed; /* the size of a head that was removed while it was written */
	uint64_t length;
	bool is_undated; /* it is known to be of format 1, whose files say nothing of their lines */
};

#define EMPTY_SNAPSHOT                           \
	{                                        \
		.head.file = -1, .tail.file = -1 \
	}

/* For an empty snapshot, which is to be closed after a failure too. */
bool snapshot_open(struct snapshot *snapshot, const struct output_name *name);

/* The same of a first attempt's head alone, which is all that a job without a directory has. */
bool snapshot_open_beside(struct snapshot *snapshot, const struct output_name *name);

/* Leaves it empty. */
void snapshot_close(struct snapshot *snapshot);

/* When its last byte was stored, or 0 if it is undated. */
int64_t snapshot_time(const struct snapshot *snapshot);

void snapshot_add_up(const struct snapshot *snapshot, struct output_totals *totals);

/* The offset at which the last so many lines begin. */
bool snapshot_find_tail(const struct snapshot *snapshot, uint64_t lines, uint64_t *offset);

bool extent_read(const struct extent *extent, uint64_t offset, void *buffer, size_t size);

#endif
