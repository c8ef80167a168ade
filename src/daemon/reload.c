#include "daemon/reload.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "daemon/hook_programs.h"
#include "daemon/keys.h"
#include "daemon/plugin_settings.h"

/* A pipe has nothing to say a second time, or would hold up the loop. */
static bool can_reread(const char *path, struct problem *problem)
{
	struct stat status;

	return !path || stat(path, &status) < 0 || S_ISREG(status.st_mode) ||
	       problem_set(problem, "%s is not a regular file, so it can be read only once", path);
}

static void note_restart(const char **place, const char *key)
{
	log_warning("the change to '%s' needs a restart", key);
	*place = key;
}

bool reload_config(const struct config *at_start, const struct config_source *source,
		   struct jobs *jobs, const char **keys, struct problem *problem)
{
	CLEANUP(config_clear) struct config wanted = {0};

	if (!can_reread(at_start->file, problem) || !config_load(&wanted, source, problem) ||
	    !hook_programs_check(&wanted.jobs, problem) ||
	    !jobs_reload(jobs, &wanted.jobs, problem)) {
		log_error("not reloaded, so nothing has changed: %s", problem->text);
		return false;
	}
	log_set_level(wanted.log_level);
	for (const struct key *key = daemon_keys; key->name; key++)
		if (key_needs_restart(key, at_start, &wanted))
			note_restart(keys++, key->name);
	if (!plugin_settings_equal(at_start, &wanted))
		note_restart(keys, "[plugin]");
	log_info("reloaded %s", wanted.file ? wanted.file : "the defaults: there is no file");
	return true;
}
