/*
 * The log files: stdout and stderr of each attempt, written by a keeper and read by the daemon.
 * A stream that stays empty has no file. Every function blocks.
 */
#ifndef STORE_LOGS_H
#define STORE_LOGS_H

#include <stdint.h>

#include "base/problem.h"

enum log_stream {
	LOG_STDOUT,
	LOG_STDERR,
	LOG_STREAM_COUNT,
};

struct log_name {
	const char *state_directory;
	uint64_t id;
	uint32_t attempt;
	enum log_stream stream;
};

/* Offsets count every byte that the command wrote, stored or not. */
struct log_piece {
	uint64_t missing; /* bytes before the data that were not stored */
	uint8_t *data;	  /* the caller frees it */
	size_t size;
	uint64_t next_offset;
	bool end; /* nothing more is stored at present */
};

/* Reads up to `limit` bytes. It is safe while a keeper writes. */
bool log_read(const struct log_name *name, uint64_t offset, size_t limit, struct log_piece *piece,
	      struct problem *problem);

/* The offset at which the last so many lines begin. */
bool log_find_tail(const struct log_name *name, uint64_t lines, uint64_t *offset,
		   struct problem *problem);

/* Adds up both streams of an attempt, as far as its files tell. */
void log_measure(const char *state_directory, uint64_t id, uint32_t attempt, uint64_t *stored,
		 uint64_t *missing);

/* Removes both streams of one attempt, or with attempt zero of all the job's attempts. */
void log_remove(const char *state_directory, uint64_t id, uint32_t attempt);

/* Goes through the jobs that have logs, in any order. Logs may be removed meanwhile. */
struct log_walk;

/* NULL if there is no memory. */
struct log_walk *log_walk_open(const char *state_directory);

/* The next job's id, or zero after the last. */
uint64_t log_walk_next(struct log_walk *walk);

/* Accepts NULL. */
void log_walk_close(struct log_walk *walk);

#endif
