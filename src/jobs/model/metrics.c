#include "jobs/model/metrics.h"

#include "base/macros.h"

const int64_t bucket_bounds[BUCKET_COUNT - 1] = {
	100 * MICROSECOND,
	MILLISECOND,
	10 * MILLISECOND,
	100 * MILLISECOND,
	SECOND,
	10 * SECOND,
	MINUTE,
	10 * MINUTE,
	HOUR,
	DAY,
};

static void observe(struct histogram *histogram, int64_t duration)
{
	size_t bucket = 0;

	while (bucket < ARRAY_LENGTH(bucket_bounds) && duration > bucket_bounds[bucket])
		bucket++;
	histogram->counts[bucket]++;
	histogram->total += (double)MAX(duration, 0);
}

void metrics_count_rejection(struct metrics *metrics)
{
	metrics->submitted++;
	metrics->rejected++;
}

void metrics_count_attempt(struct metrics *metrics, const struct job *job,
			   const Vix__Attempt *attempt)
{
	const int64_t queued_at = job->extra ? job->extra->queued_at : job->submitted_at;

	observe(&metrics->wait_time, attempt->started_at - queued_at);
	observe(&metrics->run_time, attempt->finished_at - attempt->started_at);
}
