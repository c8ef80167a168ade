/* A worker's section of the configuration, in a form that a crew can keep and compare. */
#ifndef JOBS_RUN_RECIPE_H
#define JOBS_RUN_RECIPE_H

#include "jobs/model/settings.h"
#include "proto/arena.h"

/* One allocation. */
struct recipe {
	struct worker_limits limits;
	size_t command_size;
	uint8_t command[]; /* packed */
};

/* NULL if there is no memory. */
struct recipe *recipe_new(const struct worker_settings *settings);
bool recipe_equals(const struct recipe *one, const struct recipe *other);

/* NULL if the arena ran out. */
Vix__Command *recipe_command(const struct recipe *recipe, struct arena *arena);

#endif
