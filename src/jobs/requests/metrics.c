/* `metrics`. */
#include "jobs/model/metrics.h"

#include "jobs/model/phase.h"
#include "jobs/model/table.h"
#include "jobs/requests/handlers.h"
#include "jobs/requests/queues.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/resources.h"
#include "proto/bytes.h"

static Vix__Histogram describe(struct histogram *histogram)
{
	Vix__Histogram message = VIX__HISTOGRAM__INIT;

	message.n_bounds = ARRAY_LENGTH(bucket_bounds);
	message.bounds = (int64_t *)bucket_bounds;
	message.n_counts = BUCKET_COUNT;
	message.counts = histogram->counts;
	message.total_seconds = histogram->total / SECOND;
	return message;
}

static void fill_counts(Vix__Metrics *message, const struct model *model)
{
	const struct metrics *metrics = model->metrics;
	const uint64_t *in_state = model->table->in_state;

	for (size_t i = 0; i < message->n_queues; i++) {
		message->waiting_tasks += message->queues[i]->waiting;
		message->pending_tasks += message->queues[i]->queued;
		message->active_tasks += message->queues[i]->running;
	}
	message->submitted_tasks = metrics->submitted;
	message->rejected_tasks = metrics->rejected;
	message->completed_tasks = in_state[STATE(COMPLETED)];
	message->failed_tasks = in_state[STATE(FAILED)];
	message->timed_out_tasks = in_state[STATE(TIMED_OUT)];
	message->cancelled_tasks = in_state[STATE(CANCELLED)];
	message->skipped_tasks = in_state[STATE(SKIPPED)];
	message->interrupted_tasks = in_state[STATE(INTERRUPTED)];
	message->started_at = metrics->started_at;
}

void jobs_metrics(struct ticket *ticket)
{
	struct model *model = ticket->service->model;
	const struct vix_pool_metrics pool = vix_pool_get_metrics(vix_context_pool(model->context));
	Vix__Histogram wait_time = describe(&model->metrics->wait_time);
	Vix__Histogram run_time = describe(&model->metrics->run_time);
	Vix__Metrics message = VIX__METRICS__INIT;
	Vix__Detail detail = VIX__DETAIL__INIT;
	SCRATCH(arena);

	message.queues = queues_describe(ticket->service, &arena, &message.n_queues);
	message.workers = workers_describe(ticket->service, &arena, &message.n_workers);
	message.resources = resources_describe(model, &arena, &message.n_resources);
	if (arena.exhausted) {
		ticket_refuse_memory(ticket);
		return;
	}
	fill_counts(&message, model);
	message.worker_count = pool.worker_count;
	message.idle_workers = pool.idle_workers;
	message.busy_workers = pool.busy_workers;
	message.wait_time = &wait_time;
	message.run_time = &run_time;
	message.phase = phase_describe(model->phase);
	message.storage_error = bytes_of_text(store_trouble(model->store));
	detail.metrics = &message;
	ticket_answer(ticket, &detail);
}
