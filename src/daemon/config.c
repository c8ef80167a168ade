#include "daemon/config.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/cores.h"
#include "daemon/config_file.h"
#include "daemon/machine_memory.h"
#include "daemon/path.h"
#include "daemon/section.h"
#include "proto/address.h"
#include "rpc/server.h"

bool config_set_defaults(struct config *config, struct problem *problem)
{
	config->threads = config->jobs.slots = usable_cores();
	config->jobs.memory = machine_memory("");
	config->allowed_group = NO_GROUP;
	return keys_set_presets(daemon_keys, config, problem);
}

static char *user_directory(const char *variable, const char *under_home, struct problem *problem)
{
	const char *value = secure_getenv(variable);
	const bool is_usable = address_is_usable(value);

	if (value && value[0] && !is_usable)
		log_warning("using ~/%s, since %s=%s is relative or another user's; correct or "
			    "unset it",
			    under_home, variable, value);

	CLEANUP(free_scoped) char *home = is_usable ? NULL : address_home(problem);
	CLEANUP(free_scoped) char *usual = home ? path_resolve(under_home, home, problem) : NULL;

	return is_usable || usual ? path_resolve("vixd", usual ?: value, problem) : NULL;
}

/* A user with no home has no file of their own, which is no error. */
static bool find_usual_file(struct config *config, bool system, struct problem *problem)
{
	CLEANUP(free_scoped)
	char *own = system ? NULL : user_directory("XDG_CONFIG_HOME", ".config", problem);

	if (!system && !own)
		return problem->number != ENOMEM;
	config->file = path_resolve("vixd.conf", system ? SYSCONFDIR : own, problem);
	if (!config->file)
		return false;
	if (access(config->file, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR))
		free(TAKE(config->file));
	return true;
}

/* A worker runs beside the file that describes it, unless that names a directory. */
static bool complete_workers(struct config *config, struct problem *problem)
{
	for (size_t i = 0; i < config->jobs.worker_count; i++) {
		struct worker_settings *worker = &config->jobs.workers[i];

		if (!worker->command)
			return problem_set(problem, "%s: [worker %s] has no 'command'; give one",
					   config->file, worker->name);
		if (!worker->directory && !(worker->directory = path_parent(config->file, problem)))
			return false;
	}
	return true;
}

static bool check_hooks(const struct config *config, struct problem *problem)
{
	for (size_t i = 0; i < config->jobs.queue_count; i++) {
		const struct queue_settings *queue = &config->jobs.queues[i];

		if (strcmp(queue->name, HOOK_QUEUE) == 0 &&
		    (queue->hooks[HOOK_FAILURE] || queue->hooks[HOOK_FINISH]))
			return problem_set(problem,
					   "%s: hooks fire no hooks; take them out of [queue %s]",
					   config->file, HOOK_QUEUE);
	}
	return true;
}

static bool read_file(struct config *config, const struct config_source *source,
		      struct problem *problem)
{
	if (source->file && !(config->file = strdup(source->file)))
		return problem_no_memory(problem);
	if (!source->file && !find_usual_file(config, source->system, problem))
		return false;
	return !config->file || (config_file_read(config, config->file, problem) &&
				 complete_workers(config, problem) && check_hooks(config, problem));
}

static bool apply_flags(struct config *config, const struct config_source *source,
			struct problem *problem)
{
	for (size_t i = 0; i < source->flag_count; i++) {
		const struct flag *flag = &source->flags[i];

		if (!key_set(flag->key, config, flag->value, source->directory, problem))
			return problem_prefix(problem, "--%s", flag->key->name);
	}
	return true;
}

/* These come last, since only they need a home directory. */
static bool set_default_paths(struct config *config, const struct config_source *source,
			      struct problem *problem)
{
	const char *socket = source->system ? SYSTEM_SOCKET : address_from_environment();

	if (!config->socket)
		config->socket = socket ? path_resolve(socket, source->directory, problem)
					: address_user_socket(problem);
	if (config->socket && !config->state_directory)
		config->state_directory =
			user_directory("XDG_STATE_HOME", STATE_UNDER_HOME, problem);
	return config->socket && config->state_directory;
}

bool config_load(struct config *config, const struct config_source *source, struct problem *problem)
{
	return config_set_defaults(config, problem) && read_file(config, source, problem) &&
	       apply_flags(config, source, problem) && set_default_paths(config, source, problem);
}

void config_clear(struct config *config)
{
	for (size_t i = 0; i < section_count; i++)
		section_clear(&sections[i], config);
	free(config->file);
	*config = (struct config){0};
}
