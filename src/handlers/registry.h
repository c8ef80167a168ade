/* The handlers that calls can name: the built-ins, then those of each plugin. */
#ifndef HANDLERS_REGISTRY_H
#define HANDLERS_REGISTRY_H

#include <stdint.h>
#include <vix/plugin.h>

#include "base/problem.h"

struct registry;

/* It stays where it is for as long as the registry lasts. */
struct handler {
	const char *name;
	const char *description;
	const char *plugin; /* its file, or NULL for a built-in */
	uint32_t index;	    /* below registry_count */
	bool on_loop;
	bool idempotent;
	bool pure_wait;
	bool worker;  /* the scheduler has made it, and it is in no registry */
	bool retired; /* a worker whose section has gone */
	vix_handler_function *function;
};

/* Holds the built-ins. */
struct registry *registry_new(struct problem *problem);

/* Plugins stay loaded, since they may have left threads or exit handlers. Accepts NULL. */
void registry_free(struct registry *registry);

/*
 * Adds the handlers of a shared object, and copies its hooks if it has any. After a failure some of
 * the handlers may have been added.
 */
bool registry_load(struct registry *registry, const char *path, struct vix_plugin_hooks *hooks,
		   struct problem *problem);

/* NULL if there is none of that name. */
const struct handler *registry_find(const struct registry *registry, const void *name, size_t size);

uint32_t registry_count(const struct registry *registry);
const struct handler *registry_get(const struct registry *registry, uint32_t index);

#endif
