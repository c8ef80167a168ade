/* A job watches each job that it needs, and drops the dependency once that has completed. */
#ifndef JOBS_LIFECYCLE_DEPENDENCIES_H
#define JOBS_LIFECYCLE_DEPENDENCIES_H

#include "jobs/model/job.h"

struct dependency {
	LIST_ENTRY(dependency) link;
	struct watcher watcher; /* watches nothing if the needed job is not in memory */
	struct job *dependent;
	uint64_t needed;
	bool unresolved; /* the needed job's record has yet to be read */
};

/* One on a job that is not in memory starts unresolved. NULL if there is no memory. */
struct dependency *dependency_add(struct jobs *jobs, struct job *job, uint64_t needed);

/* Tries again to find the needed job of an unresolved dependency in memory. */
bool dependency_watch(struct jobs *jobs, struct dependency *dependency);

/* Says how the needed job ended. If it completed, the dependency is freed. */
void dependency_resolve(struct dependency *dependency, Vix__State state);

/* Whether it belongs in the store: not if the write that meets it may be on its way already. */
bool dependency_is_open(const struct dependency *dependency);

void dependencies_release(struct job *job);

#endif
