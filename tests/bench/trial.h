/*
 * A trial is one run of one system. It has a process, an environment and an empty working directory
 * of its own, and all that it starts or writes is removed after it. So its code releases nothing,
 * and answers every surprise with err(3).
 */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include <err.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/clock.h"
#include "tests/bench/workload.h"

#define BENCH_MODULES BUILD_DIRECTORY "/tests/bench"
#define BENCH_SOURCES SOURCE_DIRECTORY "/tests/bench"
#define TRIAL_LOG "log" /* takes what the trial's programs print, and is shown if it fails */

enum unit {
	UNIT_RATE, /* for each second; the only one of which more is better */
	UNIT_NANOSECONDS,
	UNIT_BYTES,
};

struct figure {
	const char *name; /* static */
	enum unit unit;
	double value;
};

struct sample {
	struct figure figures[12];
	size_t count;
};

/* False, having said why, if the trial failed or took too long. */
bool trial_run(measure_function *measure, const struct system *system, const struct shape *shape,
	       struct sample *sample);

/* The rest is for use within a trial. */

void record(const char *name, enum unit unit, double value);

/* Elapsed time, and the processor time of the trial and all its descendants. */
struct stopwatch {
	int64_t elapsed;
	int64_t processor;
};

struct stopwatch stopwatch_start(void);

/* Records jobs for each second, and processor time for each job. */
void stopwatch_record(struct stopwatch start, uint64_t jobs);

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size);

/* The same, in memory that forked processes share. */
void *allocate_shared(size_t size);

void expect_count(const char *what, uint64_t found, uint64_t expected);

/* The pause of a loop that polls. */
void nap(void);

#endif
