#include "jobs/model/handlers.h"

#include <stdlib.h>

#include "proto/bytes.h"

static bool describe_plain_call(struct handler_entry *entry)
{
	Vix__Job job = VIX__JOB__INIT;

	job.handler = bytes_of_text(entry->handler->name);
	entry->description.data = malloc(vix__job__get_packed_size(&job));
	if (entry->description.data)
		entry->description.len = vix__job__pack(&job, entry->description.data);
	return entry->description.data != NULL;
}

bool handlers_init(struct handler_table *handlers, const struct registry *registry,
		   struct problem *problem)
{
	const uint32_t count = registry_count(registry);

	if (count >= HANDLER_MISSING)
		return problem_set(problem, "there are too many handlers; load fewer plugins");
	handlers->entries = calloc(count, sizeof(*handlers->entries));
	if (!handlers->entries)
		return problem_no_memory(problem);
	handlers->registry = registry;
	handlers->count = count;
	for (uint32_t i = 0; i < count; i++) {
		handlers->entries[i].handler = registry_get(registry, i);
		if (!describe_plain_call(&handlers->entries[i]))
			return problem_no_memory(problem);
	}
	return true;
}

void handlers_release(struct handler_table *handlers)
{
	for (size_t i = 0; i < handlers->count; i++)
		free(handlers->entries[i].description.data);
	free(handlers->entries);
}

bool job_is_repeatable(const struct model *model, const struct job *job)
{
	const struct handler *handler = job_handler(model, job);

	return job_is_durable(job) &&
	       ((handler && handler->idempotent) || (job->extra && job->extra->retries > 0));
}

bool job_runs_plugin(const struct model *model, const struct job *job)
{
	const struct handler *handler = job_handler(model, job);

	return handler && handler->plugin;
}
