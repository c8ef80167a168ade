/* The configuration: defaults, then the file, then flags. See vixd.conf(5). */
#ifndef DAEMON_CONFIG_H
#define DAEMON_CONFIG_H

#include <sys/types.h>

#include "daemon/words.h"
#include "jobs/model/settings.h"
#include "log/log.h"

struct plugin_settings {
	char *name;
	struct words keys;
	struct words values; /* one for each key */
};

/* It owns all that it points to. Paths are absolute. */
struct config {
	char *file; /* NULL if none was read */
	char *socket;
	char *state_directory;
	uint32_t threads;
	struct words plugins;
	struct plugin_settings *plugin_sections;
	size_t plugin_section_count;
	gid_t allowed_group; /* or NO_GROUP */
	enum log_level log_level;
	struct job_settings jobs;
};

struct flag {
	const struct key *key;
	const char *value;
};

/* What the command line says, which holds for every reload too. */
struct config_source {
	char *file;	 /* absolute; NULL for the usual one, which need not exist */
	bool system;	 /* the usual file and socket are the system's, and not the user's */
	char *directory; /* in which the daemon was started; NULL if that is gone */
	struct flag *flags;
	size_t flag_count;
};

/* These two fill in a zeroed configuration, which needs config_clear even after a failure. */
bool config_load(struct config *config, const struct config_source *source,
		 struct problem *problem);
bool config_set_defaults(struct config *config, struct problem *problem);

void config_clear(struct config *config);

#endif
