#include "jobs/jobs.h"

#include "jobs/memory.h"
#include "jobs/recover.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/wait.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"
#include "log/log.h"
#include "proto/bytes.h"

static void end_turn(struct vix_deferred *turn)
{
	struct jobs *jobs = CONTAINER_OF(turn, struct jobs, turn);

	endings_flush(jobs);
	dispatch_all(jobs);
	vix_work_flush(jobs->context);
	retention_prune_if_due(jobs);
	memory_tidy(jobs);
	waits_check_idle(jobs);
	drain_advance(jobs);
}

void scheduler_wake(struct jobs *jobs)
{
	if (!jobs->closed)
		vix_defer(jobs->context, &jobs->turn, end_turn);
}

void scheduler_wake_last(struct jobs *jobs)
{
	vix_deferred_cancel(&jobs->turn);
	scheduler_wake(jobs);
}

static void note_trouble(void *data)
{
	struct jobs *jobs = data;
	const char *trouble = store_trouble(jobs->store);

	if (trouble)
		log_error("%s; durable jobs are refused until writes work again", trouble);
	else
		log_info("writes work again");
	scheduler_wake(jobs);
	jobs->events.changed(jobs->events.data);
}

bool jobs_reload(struct jobs *jobs, const struct job_settings *settings, struct problem *problem)
{
	const size_t capacity = settings->retention.history;
	struct history_slot *slots = calloc(capacity, sizeof(*slots));

	if (capacity > 0 && !slots)
		return problem_no_memory(problem);
	if (!queues_configure(jobs, settings, problem)) {
		free(slots);
		return false;
	}
	history_resize(&jobs->history, slots, capacity);
	jobs->settings = *settings;
	jobs->settings.queues = NULL;
	jobs->settings.queue_count = 0;
	retention_note_due(jobs);
	return true;
}

static bool describe_plain_call(struct handler_use *use)
{
	Vix__Job job = VIX__JOB__INIT;

	job.handler = bytes_of_text(use->handler->name);
	use->description.data = malloc(vix__job__get_packed_size(&job));
	if (use->description.data)
		use->description.len = vix__job__pack(&job, use->description.data);
	return use->description.data != NULL;
}

static bool prepare_handlers(struct jobs *jobs, struct problem *problem)
{
	const uint32_t count = registry_count(jobs->registry);

	if (count >= HANDLER_MISSING)
		return problem_set(problem, "there are too many handlers; load fewer plugins");
	jobs->handlers = calloc(count, sizeof(*jobs->handlers));
	if (!jobs->handlers)
		return problem_no_memory(problem);
	jobs->handler_count = count;
	for (uint32_t i = 0; i < count; i++) {
		jobs->handlers[i].handler = registry_get(jobs->registry, i);
		jobs->handlers[i].cost = WINDOW_TIME;
		if (!describe_plain_call(&jobs->handlers[i]))
			return problem_no_memory(problem);
	}
	return true;
}

static bool open_store(struct jobs *jobs, const char *socket_path, struct problem *problem)
{
	uint64_t in_use;
	uint64_t stray_logs;

	/* All is read before anything is written, so that a damaged store is left as it is. */
	if (!(jobs->database = database_open(jobs->state_directory, problem)) ||
	    !database_get_number(jobs->database, NUMBER_IN_USE, &in_use, problem) ||
	    !database_get_number(jobs->database, NUMBER_STRAY_LOGS, &stray_logs, problem) ||
	    !queues_recover(jobs, problem) ||
	    !(jobs->keepers = keepers_new(jobs->context, jobs->state_directory, socket_path,
					  &run_keeper_events, problem)) ||
	    !recover_all(jobs, in_use, problem) ||
	    !database_set_number(jobs->database, NUMBER_IN_USE, 1, problem) ||
	    !ids_open(&jobs->ids, jobs->database, problem))
		return false;
	jobs->store_identity = database_identity(jobs->database);
	jobs->store = store_new(jobs->context, jobs->database, problem);
	if (!jobs->store)
		return false;
	store_on_trouble(jobs->store, note_trouble, jobs);
	jobs->strays.possible = in_use || stray_logs;
	strays_remove(jobs);
	return true;
}

DEFINE_CLEANUP(struct jobs *, jobs_free)

struct jobs *jobs_new(const struct jobs_setup *setup, struct problem *problem)
{
	CLEANUP(jobs_free_scoped) struct jobs *jobs = calloc(1, sizeof(*jobs));

	if (!jobs) {
		problem_no_memory(problem);
		return NULL;
	}
	jobs->context = setup->context;
	jobs->registry = setup->registry;
	jobs->state_directory = setup->state_directory;
	jobs->events = setup->events;
	jobs->metrics.started_at = clock_wall();
	TAILQ_INIT(&jobs->endings.list);
	STAILQ_INIT(&jobs->reads.line);
	memory_prepare();
	dispatch_init(jobs);
	if (!prepare_handlers(jobs, problem) || !jobs_reload(jobs, setup->settings, problem) ||
	    !open_store(jobs, setup->socket_path, problem))
		return NULL;
	return TAKE(jobs);
}

static bool record_clean_exit(const struct jobs *jobs, struct problem *problem)
{
	struct database *database = jobs->database;

	return ids_close(&jobs->ids, database, problem) &&
	       database_set_number(database, NUMBER_STRAY_LOGS, jobs->strays.possible, problem) &&
	       database_set_number(database, NUMBER_IN_USE, 0, problem);
}

static void close_store(struct jobs *jobs)
{
	const bool was_open = jobs->store != NULL;
	struct problem problem;

	store_free(jobs->store);
	keepers_free(jobs->keepers);
	if (was_open && !record_clean_exit(jobs, &problem))
		log_warning("cannot record the clean exit: %s", problem.text);
	database_close(jobs->database);
}

void jobs_free(struct jobs *jobs)
{
	if (!jobs)
		return;
	jobs->closed = true;
	close_store(jobs);

	size_t position = index_position(&jobs->index, 0);
	struct job *job;

	while ((job = index_next(&jobs->index, &position)))
		job_discard(jobs, job);
	vix_deferred_cancel(&jobs->turn);
	vix_timer_cancel(&jobs->trim);
	vix_timer_cancel(&jobs->paging.rest);
	vix_timer_cancel(&jobs->endings.retry);
	vix_timer_cancel(&jobs->pruning.timer);
	vix_timer_cancel(&jobs->drain.timer);
	dispatch_release(jobs);
	history_resize(&jobs->history, NULL, 0);
	index_release(&jobs->index);
	assorted_release(&jobs->spares);
	queues_release(&jobs->queues);
	for (size_t i = 0; i < jobs->handler_count; i++)
		free(jobs->handlers[i].description.data);
	free(jobs->handlers);
	free(jobs);
}

struct jobs_summary jobs_summarize(const struct jobs *jobs)
{
	return (struct jobs_summary){
		.phase = drain_phase(&jobs->drain),
		.exiting = jobs->drain.exiting,
		.done_by = drain_done_by(jobs),
		.waiting = jobs->metrics.in_state[STATE(WAITING)],
		.queued = jobs->metrics.in_state[STATE(QUEUED)],
		.running = jobs->metrics.in_state[STATE(RUNNING)],
		.storage_trouble = store_trouble(jobs->store),
	};
}

uint64_t jobs_store_identity(const struct jobs *jobs)
{
	return jobs->store_identity;
}

static Vix__Handler *describe_handler(const struct handler *handler, struct arena *arena)
{
	Vix__Handler *message = arena_message(arena, &vix__handler__descriptor);

	if (!message)
		return NULL;
	message->name = bytes_of_text(handler->name);
	message->description = bytes_of_text(handler->description);
	message->plugin = bytes_of_text(handler->plugin);
	message->on_loop = handler->on_loop;
	message->idempotent = handler->idempotent;
	message->pure_wait = handler->pure_wait;
	return message;
}

void jobs_list_handlers(struct ticket *ticket)
{
	const struct jobs *jobs = ticket->jobs;
	Vix__Detail detail = VIX__DETAIL__INIT;
	SCRATCH(arena);

	detail.n_handlers = jobs->handler_count;
	detail.handlers = arena_zeroed(&arena, detail.n_handlers, sizeof(Vix__Handler *));
	for (size_t i = 0; detail.handlers && i < detail.n_handlers; i++)
		detail.handlers[i] = describe_handler(jobs->handlers[i].handler, &arena);
	if (arena.exhausted)
		ticket_refuse_memory(ticket);
	else
		ticket_answer(ticket, &detail);
}
