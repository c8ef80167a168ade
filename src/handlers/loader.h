#ifndef HANDLERS_LOADER_H
#define HANDLERS_LOADER_H

#include <vix/plugin.h>

#include "base/problem.h"

/* dlopen for a plugin, whose file may then be overwritten. It stays loaded. NULL on failure. */
void *loader_open(const char *path, struct problem *problem);

/* False, with the plugin's own words, if its init hook refuses. */
bool loader_run_init(const struct vix_plugin_hooks *hooks, struct vix_context *context,
		     struct problem *problem);

#endif
