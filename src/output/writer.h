/*
 * Stores one stream of one attempt: its first `limit` bytes and its last OUTPUT_TAIL_SIZE. Each
 * stream has the limit to itself, so a flood on stdout costs stderr nothing.
 *
 * Writing never fails. What the head does not take, past the limit or on a full disk, goes to a
 * ring in memory, which output_writer_flush stores. If the disk has room again before the ring has
 * wrapped, nothing is lost; otherwise the head ends there for good.
 *
 * If someone removes the head, the writer closes it, which frees its space, and leaves readers a
 * note of its size. Only the tail is stored from then on.
 */
#ifndef OUTPUT_WRITER_H
#define OUTPUT_WRITER_H

#include "output/output.h"

struct output_writer {
	struct output_name name;
	uint64_t limit;
	uint64_t length; /* of all that was written */
	int error;	 /* the errno of the latest failure to store, or 0 */

	int head;
	uint64_t head_size;
	uint64_t removed; /* the size of the head when it was found to be removed, or 0 */
	uint64_t tail_start, tail_end; /* of the tail on disk */

	uint8_t *ring; /* holds offset N at N % OUTPUT_TAIL_SIZE */
	uint64_t ring_start;
};

/* Touches no file. The name's directory is borrowed until output_writer_close. */
void output_writer_init(struct output_writer *writer, const struct output_name *name,
			uint64_t limit);

void output_writer_append(struct output_writer *writer, const void *data, size_t size);

/* The offset up to which readers can follow. If it is less than the length, a flush is due. */
uint64_t output_writer_visible(const struct output_writer *writer);
void output_writer_flush(struct output_writer *writer);

/* Flushes and frees. The counts stay valid. */
void output_writer_close(struct output_writer *writer);

/* How many of the bytes are on disk. */
uint64_t output_writer_stored(const struct output_writer *writer);

/* Opens an empty file in or beside the job's directory, making what it must. Sets errno. */
int output_create(const struct output_name *name, const char *path, bool beside);

#endif
