#include "daemon/plugins.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/thread.h"
#include "base/units.h"
#include "daemon/plugin_settings.h"
#include "handlers/loader.h"

struct plugin {
	const char *path;
	struct vix_plugin_hooks hooks;
};

struct plugins {
	size_t count;
	size_t started;
	struct plugin all[];
};

static bool load_all(struct plugins *plugins, const struct config *config,
		     struct registry *registry, struct problem *problem)
{
	for (; plugins->count < config->plugins.count; plugins->count++) {
		struct plugin *plugin = &plugins->all[plugins->count];

		plugin->path = config->plugins.list[plugins->count];
		if (!registry_load(registry, plugin->path, &plugin->hooks, problem) ||
		    !plugin_settings_apply(config, plugin->path, plugin->hooks.settings, problem))
			return false;
	}
	return plugin_settings_are_claimed(config, problem);
}

struct plugins *plugins_load(const struct config *config, struct registry *registry,
			     struct problem *problem)
{
	struct plugins *plugins =
		calloc(1, sizeof(*plugins) + config->plugins.count * sizeof(struct plugin));

	if (!plugins)
		problem_no_memory(problem);
	else if (!load_all(plugins, config, registry, problem))
		free(TAKE(plugins));
	return plugins;
}

bool plugins_start(struct plugins *plugins, struct vix_context *context, struct problem *problem)
{
	for (; plugins->started < plugins->count; plugins->started++) {
		const struct plugin *plugin = &plugins->all[plugins->started];

		if (!loader_run_init(&plugin->hooks, context, problem))
			return problem_prefix(problem, "plugin %s refuses to start", plugin->path);
	}
	return true;
}

/* Exit */

struct watchdog {
	const char *path;
	int64_t limit;
	void (*give_up)(void *data);
	void *data;
	sem_t returned;
};

static void *watch_hook(void *argument)
{
	struct watchdog *watchdog = argument;
	const struct timespec deadline = clock_timespec(clock_after(watchdog->limit));

	if (TEMP_FAILURE_RETRY(sem_clockwait(&watchdog->returned, CLOCK_MONOTONIC, &deadline)) == 0)
		return NULL;
	log_error("the exit hook of plugin %s has not returned within %s", watchdog->path,
		  duration_format(watchdog->limit).text);
	watchdog->give_up(watchdog->data);
	return NULL;
}

/* The hook runs on this thread, as its init did, since some libraries insist on that. */
static void run_exit_hook(const struct plugin *plugin, struct watchdog *watchdog)
{
	pthread_t thread;

	watchdog->path = plugin->path;
	sem_init(&watchdog->returned, false, 0);

	const bool is_watched = thread_start(&thread, watch_hook, watchdog) == 0;

	plugin->hooks.exit();
	sem_post(&watchdog->returned);
	if (is_watched)
		pthread_join(thread, NULL);
	sem_destroy(&watchdog->returned);
}

void plugins_stop(struct plugins *plugins, int64_t limit, void (*give_up)(void *data), void *data)
{
	struct watchdog watchdog = {.limit = limit, .give_up = give_up, .data = data};

	while (plugins && plugins->started > 0)
		if (plugins->all[--plugins->started].hooks.exit)
			run_exit_hook(&plugins->all[plugins->started], &watchdog);
}
