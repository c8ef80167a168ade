#ifndef DAEMON_RELOAD_H
#define DAEMON_RELOAD_H

#include "daemon/config.h"
#include "jobs/jobs.h"

/*
 * Reads the configuration again and applies what needs no restart, or nothing. It logs which,
 * and lists the keys that need a restart as jobs_events says.
 */
bool reload_config(const struct config *at_start, const struct config_source *source,
		   struct jobs *jobs, const char **keys, struct problem *problem);

#endif
