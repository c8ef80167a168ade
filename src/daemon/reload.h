#ifndef DAEMON_RELOAD_H
#define DAEMON_RELOAD_H

#include "daemon/config.h"
#include "jobs/jobs.h"

/* Reads the configuration again and applies what needs no restart, or nothing. It logs which. */
void reload_config(const struct config *at_start, const struct config_source *source,
		   struct jobs *jobs);

#endif
