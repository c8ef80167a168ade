#include "daemon/config.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/cores.h"
#include "daemon/config_file.h"
#include "daemon/keys.h"
#include "daemon/path.h"
#include "proto/address.h"
#include "rpc/server.h"

bool config_set_defaults(struct config *config, struct problem *problem)
{
	config->threads = config->jobs.slots = usable_cores();
	config->allowed_group = NO_GROUP;
	for (const struct key *key = daemon_keys; key->name; key++)
		if (key->preset && !key_set(key, config, key->preset, NULL, problem))
			return false;
	return true;
}

/* A user with no home has no file of their own, which is no error. */
static bool find_usual_file(struct config *config, bool system, struct problem *problem)
{
	CLEANUP(free_scoped)
	char *own = system ? NULL : address_user_directory("XDG_CONFIG_HOME", ".config", problem);

	if (!system && !own)
		return problem->number != ENOMEM;
	config->file = path_resolve("vixd.conf", system ? SYSCONFDIR : own, problem);
	if (!config->file)
		return false;
	if (access(config->file, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR))
		free(TAKE(config->file));
	return true;
}

static bool read_file(struct config *config, const struct config_source *source,
		      struct problem *problem)
{
	if (source->file && !(config->file = strdup(source->file)))
		return problem_no_memory(problem);
	if (!source->file && !find_usual_file(config, source->system, problem))
		return false;
	return !config->file || config_file_read(config, config->file, problem);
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
		config->state_directory = address_state_directory(problem);
	return config->socket && config->state_directory;
}

bool config_load(struct config *config, const struct config_source *source, struct problem *problem)
{
	return config_set_defaults(config, problem) && read_file(config, source, problem) &&
	       apply_flags(config, source, problem) && set_default_paths(config, source, problem);
}

void config_clear(struct config *config)
{
	for (size_t i = 0; i < config->jobs.queue_count; i++) {
		free(config->jobs.queues[i].name);
		words_free_list(config->jobs.queues[i].launcher);
	}
	free(config->jobs.queues);
	words_clear(&config->plugins);
	free(config->state_directory);
	free(config->socket);
	free(config->file);
	*config = (struct config){0};
}
