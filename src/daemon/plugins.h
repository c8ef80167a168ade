/* The configured plugins: their handlers, their [plugin NAME] settings, and their hooks. */
#ifndef DAEMON_PLUGINS_H
#define DAEMON_PLUGINS_H

#include "daemon/config.h"
#include "handlers/registry.h"

struct plugins;

/*
 * Adds their handlers and gives them their settings, which stay the configuration's. No hook runs.
 * The caller frees the result with free(3).
 */
struct plugins *plugins_load(const struct config *config, struct registry *registry,
			     struct problem *problem);

/* Runs the init hooks in order, until one refuses. */
bool plugins_start(struct plugins *plugins, struct vix_context *context, struct problem *problem);

/*
 * Runs the exit hooks of those that started, the last first. If one takes longer than the limit,
 * another thread calls `give_up`, which must not return. Accepts NULL.
 */
void plugins_stop(struct plugins *plugins, int64_t limit, void (*give_up)(void *data), void *data);

#endif
