#include "jobs/model/metrics.h"

#include "jobs/requests/requests.h"
#include "jobs/scheduler.h"
#include "proto/bytes.h"

static const int64_t bounds[BUCKET_COUNT - 1] = {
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

	while (bucket < ARRAY_LENGTH(bounds) && duration > bounds[bucket])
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

static Vix__Histogram describe(struct histogram *histogram)
{
	Vix__Histogram message = VIX__HISTOGRAM__INIT;

	message.n_bounds = ARRAY_LENGTH(bounds);
	message.bounds = (int64_t *)bounds;
	message.n_counts = BUCKET_COUNT;
	message.counts = histogram->counts;
	message.total_seconds = histogram->total / SECOND;
	return message;
}

static void fill_counts(Vix__Metrics *message, const struct metrics *metrics)
{
	for (size_t i = 0; i < message->n_queues; i++) {
		message->waiting_tasks += message->queues[i]->waiting;
		message->pending_tasks += message->queues[i]->queued;
		message->active_tasks += message->queues[i]->running;
	}
	message->submitted_tasks = metrics->submitted;
	message->rejected_tasks = metrics->rejected;
	message->completed_tasks = metrics->in_state[STATE(COMPLETED)];
	message->failed_tasks = metrics->in_state[STATE(FAILED)];
	message->timed_out_tasks = metrics->in_state[STATE(TIMED_OUT)];
	message->cancelled_tasks = metrics->in_state[STATE(CANCELLED)];
	message->skipped_tasks = metrics->in_state[STATE(SKIPPED)];
	message->interrupted_tasks = metrics->in_state[STATE(INTERRUPTED)];
	message->started_at = metrics->started_at;
}

void jobs_metrics(struct ticket *ticket)
{
	struct jobs *jobs = ticket->jobs;
	const struct vix_pool_metrics pool = vix_pool_get_metrics(vix_context_pool(jobs->context));
	Vix__Histogram wait_time = describe(&jobs->metrics.wait_time);
	Vix__Histogram run_time = describe(&jobs->metrics.run_time);
	Vix__Metrics message = VIX__METRICS__INIT;
	Vix__Detail detail = VIX__DETAIL__INIT;
	SCRATCH(arena);

	message.queues = queues_describe(jobs, &arena, &message.n_queues);
	if (!message.queues) {
		ticket_refuse_memory(ticket);
		return;
	}
	fill_counts(&message, &jobs->metrics);
	message.worker_count = pool.worker_count;
	message.idle_workers = pool.idle_workers;
	message.busy_workers = pool.busy_workers;
	message.wait_time = &wait_time;
	message.run_time = &run_time;
	message.phase = drain_phase(&jobs->drain);
	message.storage_error = bytes_of_text(store_trouble(jobs->store));
	detail.metrics = &message;
	ticket_answer(ticket, &detail);
}
