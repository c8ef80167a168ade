/*
 * In which order, and when, the two streams of an attempt were read.
 *
 * A stretch is what came from one stream within TIMELINE_RESOLUTION. Before the first byte of the
 * next is stored, a mark is added to the timeline's file: the time, and the length of each stream
 * so far. What lies past the last mark is dated by its own file, so a command that writes one
 * stretch needs no timeline. Nor is one kept beyond its limit or on a full disk: where marks are
 * lacking, standard output comes first, and the time is that of the last byte.
 */
#ifndef OUTPUT_TIMELINE_H
#define OUTPUT_TIMELINE_H

#include "base/clock.h"
#include "output/output.h"

#define TIMELINE_RESOLUTION (10 * MILLISECOND)

/* In the file, each member is little-endian. */
struct timeline_mark {
	uint64_t time;
	uint64_t lengths[OUTPUT_STREAM_COUNT];
};

/* ---- Writing, which never fails ---- */

struct timeline {
	struct output_name name; /* its stream is that of the latest stretch */
	uint64_t limit, size;	 /* of the file */
	int file;
	int64_t stretch_began_at;    /* 0 before the first */
	struct timeline_mark latest; /* where that stretch ends so far */
};

/* Touches no file. The name's directory is borrowed until timeline_close. */
void timeline_init(struct timeline *timeline, const struct output_name *name, uint64_t limit);

/* Call it before the bytes are stored. `now` is wall time. */
void timeline_note(struct timeline *timeline, enum output_stream stream, size_t size, int64_t now);

/* The size stays valid. */
void timeline_close(struct timeline *timeline);

/* ---- Reading ---- */

struct timeline_reader {
	int file; /* -1 if there is no timeline; the caller closes it */
	uint64_t count;
};

/* These set errno on failure. */
bool timeline_open(struct timeline_reader *reader, const struct output_name *name);
bool timeline_read(const struct timeline_reader *reader, uint64_t first, size_t count,
		   struct timeline_mark marks[]);

/* Finds the first mark at which a stream is longer than its offset, or else the count. */
bool timeline_find(const struct timeline_reader *reader,
		   const uint64_t offsets[OUTPUT_STREAM_COUNT], uint64_t *index);

#endif
