#include "jobs/lifecycle/dependencies.h"

#include <stdlib.h>

#include "jobs/lifecycle/placement.h"
#include "jobs/scheduler.h"

static void dependency_free(struct dependency *dependency)
{
	dependency->dependent->extra->jobs->paging.held_bytes -= sizeof(*dependency);
	watcher_detach(&dependency->watcher);
	LIST_REMOVE(dependency, link);
	free(dependency);
}

void dependency_resolve(struct dependency *dependency, Vix__State state)
{
	struct job_extra *extra = dependency->dependent->extra;

	dependency->unresolved = false;
	if (state == STATE(COMPLETED))
		dependency_free(dependency);
	else if (!extra->failed_dependency)
		extra->failed_dependency = dependency->needed;
}

static void hear_of_needed(struct watcher *watcher, const struct job_news *news)
{
	struct dependency *dependency = CONTAINER_OF(watcher, struct dependency, watcher);
	struct job *dependent = dependency->dependent;

	/* The end of a `submit` job is told at once, so it must not run ahead of the disk. */
	if (news->event != JOB_FINISHED &&
	    !(news->event == JOB_DOOMED && job_is_durable(dependent)))
		return;
	dependency_resolve(dependency, news->job->verdict);
	if (!job_is_new(dependent))
		job_place(dependent->extra->jobs, dependent);
}

bool dependency_watch(struct jobs *jobs, struct dependency *dependency)
{
	struct job *needed = index_find(&jobs->index, dependency->needed);

	dependency->unresolved = !needed;
	if (!needed)
		return false;
	needed->needed = true;
	watcher_attach(&dependency->watcher, needed, hear_of_needed);
	return true;
}

struct dependency *dependency_add(struct jobs *jobs, struct job *job, uint64_t needed)
{
	struct job_extra *extra = job_extra(jobs, job);
	struct dependency *dependency = extra ? malloc(sizeof(*dependency)) : NULL;

	if (!dependency)
		return NULL;
	*dependency = (struct dependency){.dependent = job, .needed = needed};
	jobs->paging.held_bytes += sizeof(*dependency);
	LIST_INSERT_HEAD(&extra->dependencies, dependency, link);
	dependency_watch(jobs, dependency);
	return dependency;
}

bool dependency_is_open(const struct dependency *dependency)
{
	const struct job *needed = dependency->watcher.job;

	return !needed || needed->verdict != STATE(COMPLETED);
}

void dependencies_release(struct job *job)
{
	struct dependency *next;

	for (struct dependency *each = LIST_FIRST(&job->extra->dependencies); each; each = next) {
		next = LIST_NEXT(each, link);
		dependency_free(each);
	}
}
