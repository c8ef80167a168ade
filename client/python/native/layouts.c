/* The structures of <vix/client.h>, a member to a line. _records.py has their Python types. */
#include "convert.h"

/* What is sent */

static const struct field config_fields[] = {
	{VALUE(vixc_config, socket, text)},
	{VALUE(vixc_config, system, flag)},
	{VALUE(vixc_config, patience, duration)},
	{VALUE(vixc_config, wait_for_daemon, flag)},
	{0},
};
RECORD(config, vixc_config, NULL);

static const struct field need_fields[] = {
	{VALUE(vixc_need, resource, text)},
	{VALUE(vixc_need, count, uint32)},
	{0},
};
RECORD(need, vixc_need, NULL);

static const struct field options_fields[] = {
	{VALUE(vixc_options, queue, text)},
	{VALUE(vixc_options, label, text)},
	{VALUE(vixc_options, key, text)},
	{VALUE(vixc_options, priority, priority)},
	{VALUE(vixc_options, timeout, duration)},
	{VALUE(vixc_options, deadline, time)},
	{VALUE(vixc_options, delay, duration)},
	{VALUE(vixc_options, at, time)},
	{VALUE(vixc_options, every, duration)},
	{VALUE(vixc_options, retries, uint32)},
	{VALUE(vixc_options, backoff, duration)},
	{ARRAY(vixc_options, after, uint64, after_count)},
	{VALUE(vixc_options, allow_after_stop, flag)},
	{VALUE(vixc_options, replace, flag)},
	{VALUE(vixc_options, once, flag)},
	{VALUE(vixc_options, slots, uint32)},
	{VALUE(vixc_options, memory, uint64)},
	{ARRAY(vixc_options, needs, need, need_count)},
	{VALUE(vixc_options, hold, flag)},
	{VALUE(vixc_options, cron, text)},
	{VALUE(vixc_options, zone, text)},
	{ARRAY(vixc_options, after_any, uint64, after_any_count)},
	{ARRAY(vixc_options, no_retry_on, uint32, no_retry_on_count)},
	{0},
};
RECORD(options, vixc_options, NULL);

static const struct field job_fields[] = {
	{VALUE(vixc_job, handler, text)},
	{VALUE(vixc_job, payload, bytes)},
	{POINTER(vixc_job, options, options)},
	{VALUE(vixc_job, arguments, texts)},
	{VALUE(vixc_job, directory, text)},
	{VALUE(vixc_job, environment, texts)},
	{VALUE(vixc_job, variables, texts)},
	{VALUE(vixc_job, descriptors, stdio)},
	{ARRAY(vixc_job, other_descriptors, descriptor, other_descriptor_count)},
	{0},
};
RECORD(job, vixc_job, NULL);

static const struct field log_query_fields[] = {
	{VALUE(vixc_log_query, id, uint64)},
	{VALUE(vixc_log_query, attempt, uint32)},
	{VALUE(vixc_log_query, follow, flag)},
	{VALUE(vixc_log_query, tail, flag)},
	{VALUE(vixc_log_query, lines, uint64)},
	{VALUE(vixc_log_query, direct, flag)},
	{0},
};
RECORD(log_query, vixc_log_query, NULL);

static const struct field filter_fields[] = {
	{VALUE(vixc_filter, states, states)}, {VALUE(vixc_filter, queue, text)},
	{VALUE(vixc_filter, label, text)},    {VALUE(vixc_filter, limit, uint32)},
	{VALUE(vixc_filter, cursor, uint64)}, {VALUE(vixc_filter, latest, flag)},
	{VALUE(vixc_filter, key, text)},      {VALUE(vixc_filter, since, time)},
	{VALUE(vixc_filter, before, time)},   {ARRAY(vixc_filter, ids, uint64, id_count)},
	{VALUE(vixc_filter, brief, flag)},    {0},
};
RECORD(filter, vixc_filter, NULL);

static const struct field changes_fields[] = {
	{POINTER(vixc_changes, job, job)},  {VALUE(vixc_changes, unset, texts)},
	{VALUE(vixc_changes, first, flag)}, {VALUE(vixc_changes, now, flag)},
	{VALUE(vixc_changes, retry, flag)}, {0},
};
RECORD(changes, vixc_changes, NULL);

static const struct field drain_fields[] = {
	{VALUE(vixc_drain, policy, policy)},
	{VALUE(vixc_drain, has_timeout, flag)},
	{VALUE(vixc_drain, timeout, duration)},
	{VALUE(vixc_drain, no_wait, flag)},
	{0},
};
RECORD(drain, vixc_drain, NULL);

/* What comes back */

static const struct field error_fields[] = {
	{VALUE(vixc_error, code, code)},
	{VALUE(vixc_error, message, text)},
	{VALUE(vixc_error, id, uint64)},
	{0},
};
RECORD(error, vixc_error, NULL);

static const struct field holding_fields[] = {
	{VALUE(vixc_holding, resource, text)},
	{VALUE(vixc_holding, item, text)},
	{VALUE(vixc_holding, amount, uint64)},
	{0},
};
RECORD(holding, vixc_holding, "Holding");

static const struct field attempt_fields[] = {
	{VALUE(vixc_attempt, number, uint32)},
	{VALUE(vixc_attempt, state, state)},
	{VALUE(vixc_attempt, started_at, time)},
	{VALUE(vixc_attempt, finished_at, time)},
	{VALUE(vixc_attempt, exit_code, exit_code)},
	{VALUE(vixc_attempt, signal, integer)},
	{VALUE(vixc_attempt, error, text)},
	{VALUE(vixc_attempt, note, text)},
	{VALUE(vixc_attempt, unconfirmed, flag)},
	{VALUE(vixc_attempt, user_time, duration)},
	{VALUE(vixc_attempt, system_time, duration)},
	{VALUE(vixc_attempt, peak_memory, uint64)},
	{VALUE(vixc_attempt, stored_bytes, uint64)},
	{VALUE(vixc_attempt, missing_bytes, uint64)},
	{VALUE(vixc_attempt, progress, text)},
	{VALUE(vixc_attempt, fatal, flag)},
	{VALUE(vixc_attempt, process_id, uint32)},
	{ARRAY(vixc_attempt, holdings, holding, holding_count)},
	{VALUE(vixc_attempt, memory, uint64)},
	{0},
};
RECORD(attempt, vixc_attempt, "Attempt");

static const struct field status_fields[] = {
	{VALUE(vixc_status, id, uint64)},
	{VALUE(vixc_status, state, state)},
	{VALUE(vixc_status, verb, verb)},
	{VALUE(vixc_status, queue, text)},
	{VALUE(vixc_status, handler, text)},
	{VALUE(vixc_status, arguments, texts)},
	{VALUE(vixc_status, directory, text)},
	{VALUE(vixc_status, options, options)},
	{VALUE(vixc_status, submitted_at, time)},
	{VALUE(vixc_status, started_at, time)},
	{VALUE(vixc_status, finished_at, time)},
	{VALUE(vixc_status, due_at, time)},
	{VALUE(vixc_status, attempt_count, uint32)},
	{ARRAY(vixc_status, attempts, attempt, attempts_listed)},
	{VALUE(vixc_status, error, text)},
	{VALUE(vixc_status, reason, text)},
	{VALUE(vixc_status, logs_removed, flag)},
	{VALUE(vixc_status, variables, texts)},
	{0},
};
RECORD(status, vixc_status, "Status");

static const struct field stream_fields[] = {
	{VALUE(vixc_stream, bytes, bytes)},
	{VALUE(vixc_stream, missing, uint64)},
	{0},
};
RECORD(stream, vixc_stream, NULL);

static const struct field output_fields[] = {
	{VALUE(vixc_output, attempt, uint32)},
	{VALUE(vixc_output, out, stream)},
	{VALUE(vixc_output, err, stream)},
	{VALUE(vixc_output, time, time)},
	{0},
};
RECORD(output, vixc_output, NULL);

static const struct field event_fields[] = {
	{VALUE(vixc_event, kind, event_kind)}, {VALUE(vixc_event, time, time)},
	{VALUE(vixc_event, id, uint64)},       {VALUE(vixc_event, state, state)},
	{VALUE(vixc_event, queue, text)},      {VALUE(vixc_event, label, text)},
	{VALUE(vixc_event, key, text)},	       {VALUE(vixc_event, attempt, uint32)},
	{POINTER(vixc_event, ended, attempt)}, {VALUE(vixc_event, error, text)},
	{VALUE(vixc_event, progress, text)},   {VALUE(vixc_event, due_at, time)},
	{VALUE(vixc_event, missed, uint64)},   {0},
};
RECORD(event, vixc_event, "Event");

static const struct field event_batch_fields[] = {
	{ARRAY(vixc_event_batch, items, event, count)},
	{0},
};
RECORD(event_batch, vixc_event_batch, NULL);

static const struct field daemon_fields[] = {
	{VALUE(vixc_daemon, software, text)},	{VALUE(vixc_daemon, socket, text)},
	{VALUE(vixc_daemon, user_id, uint32)},	{VALUE(vixc_daemon, process_id, uint32)},
	{VALUE(vixc_daemon, store_id, uint64)}, {0},
};
RECORD(daemon, vixc_daemon, "Daemon");

static const struct field queue_fields[] = {
	{VALUE(vixc_queue, name, text)},
	{VALUE(vixc_queue, slots, uint32)},
	{VALUE(vixc_queue, paused, flag)},
	{VALUE(vixc_queue, launcher, texts)},
	{VALUE(vixc_queue, waiting, uint64)},
	{VALUE(vixc_queue, queued, uint64)},
	{VALUE(vixc_queue, running, uint64)},
	{VALUE(vixc_queue, completed, uint64)},
	{VALUE(vixc_queue, failed, uint64)},
	{VALUE(vixc_queue, timed_out, uint64)},
	{VALUE(vixc_queue, cancelled, uint64)},
	{VALUE(vixc_queue, skipped, uint64)},
	{VALUE(vixc_queue, interrupted, uint64)},
	{VALUE(vixc_queue, failed_rounds, uint64)},
	{VALUE(vixc_queue, slots_taken, uint64)},
	{VALUE(vixc_queue, start_interval, duration)},
	{0},
};
RECORD(queue, vixc_queue, "Queue");

static const struct field worker_fields[] = {
	{VALUE(vixc_worker, name, text)},
	{VALUE(vixc_worker, processes, uint64)},
	{VALUE(vixc_worker, starting, uint64)},
	{VALUE(vixc_worker, idle, uint64)},
	{VALUE(vixc_worker, busy, uint64)},
	{VALUE(vixc_worker, restarts, uint64)},
	{VALUE(vixc_worker, jobs, uint64)},
	{VALUE(vixc_worker, error, text)},
	{VALUE(vixc_worker, command, texts)},
	{VALUE(vixc_worker, printed, bytes)},
	{0},
};
RECORD(worker, vixc_worker, "Worker");

static const struct field resource_fields[] = {
	{VALUE(vixc_resource, name, text)},
	{VALUE(vixc_resource, total, uint64)},
	{VALUE(vixc_resource, free, uint64)},
	{VALUE(vixc_resource, items, texts)},
	{VALUE(vixc_resource, free_items, texts)},
	{VALUE(vixc_resource, variable, text)},
	{0},
};
RECORD(resource, vixc_resource, "Resource");

static const struct field handler_fields[] = {
	{VALUE(vixc_handler, name, text)},	 {VALUE(vixc_handler, description, text)},
	{VALUE(vixc_handler, plugin, text)},	 {VALUE(vixc_handler, on_loop, flag)},
	{VALUE(vixc_handler, idempotent, flag)}, {VALUE(vixc_handler, pure_wait, flag)},
	{POINTER(vixc_handler, worker, worker)}, {0},
};
RECORD(handler, vixc_handler, "Handler");

static const struct field histogram_fields[] = {
	{ARRAY(vixc_histogram, bounds, duration, bucket_count), .fewer = 1},
	{ARRAY(vixc_histogram, counts, uint64, bucket_count)},
	{VALUE(vixc_histogram, total_seconds, real)},
	{0},
};
RECORD(histogram, vixc_histogram, "Histogram");

static const struct field metrics_fields[] = {
	{VALUE(vixc_metrics, worker_count, uint64)},
	{VALUE(vixc_metrics, idle_workers, uint64)},
	{VALUE(vixc_metrics, busy_workers, uint64)},
	{VALUE(vixc_metrics, waiting_tasks, uint64)},
	{VALUE(vixc_metrics, pending_tasks, uint64)},
	{VALUE(vixc_metrics, active_tasks, uint64)},
	{VALUE(vixc_metrics, submitted_tasks, uint64)},
	{VALUE(vixc_metrics, rejected_tasks, uint64)},
	{VALUE(vixc_metrics, completed_tasks, uint64)},
	{VALUE(vixc_metrics, failed_tasks, uint64)},
	{VALUE(vixc_metrics, timed_out_tasks, uint64)},
	{VALUE(vixc_metrics, cancelled_tasks, uint64)},
	{VALUE(vixc_metrics, skipped_tasks, uint64)},
	{VALUE(vixc_metrics, interrupted_tasks, uint64)},
	{VALUE(vixc_metrics, wait_time, histogram)},
	{VALUE(vixc_metrics, run_time, histogram)},
	{ARRAY(vixc_metrics, queues, queue, queue_count)},
	{VALUE(vixc_metrics, phase, phase)},
	{VALUE(vixc_metrics, started_at, time)},
	{VALUE(vixc_metrics, storage_error, text)},
	{ARRAY(vixc_metrics, workers, worker, worker_total)},
	{ARRAY(vixc_metrics, resources, resource, resource_count)},
	{0},
};
RECORD(metrics, vixc_metrics, "Metrics");

static const struct field tally_fields[] = {
	{VALUE(vixc_tally, count, uint64)},
	{ARRAY(vixc_tally, refusals, error, refusal_count)},
	{VALUE(vixc_tally, unchanged, uint64)},
	{0},
};
RECORD(tally, vixc_tally, NULL);

static const struct field page_fields[] = {
	{ARRAY(vixc_page, jobs, status, count)},
	{VALUE(vixc_page, cursor, uint64)},
	{0},
};
RECORD(page, vixc_page, NULL);

static const struct field queues_fields[] = {
	{ARRAY(vixc_queues, items, queue, count)},
	{ARRAY(vixc_queues, resources, resource, resource_count)},
	{0},
};
RECORD(queues, vixc_queues, NULL);

static const struct field handlers_fields[] = {
	{ARRAY(vixc_handlers, items, handler, count)},
	{0},
};
RECORD(handlers, vixc_handlers, NULL);

static const struct field reply_fields[] = {
	{VALUE(vixc_reply, error, error)},
	{VALUE(vixc_reply, id, uint64)},
	{VALUE(vixc_reply, state, state)},
	{VALUE(vixc_reply, existing, flag)},
	{VALUE(vixc_reply, differs, flag)},
	{VALUE(vixc_reply, payload, bytes)},
	{POINTER(vixc_reply, status, status)},
	{POINTER(vixc_reply, output, output)},
	{POINTER(vixc_reply, events, event_batch)},
	{POINTER(vixc_reply, tally, tally)},
	{POINTER(vixc_reply, page, page)},
	{POINTER(vixc_reply, queues, queues)},
	{POINTER(vixc_reply, handlers, handlers)},
	{POINTER(vixc_reply, metrics, metrics)},
	{POINTER(vixc_reply, daemon, daemon)},
	{VALUE(vixc_reply, needing_restart, texts)},
	{0},
};
RECORD(reply, vixc_reply, NULL);
