/*
 * Start-up touches nothing before the plugins have loaded, and neither the socket nor the store
 * before it holds the locks; nor does a plugin's init run. Clients that connect meanwhile, or while
 * the store recovers, wait in the backlog.
 *
 * Exit: the scheduler finishes, the server flushes and closes, the store thread is joined, the
 * context shuts down, the plugins exit, and the socket and the locks are given up.
 */
#include "daemon/daemon.h"

#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/background.h"
#include "daemon/hook_programs.h"
#include "daemon/listener.h"
#include "daemon/plugins.h"
#include "daemon/reload.h"
#include "daemon/signals.h"
#include "daemon/state_directory.h"
#include "daemon/status.h"
#include "rpc/server.h"

/* For work that a plugin has left on the pool beyond its calls, and for its exit hook. */
#define STRAY_WORK_LIMIT (5 * SECOND)

struct signal_watch {
	struct vix_op op;
	struct daemon *daemon;
	const struct signal_meaning *meaning;
};

struct daemon {
	const struct config *config; /* as it was at the start */
	const struct config_source *source;
	struct registry *registry;
	struct plugins *plugins;
	struct lock state_lock;
	struct listener listener;
	struct vix_context *context;
	struct jobs *jobs;
	struct server *server;
	struct status status;
	struct signal_watch watches[3];
	bool had_interrupt;
	bool finished; /* the scheduler has */
	bool clean;
};

/* Signals */

static void on_terminate(struct daemon *daemon)
{
	jobs_shut_down(daemon->jobs, VIX__POLICY__POLICY_UNSPECIFIED);
}

static void on_interrupt(struct daemon *daemon)
{
	if (daemon->had_interrupt) {
		jobs_shut_down(daemon->jobs, VIX__POLICY__POLICY_INTERRUPT);
		return;
	}
	daemon->had_interrupt = true;
	on_terminate(daemon);
	if (!daemon->finished && jobs_summarize(daemon->jobs).running > 0)
		log_info("a second SIGINT (Ctrl-C) interrupts the jobs that are running");
}

static bool reload(void *data, const char **keys, struct problem *problem)
{
	struct daemon *daemon = data;

	status_reloading(&daemon->status);

	const bool reloaded =
		reload_config(daemon->config, daemon->source, daemon->jobs, keys, problem);

	status_reloaded(&daemon->status);
	return reloaded;
}

static void on_hangup(struct daemon *daemon)
{
	const char *keys[MOST_RESTART_KEYS] = {0};
	struct problem problem;

	if (jobs_summarize(daemon->jobs).exiting)
		log_info("not reloading during a shutdown");
	else
		reload(daemon, keys, &problem);
}

static const struct signal_meaning {
	int number;
	const char *name;
	void (*act)(struct daemon *daemon);
} meanings[] = {
	{SIGTERM, "SIGTERM", on_terminate},
	{SIGINT, "SIGINT", on_interrupt},
	{SIGHUP, "SIGHUP", on_hangup},
};

static vix_done_function on_signal;

/* It can fail only once the context is shutting down. */
static void await_signal(struct signal_watch *watch)
{
	vix_signal_wait(watch->daemon->context, &watch->op, watch->meaning->number, NULL,
			on_signal);
}

static void on_signal(struct vix_op *op, enum vix_error error)
{
	struct signal_watch *watch = CONTAINER_OF(op, struct signal_watch, op);

	if (error || watch->daemon->finished)
		return;
	log_info("received %s", watch->meaning->name);
	watch->meaning->act(watch->daemon);
	await_signal(watch);
}

static bool watch_signals(struct daemon *daemon, struct problem *problem)
{
	_Static_assert(ARRAY_LENGTH(daemon->watches) == ARRAY_LENGTH(meanings), "one for each");

	if (!signals_catch(daemon->context, problem))
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(meanings); i++) {
		daemon->watches[i] =
			(struct signal_watch){.daemon = daemon, .meaning = &meanings[i]};
		await_signal(&daemon->watches[i]);
	}
	return true;
}

/* Exit */

static void on_server_closed(void *data)
{
	const struct daemon *daemon = data;

	vix_context_stop(daemon->context);
}

static void on_jobs_finished(void *data, bool clean)
{
	struct daemon *daemon = data;

	daemon->finished = true;
	daemon->clean = clean;
	server_close(daemon->server, daemon->listener.made, on_server_closed, daemon);
}

/* A thread may still run, so nothing is joined or freed, and the state stays locked to the last. */
static _Noreturn void abandon(void *data)
{
	struct daemon *daemon = data;

	listener_release(&daemon->listener);
	log_error("exiting after an unclean shutdown");
	_exit(EXIT_FAILURE);
}

static void daemon_free(struct daemon *daemon)
{
	struct vix_unfinished left = {0};

	signals_block();
	status_end(&daemon->status);
	server_free(daemon->server);
	jobs_free(daemon->jobs);
	if (daemon->context && vix_context_shutdown(daemon->context, STRAY_WORK_LIMIT, &left)) {
		log_error("a plugin has left %zu operations and %zu tasks that do not end",
			  left.operations, left.pool_tasks);
		abandon(daemon);
	}
	plugins_stop(daemon->plugins, STRAY_WORK_LIMIT, abandon, daemon);
	listener_release(&daemon->listener);
	lock_release(&daemon->state_lock);
	vix_context_destroy(daemon->context);
	free(daemon->plugins);
	registry_free(daemon->registry);
	free(daemon);
}

void daemon_run(struct daemon *daemon)
{
	vix_context_run(daemon->context);
	if (!daemon->clean)
		abandon(daemon);
	log_info("exiting");
	daemon_free(daemon);
}

/* Start-up */

static bool load_handlers(struct daemon *daemon, struct problem *problem)
{
	const struct config *config = daemon->config;

	if (!(daemon->registry = registry_new(problem)) ||
	    !(daemon->plugins = plugins_load(config, daemon->registry, problem)))
		return false;
	for (size_t i = 0; i < config->jobs.worker_count; i++)
		if (!worker_name_is_free(daemon->registry, config->jobs.workers[i].name, problem))
			return false;
	return true;
}

bool daemon_check_handlers(const struct config *config, struct problem *problem)
{
	struct daemon daemon = {.config = config};
	const bool loaded = load_handlers(&daemon, problem);

	free(daemon.plugins);
	registry_free(daemon.registry);
	return loaded;
}

static bool start_context(struct daemon *daemon, struct problem *problem)
{
	const struct vix_context_options options = {
		.threads = daemon->config->threads,
	};
	enum vix_error error = vix_context_create(&options, &daemon->context);

	return !error || problem_set(problem, "cannot start the loop and %u threads: %s",
				     options.threads, vix_error_text(error));
}

static void on_jobs_changed(void *data)
{
	struct daemon *daemon = data;

	status_update(&daemon->status);
}

static bool start_jobs(struct daemon *daemon, struct problem *problem)
{
	const struct jobs_setup setup = {
		.context = daemon->context,
		.registry = daemon->registry,
		.state_directory = daemon->config->state_directory,
		.socket_path = daemon->listener.path,
		.settings = &daemon->config->jobs,
		.events = {.changed = on_jobs_changed,
			   .finished = on_jobs_finished,
			   .reload = reload,
			   .data = daemon},
	};

	daemon->jobs = jobs_new(&setup, problem);
	return daemon->jobs != NULL;
}

/* Signals are let in only when the last thread has been made, so that no other takes one. */
static bool start_serving(struct daemon *daemon, struct problem *problem)
{
	const struct config *config = daemon->config;
	CLEANUP(close_scoped)
	int listening =
		listener_open(&daemon->listener, config->socket, config->allowed_group, problem);

	if (listening < 0 || !start_context(daemon, problem) ||
	    !plugins_start(daemon->plugins, daemon->context, problem) ||
	    !start_jobs(daemon, problem) || !watch_signals(daemon, problem))
		return false;
	daemon->server = server_new(daemon->context, daemon->jobs, take_descriptor(&listening),
				    config->allowed_group, problem);
	return daemon->server != NULL;
}

/* Not an error, since the program's file system may be mounted later. */
static void warn_of_hooks(const struct config *config)
{
	struct problem problem;

	if (!hook_programs_check(&config->jobs, &problem))
		log_warning("%s", problem.text);
}

static bool start(struct daemon *daemon, bool background, struct problem *problem)
{
	const char *directory = daemon->config->state_directory;

	if (!load_handlers(daemon, problem) ||
	    !state_directory_claim(directory, &daemon->state_lock, problem) ||
	    (background && !background_open_log(directory, problem)) ||
	    !start_serving(daemon, problem))
		return false;
	warn_of_hooks(daemon->config);
	log_info("vixd %s is ready on %s (process %d, state in %s)", PACKAGE_VERSION,
		 daemon->listener.path, getpid(), directory);
	status_start(&daemon->status, daemon->context, daemon->jobs);
	return true;
}

struct daemon *daemon_new(const struct config *config, const struct config_source *source,
			  bool background, struct problem *problem)
{
	struct daemon *daemon = calloc(1, sizeof(*daemon));

	if (!daemon) {
		problem_no_memory(problem);
		return NULL;
	}
	daemon->config = config;
	daemon->source = source;
	if (!start(daemon, background, problem))
		daemon_free(TAKE(daemon));
	return daemon;
}
