/*
 * Job output: stdout and stderr of each attempt, written by a keeper and read by the daemon.
 * A stream that stays empty has no file. Every function blocks.
 */
#ifndef OUTPUT_OUTPUT_H
#define OUTPUT_OUTPUT_H

#include <stdint.h>
#include <sys/types.h>

#include "base/problem.h"

enum output_stream {
	OUTPUT_STDOUT,
	OUTPUT_STDERR,
	OUTPUT_STREAM_COUNT,
};

struct output_name {
	const char *state_directory;
	uint64_t id;
	uint32_t attempt;
	enum output_stream stream;
};

/* Of both streams of an attempt, as its files tell. */
struct output_totals {
	uint64_t stored, removed, length;
};

/* Adds up both streams of an attempt, as far as its files tell. */
void output_measure(const char *state_directory, uint64_t id, uint32_t attempt, uint64_t *stored,
		    uint64_t *missing);

/* How much of both streams that process has open, even if it was removed. Zero if unknown. */
uint64_t output_measure_open(const struct output_name *name, pid_t writer);

/*
 * How many bytes of an attempt's output have gone from the disk, as far as can be told from its
 * files and from the counts in its record. While it runs, output_measure_open stands in for those.
 */
uint64_t output_count_lost(const struct output_totals *found, uint64_t recorded_stored,
			   uint64_t recorded_missing);

/* Removes both streams of one attempt, or with attempt zero of all the job's attempts. */
void output_remove(const char *state_directory, uint64_t id, uint32_t attempt);

/*
 * Goes through the jobs that have output, in any order and some more than once. Output may be
 * removed meanwhile.
 */
struct output_walk;

/* NULL if there is no memory. */
struct output_walk *output_walk_open(const char *state_directory);

/* The next job's id, or zero after the last. */
uint64_t output_walk_next(struct output_walk *walk);

/* Accepts NULL. */
void output_walk_close(struct output_walk *walk);

#endif
