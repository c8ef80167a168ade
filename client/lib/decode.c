#include "client/lib/decode.h"

#include "base/macros.h"
#include "proto/bytes.h"

#define SAME_VALUE(public, generated) _Static_assert((int)(public) == (int)(generated), #public)

SAME_VALUE(VIXC_ERROR_NO_MEMORY, VIX__ERROR_CODE__ERROR_CODE_NO_MEMORY);
SAME_VALUE(VIXC_STATE_INTERRUPTED, VIX__STATE__STATE_INTERRUPTED);
SAME_VALUE(VIXC_VERB_HANDLE, VIX__VERB__VERB_HANDLE);
SAME_VALUE(VIXC_POLICY_INTERRUPT, VIX__POLICY__POLICY_INTERRUPT);
SAME_VALUE(VIXC_EVENT_MISSED, VIX__EVENT_KIND__EVENT_KIND_MISSED);
SAME_VALUE(VIXC_PHASE_STOPPED, VIX__PHASE__PHASE_STOPPED);

/* A copy in the arena of the structure that the remaining arguments initialise. */
#define KEEP(arena, type, ...) arena_copy(arena, &(type){__VA_ARGS__}, sizeof(type))

/* An array in the arena that holds `convert` of each message. */
#define CONVERT_EACH(arena, messages, count, convert)                                      \
	({                                                                                 \
		__typeof__(convert(arena, (messages)[0])) *items =                         \
			arena_zeroed(arena, count, sizeof(convert(arena, (messages)[0]))); \
		for (size_t i = 0; items && i < (count); i++)                              \
			items[i] = convert(arena, (messages)[i]);                          \
		items;                                                                     \
	})

static const char *text(struct arena *arena, ProtobufCBinaryData bytes)
{
	return bytes.len > 0 ? arena_copy(arena, bytes.data, bytes.len) : "";
}

static const char *const *texts(struct arena *arena, const ProtobufCBinaryData *list, size_t count)
{
	const char **copies = arena_zeroed(arena, count + 1, sizeof(*copies));

	for (size_t i = 0; copies && i < count; i++)
		copies[i] = text(arena, list[i]);
	return copies;
}

enum vixc_code decode_code(const Vix__Error *error)
{
	unsigned code = error->code;

	return code > VIXC_OK && code <= VIXC_ERROR_NO_MEMORY ? code : VIXC_ERROR_PROTOCOL;
}

static struct vixc_error error_of(struct arena *arena, const Vix__Error *error)
{
	return (struct vixc_error){decode_code(error), text(arena, error->message), error->id};
}

static struct vixc_need need_of(struct arena *arena, const Vix__Need *need)
{
	return (struct vixc_need){text(arena, need->resource), MAX(need->count, 1)};
}

static struct vixc_options options_of(struct arena *arena, const Vix__Options *options)
{
	return (struct vixc_options){
		.queue = text(arena, options->queue),
		.label = text(arena, options->label),
		.key = text(arena, options->key),
		.priority = options->priority,
		.timeout = options->timeout,
		.deadline = options->deadline,
		.delay = options->delay,
		.at = options->at,
		.every = options->every,
		.retries = options->retries,
		.backoff = options->backoff,
		.replace = options->replace,
		.once = options->once,
		.hold = options->hold,
		.after = arena_copy(arena, options->after, options->n_after * sizeof(uint64_t)),
		.after_count = options->n_after,
		.allow_after_stop = options->allow_after_stop,
		.report = options->report,
		.slots = options->slots,
		.memory = options->memory,
		.needs = CONVERT_EACH(arena, options->needs, options->n_needs, need_of),
		.need_count = options->n_needs,
		.cron = text(arena, options->cron),
		.zone = text(arena, options->zone),
		.after_any = arena_copy(arena, options->after_any,
					options->n_after_any * sizeof(uint64_t)),
		.after_any_count = options->n_after_any,
		.no_retry_on = arena_copy(arena, options->no_retry_on,
					  options->n_no_retry_on * sizeof(uint32_t)),
		.no_retry_on_count = options->n_no_retry_on,
	};
}

static struct vixc_holding holding_of(struct arena *arena, const Vix__Holding *holding)
{
	return (struct vixc_holding){text(arena, holding->resource), text(arena, holding->item),
				     holding->amount};
}

static struct vixc_attempt attempt_of(struct arena *arena, const Vix__Attempt *attempt)
{
	bool exited = attempt->ending_case == VIX__ATTEMPT__ENDING_EXIT_CODE;
	bool killed = attempt->ending_case == VIX__ATTEMPT__ENDING_SIGNAL;

	return (struct vixc_attempt){
		.number = attempt->number,
		.state = decode_state(attempt->state),
		.started_at = attempt->started_at,
		.finished_at = attempt->finished_at,
		.exit_code = exited ? (int)(attempt->exit_code & 0xff) : -1,
		.process_id = attempt->process_id,
		.signal = killed ? (int)(attempt->signal & 0x7f) : 0,
		.error = text(arena, attempt->error),
		.note = text(arena, attempt->note),
		.unconfirmed = attempt->unconfirmed,
		.user_time = attempt->user_time,
		.system_time = attempt->system_time,
		.peak_memory = attempt->peak_memory,
		.stored_bytes = attempt->stored_bytes,
		.missing_bytes = attempt->missing_bytes,
		.holdings = CONVERT_EACH(arena, attempt->holdings, attempt->n_holdings, holding_of),
		.holding_count = attempt->n_holdings,
		.memory = attempt->memory,
		.progress = text(arena, attempt->progress),
		.fatal = attempt->fatal,
	};
}

static struct vixc_status status_of(struct arena *arena, const Vix__Status *status)
{
	static const Vix__Job no_job = VIX__JOB__INIT;
	static const Vix__Command no_command = VIX__COMMAND__INIT;
	static const Vix__Options no_options = VIX__OPTIONS__INIT;
	const Vix__Job *job = status->job ? status->job : &no_job;
	const Vix__Command *command = job->command ? job->command : &no_command;
	size_t listed = status->n_attempts;
	const struct vixc_attempt *attempts =
		CONVERT_EACH(arena, status->attempts, listed, attempt_of);

	return (struct vixc_status){
		.id = status->id,
		.state = decode_state(status->state),
		.verb = (enum vixc_verb)status->verb,
		.queue = text(arena, status->queue),
		.handler = text(arena, job->handler),
		.arguments = texts(arena, command->arguments, command->n_arguments),
		.variables = texts(arena, command->variables, command->n_variables),
		.directory = text(arena, command->directory),
		.options = options_of(arena, job->options ? job->options : &no_options),
		.submitted_at = status->submitted_at,
		.started_at = status->started_at,
		.finished_at = status->finished_at,
		.due_at = status->due_at,
		.attempt_count = status->attempt_count,
		.attempts = attempts,
		.attempts_listed = listed,
		.last_attempt = attempts && listed > 0 ? &attempts[listed - 1] : NULL,
		.error = text(arena, status->error),
		.reason = text(arena, status->reason),
		.logs_removed = status->logs_removed,
	};
}

const struct vixc_status *decode_status(struct arena *arena, const Vix__Status *status)
{
	struct vixc_status copy = status_of(arena, status);

	return arena_copy(arena, &copy, sizeof(copy));
}

const struct vixc_tally *decode_tally(struct arena *arena, const Vix__Tally *tally)
{
	if (!tally)
		return arena_zeroed(arena, 1, sizeof(struct vixc_tally));
	return KEEP(arena, struct vixc_tally, tally->count,
		    CONVERT_EACH(arena, tally->refusals, tally->n_refusals, error_of),
		    tally->n_refusals, tally->unchanged);
}

const struct vixc_page *decode_page(struct arena *arena, const Vix__Page *page)
{
	if (!page)
		return arena_zeroed(arena, 1, sizeof(struct vixc_page));
	return KEEP(arena, struct vixc_page,
		    CONVERT_EACH(arena, page->jobs, page->n_jobs, status_of), page->n_jobs,
		    page->cursor);
}

static struct vixc_event event_of(struct arena *arena, const Vix__Event *event)
{
	return (struct vixc_event){
		.kind = (enum vixc_event_kind)event->kind,
		.time = event->time,
		.id = event->id,
		.state = decode_state(event->state),
		.queue = text(arena, event->queue),
		.label = text(arena, event->label),
		.key = text(arena, event->key),
		.attempt = event->attempt,
		.ended = event->ended ? CONVERT_EACH(arena, &event->ended, 1, attempt_of) : NULL,
		.error = text(arena, event->error),
		.progress = text(arena, event->progress),
		.due_at = event->due_at,
		.missed = event->missed,
	};
}

const struct vixc_event_batch *decode_events(struct arena *arena, const Vix__EventBatch *batch)
{
	return KEEP(arena, struct vixc_event_batch,
		    CONVERT_EACH(arena, batch->events, batch->n_events, event_of), batch->n_events);
}

static struct vixc_queue queue_of(struct arena *arena, const Vix__Queue *queue)
{
	return (struct vixc_queue){
		.name = text(arena, queue->name),
		.slots = queue->slots,
		.paused = queue->paused,
		.launcher = texts(arena, queue->launcher, queue->n_launcher),
		.waiting = queue->waiting,
		.queued = queue->queued,
		.running = queue->running,
		.completed = queue->completed,
		.failed = queue->failed,
		.timed_out = queue->timed_out,
		.cancelled = queue->cancelled,
		.skipped = queue->skipped,
		.interrupted = queue->interrupted,
		.failed_rounds = queue->failed_rounds,
		.slots_taken = queue->slots_taken,
		.start_interval = queue->start_interval,
	};
}

static struct vixc_resource resource_of(struct arena *arena, const Vix__Resource *resource)
{
	return (struct vixc_resource){
		.name = text(arena, resource->name),
		.total = resource->total,
		.free = resource->free,
		.items = texts(arena, resource->items, resource->n_items),
		.free_items = texts(arena, resource->free_items, resource->n_free_items),
		.variable = text(arena, resource->variable),
	};
}

const struct vixc_queues *decode_queues(struct arena *arena, const Vix__Detail *detail)
{
	return KEEP(arena, struct vixc_queues,
		    CONVERT_EACH(arena, detail->queues, detail->n_queues, queue_of),
		    detail->n_queues,
		    CONVERT_EACH(arena, detail->resources, detail->n_resources, resource_of),
		    detail->n_resources);
}

static struct vixc_worker worker_of(struct arena *arena, const Vix__Worker *worker)
{
	return (struct vixc_worker){
		.name = text(arena, worker->name),
		.processes = worker->processes,
		.starting = worker->starting,
		.idle = worker->idle,
		.busy = worker->busy,
		.restarts = worker->restarts,
		.jobs = worker->jobs,
		.error = text(arena, worker->error),
		.command = texts(arena, worker->command, worker->n_command),
		.printed = {text(arena, worker->printed), worker->printed.len},
	};
}

const char *const *decode_reloaded(struct arena *arena, const Vix__Reloaded *reloaded)
{
	return texts(arena, reloaded->needing_restart, reloaded->n_needing_restart);
}

static struct vixc_handler handler_of(struct arena *arena, const Vix__Handler *handler)
{
	return (struct vixc_handler){
		.name = text(arena, handler->name),
		.description = text(arena, handler->description),
		.plugin = text(arena, handler->plugin),
		.on_loop = handler->on_loop,
		.idempotent = handler->idempotent,
		.pure_wait = handler->pure_wait,
		.worker = handler->worker ? CONVERT_EACH(arena, &handler->worker, 1, worker_of)
					  : NULL,
	};
}

const struct vixc_handlers *decode_handlers(struct arena *arena, const Vix__Detail *detail)
{
	return KEEP(arena, struct vixc_handlers,
		    CONVERT_EACH(arena, detail->handlers, detail->n_handlers, handler_of),
		    detail->n_handlers);
}

/* One whose bounds and counts do not fit together has no buckets. */
static struct vixc_histogram histogram_of(struct arena *arena, const Vix__Histogram *histogram)
{
	if (!histogram || histogram->n_counts != histogram->n_bounds + 1)
		return (struct vixc_histogram){0};
	return (struct vixc_histogram){
		.bucket_count = histogram->n_counts,
		.bounds =
			arena_copy(arena, histogram->bounds, histogram->n_bounds * sizeof(int64_t)),
		.counts = arena_copy(arena, histogram->counts,
				     histogram->n_counts * sizeof(uint64_t)),
		.total_seconds = histogram->total_seconds,
	};
}

const struct vixc_metrics *decode_metrics(struct arena *arena, const Vix__Metrics *metrics)
{
	struct vixc_metrics copy = {
		.worker_count = metrics->worker_count,
		.idle_workers = metrics->idle_workers,
		.busy_workers = metrics->busy_workers,
		.waiting_tasks = metrics->waiting_tasks,
		.pending_tasks = metrics->pending_tasks,
		.active_tasks = metrics->active_tasks,
		.submitted_tasks = metrics->submitted_tasks,
		.rejected_tasks = metrics->rejected_tasks,
		.completed_tasks = metrics->completed_tasks,
		.failed_tasks = metrics->failed_tasks,
		.timed_out_tasks = metrics->timed_out_tasks,
		.cancelled_tasks = metrics->cancelled_tasks,
		.skipped_tasks = metrics->skipped_tasks,
		.interrupted_tasks = metrics->interrupted_tasks,
		.wait_time = histogram_of(arena, metrics->wait_time),
		.run_time = histogram_of(arena, metrics->run_time),
		.queues = CONVERT_EACH(arena, metrics->queues, metrics->n_queues, queue_of),
		.queue_count = metrics->n_queues,
		.resources =
			CONVERT_EACH(arena, metrics->resources, metrics->n_resources, resource_of),
		.resource_count = metrics->n_resources,
		.phase = (enum vixc_phase)metrics->phase,
		.started_at = metrics->started_at,
		.storage_error = text(arena, metrics->storage_error),
		.workers = CONVERT_EACH(arena, metrics->workers, metrics->n_workers, worker_of),
		.worker_total = metrics->n_workers,
	};

	return arena_copy(arena, &copy, sizeof(copy));
}

const struct vixc_daemon *decode_daemon(struct arena *arena, const struct vixc_daemon *daemon)
{
	struct vixc_daemon copy = *daemon;

	copy.software = text(arena, bytes_of_text(daemon->software));
	copy.socket = text(arena, bytes_of_text(daemon->socket));
	return arena_copy(arena, &copy, sizeof(copy));
}
