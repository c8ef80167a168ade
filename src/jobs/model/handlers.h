/*
 * What the scheduler keeps about each handler, by its index: those of the registry, and then the
 * workers. Jobs and the history hold indexes, so a worker keeps its own when its section goes.
 */
#ifndef JOBS_MODEL_HANDLERS_H
#define JOBS_MODEL_HANDLERS_H

#include "handlers/registry.h"
#include "jobs/model/job.h"
#include "jobs/model/model.h"

struct handler_table {
	const struct registry *registry;
	struct worker_handler *workers; /* by name */
	size_t count;
	struct handler_entry {
		const struct handler *handler;
		ProtobufCBinaryData description; /* of every call to it that has no options */
		int64_t pace;	   /* how long its calls have taken lately; zero if unknown */
		struct crew *crew; /* of a worker; the runs own it */
	} * entries;
};

/* Borrows the registry. The table starts zeroed, and is to be released after a failure too. */
bool handlers_init(struct handler_table *handlers, const struct registry *registry,
		   struct problem *problem);
void handlers_release(struct handler_table *handlers);

/* Also a retired one. NULL if there is none. */
const struct handler *handlers_find(const struct handler_table *handlers, ProtobufCBinaryData name);

/* One that it has to make is retired, until the caller says otherwise. Entries may move. */
struct handler *handlers_obtain_worker(struct handler_table *handlers, const char *name,
				       struct problem *problem);

/* NULL for a command, and for a handler that is not loaded. */
static inline const struct handler *job_handler(const struct model *model, const struct job *job)
{
	return job->handler < HANDLER_MISSING ? model->handlers->entries[job->handler].handler
					      : NULL;
}

/* Whether it has to wait for its plugin to be loaded, or for its worker to be configured. */
bool job_lacks_handler(const struct model *model, const struct job *job);

/* Whether the job may run again by itself after an interruption. */
bool job_is_repeatable(const struct model *model, const struct job *job);

/* Whether it runs a plugin's code, which can take the daemon down. */
bool job_runs_plugin(const struct model *model, const struct job *job);

#endif
