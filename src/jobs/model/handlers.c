#include "jobs/model/handlers.h"

#include <stdio.h>
#include <stdlib.h>

#include "jobs/model/settings.h"
#include "proto/bytes.h"

#define HASH_FUNCTION HASH_FNV /* names are short */
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct worker_handler {
	struct handler handler;
	UT_hash_handle hh;
	char name[MAX_NAME_SIZE + 1];
};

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
	HASH_CLEAR(hh, handlers->workers);
	for (size_t i = 0; i < handlers->count; i++) {
		const struct handler *handler = handlers->entries[i].handler;

		if (handler && handler->worker)
			free(CONTAINER_OF(handler, struct worker_handler, handler));
		free(handlers->entries[i].description.data);
	}
	free(handlers->entries);
}

static struct handler *find_worker(const struct handler_table *handlers, ProtobufCBinaryData name)
{
	struct worker_handler *found = NULL;

	if (name.len > 0 && name.len <= MAX_NAME_SIZE)
		HASH_FIND(hh, handlers->workers, name.data, (unsigned)name.len, found);
	return found ? &found->handler : NULL;
}

const struct handler *handlers_find(const struct handler_table *handlers, ProtobufCBinaryData name)
{
	return registry_find(handlers->registry, name.data, name.len)
		       ?: find_worker(handlers, name);
}

/* Once it is counted, the table frees it. */
static struct handler *add_worker(struct handler_table *handlers, const char *name)
{
	struct handler_entry *entries =
		reallocarray(handlers->entries, handlers->count + 1, sizeof(*entries));
	struct worker_handler *worker = entries ? calloc(1, sizeof(*worker)) : NULL;

	handlers->entries = entries ?: handlers->entries;
	if (!worker)
		return NULL;
	snprintf(worker->name, sizeof(worker->name), "%s", name);
	worker->handler = (struct handler){
		.name = worker->name,
		.description = "",
		.index = (uint32_t)handlers->count,
		.worker = true,
		.retired = true,
	};
	entries[handlers->count] = (struct handler_entry){.handler = &worker->handler};
	if (describe_plain_call(&entries[handlers->count++]))
		HASH_ADD_STR(handlers->workers, name, worker);
	return worker->hh.tbl ? &worker->handler : NULL;
}

bool worker_name_is_free(const struct registry *registry, const char *name, struct problem *problem)
{
	const struct handler *rival = registry_find(registry, name, strlen(name));

	return !rival ||
	       problem_set(problem, "the name of [worker %s] is taken by %s; choose another", name,
			   rival->plugin ?: "a built-in handler");
}

struct handler *handlers_obtain_worker(struct handler_table *handlers, const char *name,
				       struct problem *problem)
{
	struct handler *handler = find_worker(handlers, bytes_of_text(name));

	if (handler || !worker_name_is_free(handlers->registry, name, problem))
		return handler;
	if (handlers->count >= HANDLER_MISSING)
		problem_set(problem,
			    "too many workers have been used since vixd began; restart it");
	else if (!(handler = add_worker(handlers, name)))
		problem_no_memory(problem);
	return handler;
}

bool job_lacks_handler(const struct model *model, const struct job *job)
{
	const struct handler *handler = job_handler(model, job);

	return handler ? handler->retired && job_is_durable(job) : job->handler == HANDLER_MISSING;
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
