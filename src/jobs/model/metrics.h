/* Counts since the process began. Those of the states are in the table of jobs. */
#ifndef JOBS_MODEL_METRICS_H
#define JOBS_MODEL_METRICS_H

#include "jobs/model/job.h"

enum {
	BUCKET_COUNT = 11
};

struct histogram {
	uint64_t counts[BUCKET_COUNT];
	double total;
};

struct metrics {
	int64_t started_at;
	uint64_t submitted;
	uint64_t rejected;
	struct histogram wait_time;
	struct histogram run_time;
};

/* The upper end of each bucket but the last. */
extern const int64_t bucket_bounds[BUCKET_COUNT - 1];

void metrics_count_rejection(struct metrics *metrics);
void metrics_count_attempt(struct metrics *metrics, const struct job *job,
			   const Vix__Attempt *attempt);

#endif
