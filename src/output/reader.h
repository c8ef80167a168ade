/* Reads an attempt's output, both streams together, in the order in which they were captured. */
#ifndef OUTPUT_READER_H
#define OUTPUT_READER_H

#include "output/output.h"

/* Offsets count every byte that the command wrote, stored or not. */
struct output_piece {
	uint64_t missing; /* bytes before the data that were not stored */
	uint8_t *data;	  /* NULL if it is left out */
	size_t size;
	uint64_t next_offset;
	uint64_t head_inode; /* if the data is from the head, or else zero */
};

/* The next so many bytes of one piece. That piece's first span stands for what is missing too. */
struct output_span {
	enum output_stream stream;
	size_t size;
	int64_t time; /* wall time, by which they had been captured; 0 if unknown */
};

struct output_excerpt {
	struct output_piece pieces[OUTPUT_STREAM_COUNT];
	struct output_span *spans;
	size_t span_count;
	bool end; /* it has all that was stored when the read began */
	struct output_totals totals;
};

/*
 * Reads up to `limit` bytes of each stream, whichever the name has. It is safe while a keeper
 * writes. Release the excerpt after a failure too.
 *
 * `open_inode` is zero, or names a file that the client reads itself. If that is the head of
 * standard output, a piece of it has no data, and its size may exceed the limit.
 */
bool output_read(const struct output_name *name, const uint64_t offsets[OUTPUT_STREAM_COUNT],
		 size_t limit, uint64_t open_inode, struct output_excerpt *excerpt,
		 struct problem *problem);

/* Leaves it empty, and at its end. */
void output_excerpt_release(struct output_excerpt *excerpt);

/* The offset at which the last so many lines of one stream begin. */
bool output_find_tail(const struct output_name *name, uint64_t lines, uint64_t *offset,
		      struct problem *problem);

#endif
