#ifndef BENCH_COMPARE_H
#define BENCH_COMPARE_H

#include <stddef.h>

#include "tests/bench/workload.h"

enum {
	MAX_RUNS = 99,
};

/* Runs the workload on its systems in turn, and prints the medians. False if a run failed. */
bool compare(const struct workload *workload, size_t runs, bool alone);

#endif
