/* Puts the layers together, and drives them as each turn of the loop ends. */
#include "jobs/jobs.h"

#include <string.h>

#include "base/cleanup.h"
#include "jobs/dispatch/dispatch.h"
#include "jobs/drain.h"
#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/ending.h"
#include "jobs/lifecycle/rebind.h"
#include "jobs/lifecycle/setup.h"
#include "jobs/lifecycle/verdict.h"
#include "jobs/lifecycle/write.h"
#include "jobs/memory.h"
#include "jobs/model/handlers.h"
#include "jobs/model/history.h"
#include "jobs/model/ids.h"
#include "jobs/model/metrics.h"
#include "jobs/model/queue_setup.h"
#include "jobs/model/resource.h"
#include "jobs/model/table.h"
#include "jobs/recover.h"
#include "jobs/requests/ancestry.h"
#include "jobs/requests/arrival.h"
#include "jobs/requests/events.h"
#include "jobs/requests/logs.h"
#include "jobs/requests/reload.h"
#include "jobs/requests/retry.h"
#include "jobs/requests/wait.h"
#include "jobs/retention.h"
#include "jobs/run/crews.h"
#include "jobs/run/run.h"
#include "jobs/strays.h"
#include "log/log.h"

/* Only this file sees all of it. Each layer gets pointers to the parts that it uses. */
struct jobs {
	struct jobs_events events;
	struct job_settings settings;
	struct database *database; /* the store thread's, after start-up */

	struct model model;
	struct job_table table;
	struct queues queues;
	struct resources resources;
	struct handler_table handlers;
	struct history history;
	struct ids ids;
	struct metrics metrics;

	struct runs runs;

	struct lifecycle lifecycle;
	struct dependencies dependencies;
	struct endings endings;
	struct writes writes;

	struct dispatch dispatch;

	struct service service;
	struct log_reads log_reads;
	struct event_readers event_readers;
	struct idle_waits idle_waits;
	struct retries retries;
	struct ancestries ancestries;
	struct reloads reloads;

	struct drain drain;
	struct pruning pruning;
	struct strays strays;
	struct memory memory;
};

static void end_turn(struct vix_deferred *turn)
{
	struct jobs *jobs = CONTAINER_OF(turn, struct jobs, model.turn);

	endings_flush(&jobs->lifecycle);
	endings_resume_waiters(&jobs->lifecycle);
	dispatch_all(&jobs->dispatch);
	vix_work_flush(jobs->model.context);
	retention_prune_if_due(&jobs->pruning);
	memory_tidy(&jobs->memory);
	events_deliver(&jobs->service);
	waits_check_idle(&jobs->service);
	reloads_check(&jobs->service);
	drain_advance(&jobs->drain);
}

static void conclude_run(void *lifecycle, struct job *job)
{
	verdict_reach(lifecycle, job);
	endings_flush(lifecycle);
}

static void note_trouble(void *data)
{
	struct jobs *jobs = data;
	const char *trouble = store_trouble(jobs->model.store);

	if (trouble)
		log_error("%s; durable jobs are refused until writes work again", trouble);
	else
		log_info("writes work again");
	model_wake(&jobs->model);
	jobs->events.changed(jobs->events.data);
}

static void connect_model(struct jobs *jobs, const struct jobs_setup *setup)
{
	jobs->model = (struct model){
		.context = setup->context,
		.state_directory = setup->state_directory,
		.settings = &jobs->settings,
		.table = &jobs->table,
		.queues = &jobs->queues,
		.resources = &jobs->resources,
		.handlers = &jobs->handlers,
		.history = &jobs->history,
		.ids = &jobs->ids,
		.metrics = &jobs->metrics,
		.phase = &jobs->drain.phase,
		.end_turn = end_turn,
	};
	table_init(&jobs->table);
	jobs->metrics.started_at = clock_wall();
}

static void connect_runs_and_lifecycle(struct jobs *jobs, const struct jobs_setup *setup)
{
	jobs->runs = (struct runs){
		.model = &jobs->model,
		.executors = executors,
		.socket_path = setup->socket_path,
		.ended = conclude_run,
		.data = &jobs->lifecycle,
	};
	jobs->lifecycle = (struct lifecycle){
		.model = &jobs->model,
		.runs = &jobs->runs,
		.dependencies = &jobs->dependencies,
		.endings = &jobs->endings,
		.writes = &jobs->writes,
	};
	memcpy(jobs->lifecycle.seed, &jobs->metrics.started_at, sizeof(jobs->lifecycle.seed));
	jobs->dependencies.looked_up = arrival_resume;
	jobs->dependencies.data = &jobs->service;
	jobs->endings.model = &jobs->model;
}

static void connect_upper_layers(struct jobs *jobs)
{
	dispatch_init(&jobs->dispatch, &jobs->lifecycle);
	jobs->service = (struct service){
		.model = &jobs->model,
		.runs = &jobs->runs,
		.lifecycle = &jobs->lifecycle,
		.dispatch = &jobs->dispatch,
		.log_reads = &jobs->log_reads,
		.event_readers = &jobs->event_readers,
		.idle_waits = &jobs->idle_waits,
		.retries = &jobs->retries,
		.ancestries = &jobs->ancestries,
		.reloads = &jobs->reloads,
	};
	STAILQ_INIT(&jobs->log_reads.line);
	jobs->drain = (struct drain){.service = &jobs->service, .events = &jobs->events};
	jobs->pruning.model = &jobs->model;
	jobs->strays.model = &jobs->model;
	memory_init(&jobs->memory, &jobs->runs);
}

bool jobs_reload(struct jobs *jobs, const struct job_settings *settings, struct problem *problem)
{
	const size_t capacity = (size_t)settings->retention.history;
	struct history_slot *slots = calloc(capacity, sizeof(*slots));
	CLEANUP(supplies_release) struct supplies supplies = {0};

	if (capacity > 0 && !slots)
		return problem_no_memory(problem);
	if (!supplies_prepare(&supplies, &jobs->resources, settings, problem) ||
	    !crews_propose(&jobs->runs, settings, problem) ||
	    !queues_configure(&jobs->model, settings, problem)) {
		crews_settle(&jobs->runs, false);
		free(slots);
		return false;
	}
	supplies_apply(&supplies, &jobs->resources);
	history_resize(&jobs->history, slots, capacity);
	jobs->settings = *settings;
	jobs->settings.queues = NULL;
	jobs->settings.workers = NULL;
	memset(jobs->settings.hooks, 0, sizeof(jobs->settings.hooks));
	jobs->settings.resources = NULL;
	jobs->settings.resource_count = 0;
	jobs->settings.queue_count = jobs->settings.worker_count = 0;
	if (crews_settle(&jobs->runs, true))
		jobs_rebind(&jobs->lifecycle);
	jobs->model.pruning_due = true;
	model_wake(&jobs->model);
	return true;
}

static bool open_store(struct jobs *jobs, struct problem *problem)
{
	struct database *database = database_open(jobs->model.state_directory, problem);
	uint64_t in_use;
	uint64_t stray_output;

	/* All is read before anything is written, so that a damaged store is left as it is. */
	if (!(jobs->database = database) ||
	    !database_get_number(database, NUMBER_IN_USE, &in_use, problem) ||
	    !database_get_number(database, NUMBER_STRAY_OUTPUT, &stray_output, problem) ||
	    !database_last_list(database, &jobs->retries.last_list, problem) ||
	    !queues_recover(&jobs->queues, database, problem) || !runs_open(&jobs->runs, problem) ||
	    !recover_all(&jobs->lifecycle, database, in_use, problem) ||
	    !database_set_number(database, NUMBER_IN_USE, 1, problem) ||
	    !queues_store_lapses(&jobs->queues, database, problem) ||
	    !ids_open(&jobs->ids, database, problem))
		return false;
	jobs->service.store_identity = database_identity(database);
	jobs->model.store = store_new(jobs->model.context, database, problem);
	if (!jobs->model.store)
		return false;
	store_on_trouble(jobs->model.store, note_trouble, jobs);
	recover_replacements(&jobs->lifecycle);
	jobs->strays.possible = in_use || stray_output;
	strays_remove(&jobs->strays);
	return retries_resume(&jobs->service) || problem_no_memory(problem);
}

DEFINE_CLEANUP(struct jobs *, jobs_free)

struct jobs *jobs_new(const struct jobs_setup *setup, struct problem *problem)
{
	CLEANUP(jobs_free_scoped) struct jobs *jobs = calloc(1, sizeof(*jobs));

	if (!jobs) {
		problem_no_memory(problem);
		return NULL;
	}
	jobs->events = setup->events;
	connect_model(jobs, setup);
	connect_runs_and_lifecycle(jobs, setup);
	connect_upper_layers(jobs);
	if (!handlers_init(&jobs->handlers, setup->registry, problem) ||
	    !jobs_reload(jobs, setup->settings, problem) || !open_store(jobs, problem))
		return NULL;
	return TAKE(jobs);
}

static bool record_clean_exit(const struct jobs *jobs, struct problem *problem)
{
	struct database *database = jobs->database;

	return ids_close(&jobs->ids, database, problem) &&
	       database_set_number(database, NUMBER_STRAY_OUTPUT, jobs->strays.possible, problem) &&
	       database_set_number(database, NUMBER_IN_USE, 0, problem);
}

static void close_store(struct jobs *jobs)
{
	struct problem problem;

	endings_resume_waiters(&jobs->lifecycle);
	store_free(jobs->model.store);
	runs_close(&jobs->runs);
	if (jobs->model.store && !record_clean_exit(jobs, &problem))
		log_warning("cannot record the clean exit: %s", problem.text);
	database_close(jobs->database);
}

void jobs_free(struct jobs *jobs)
{
	if (!jobs)
		return;
	jobs->model.closed = true;
	event_source_close(&jobs->event_readers.source);
	close_store(jobs);

	size_t position = index_position(&jobs->table.index, 0);
	struct job *job;

	while ((job = index_next(&jobs->table.index, &position)))
		job_discard(&jobs->lifecycle, job);
	vix_deferred_cancel(&jobs->model.turn);
	vix_timer_cancel(&jobs->memory.timer);
	vix_timer_cancel(&jobs->pruning.timer);
	vix_timer_cancel(&jobs->drain.timer);
	vix_timer_cancel(&jobs->endings.backoff);
	vix_timer_cancel(&jobs->dependencies.backoff);
	dispatch_release(&jobs->dispatch);
	crews_free(&jobs->runs);
	runs_release_spares(&jobs->runs);
	history_resize(&jobs->history, NULL, 0);
	table_release(&jobs->table);
	queues_release(&jobs->queues);
	resources_release(&jobs->resources);
	handlers_release(&jobs->handlers);
	free(jobs);
}

struct service *jobs_service(struct jobs *jobs)
{
	return &jobs->service;
}

static struct drain *drain_of(const struct ticket *ticket)
{
	return &CONTAINER_OF(ticket->service, struct jobs, service)->drain;
}

void jobs_stop(struct ticket *ticket, const Vix__Stop *request, bool exit)
{
	drain_request_stop(drain_of(ticket), ticket, request, exit);
}

void jobs_start(struct ticket *ticket)
{
	drain_request_start(drain_of(ticket), ticket);
}

void jobs_request_reload(struct ticket *ticket, const Vix__Reload *request)
{
	const struct jobs_events *events = drain_of(ticket)->events;
	const char *keys[MOST_RESTART_KEYS + 1] = {0};
	struct problem problem;

	if (drain_of(ticket)->phase.exiting)
		ticket_refuse(
			ticket, ERROR_CODE(WRONG_STATE),
			"vixd is shutting down, and reads its configuration when it next starts");
	else if (!events->reload(events->data, keys, &problem))
		ticket_refuse(ticket, ERROR_CODE(INVALID_ARGUMENT),
			      "not reloaded, so nothing has changed: %s", problem.text);
	else
		reload_await(ticket, request, keys);
}

void jobs_shut_down(struct jobs *jobs, Vix__Policy policy)
{
	drain_shut_down(&jobs->drain, policy);
}

struct jobs_summary jobs_summarize(const struct jobs *jobs)
{
	return (struct jobs_summary){
		.phase = phase_describe(&jobs->drain.phase),
		.exiting = jobs->drain.phase.exiting,
		.done_by = drain_done_by(&jobs->drain),
		.waiting = jobs->table.in_state[STATE(WAITING)],
		.queued = jobs->table.in_state[STATE(QUEUED)],
		.running = jobs->table.in_state[STATE(RUNNING)],
		.storage_trouble = store_trouble(jobs->model.store),
	};
}
