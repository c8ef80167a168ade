#include "jobs/requests/resources.h"

#include <stdio.h>

#include "jobs/model/demand.h"
#include "jobs/model/queue.h"
#include "proto/bytes.h"

/* ---- Checking a job ---- */

static bool refuse_name(const struct resources *resources, ProtobufCBinaryData name,
			struct problem *problem)
{
	char names[512] = "";
	size_t used = 0;

	for (size_t i = 1; i < resources->count && used < sizeof(names); i++)
		if (resources->all[i]->supply)
			used += (size_t)snprintf(names + used, sizeof(names) - used, "%s%s",
						 used ? ", " : "", resources->all[i]->name);
	return problem_set(problem,
			   "there is no resource '%.*s' (configured: %s); add [resource %.*s] to "
			   "vixd's configuration",
			   BYTES_FORMAT(name), used ? names : "none", BYTES_FORMAT(name));
}

static bool check_need(const struct resources *resources, const Vix__Options *options, size_t index,
		       struct problem *problem)
{
	const ProtobufCBinaryData name = options->needs[index]->resource;
	const struct resource *resource = resources_find(resources, name);

	if (!resource_name_check(name.data, name.len, problem))
		return false;
	if (!resource || !resource->supply)
		return refuse_name(resources, name, problem);
	for (size_t i = 0; i < index; i++)
		if (bytes_equal(options->needs[i]->resource, name))
			return problem_set(problem,
					   "%s is needed twice; write --need %s=COUNT once",
					   resource->name, resource->name);
	return supply_suffices(resource, MAX(options->needs[index]->count, 1), problem);
}

static bool check_amounts(const struct resources *resources, const struct queue *queue,
			  const Vix__Options *options, struct problem *problem)
{
	for (size_t i = 0; i < options->n_needs; i++)
		if (!check_need(resources, options, i, problem))
			return false;
	return supply_suffices(resources->all[0], options->memory, problem) &&
	       (!queue || slots_suffice(queue, options->slots, problem));
}

static bool options_need(const Vix__Options *options, const struct resource *resource)
{
	for (size_t i = 0; i < options->n_needs; i++)
		if (bytes_equal(options->needs[i]->resource, bytes_of_text(resource->name)))
			return true;
	return resource->number == 0 && options->memory;
}

/* As demands_are_alike, but by names, since only the loop may look a resource up. */
static bool has_combination(const Vix__Options *options, const struct demand *demand)
{
	bool alike = demand->count == options->n_needs + (options->memory > 0) &&
		     (demand->slots > 1) == (options->slots > 1);

	for (size_t i = 0; alike && i < demand->count; i++)
		alike = options_need(options, demand->needs[i].resource);
	return alike;
}

/* Each combination is a lane, and every pass of the dispatcher looks at each of those. */
bool check_combination(const struct queue *queue, const Vix__Options *options,
		       struct refusal *refusal)
{
	const struct lane *lane;
	size_t count = 0;

	if (!options_make_demand(options))
		return true;
	SLIST_FOREACH(lane, &queue->lanes, in_queue) {
		if (lane->key.demand && has_combination(options, lane->key.demand))
			return true;
		count += lane->key.demand != NULL;
	}
	return count < MAX_COMBINATIONS ||
	       refusal_set(refusal, ERROR_CODE(LIMIT),
			   "the queue %s has seen %d combinations of resources since vixd began, "
			   "which is the limit; use another queue",
			   queue->name, MAX_COMBINATIONS);
}

static bool sets_variable(ProtobufCBinaryData entry, const char *name)
{
	const size_t size = strlen(name);

	return size > 0 && entry.len > size && entry.data[size] == '=' &&
	       memcmp(entry.data, name, size) == 0;
}

/* The daemon's own value would replace it without a word. */
static bool check_variable(const struct resources *resources, ProtobufCBinaryData entry,
			   struct refusal *refusal)
{
	if (sets_variable(entry, "VIX_SLOT"))
		return refusal_invalid(refusal, "vixd sets VIX_SLOT itself; choose another name");
	for (size_t i = 0; i < resources->count; i++) {
		const struct supply *supply = resources->all[i]->supply;

		if (supply && sets_variable(entry, supply->variable))
			return refusal_invalid(
				refusal, "vixd sets %s itself; use --need %s instead of --env",
				supply->variable, supply->resource->name);
	}
	return true;
}

bool check_demand(const struct model *model, const struct queue *queue, const Vix__Job *job,
		  struct refusal *refusal)
{
	struct problem problem;

	for (size_t i = 0; job->command && i < job->command->n_variables; i++)
		if (!check_variable(model->resources, job->command->variables[i], refusal))
			return false;
	if (!job->options || !options_make_demand(job->options))
		return true;
	return check_amounts(model->resources, queue, job->options, &problem) ||
	       refusal_invalid(refusal, "%s", problem.text);
}

/* ---- What is free ---- */

static bool list_items(Vix__Resource *message, const struct supply *supply, struct arena *arena)
{
	message->items = arena_zeroed(arena, (size_t)message->total, sizeof(*message->items));
	message->free_items = arena_zeroed(arena, (size_t)message->free, sizeof(*message->items));
	if (!message->items || !message->free_items)
		return false;
	for (const struct offer *offer = supply->offers; offer < supply->offers + supply->count;
	     offer++) {
		const ProtobufCBinaryData name = bytes_of_text(offer->item->name);

		for (uint64_t share = 0; share < offer->capacity; share++)
			message->items[message->n_items++] = name;
		for (uint64_t share = 0; share < offer_free(offer); share++)
			message->free_items[message->n_free_items++] = name;
	}
	return true;
}

static Vix__Resource *describe(const struct supply *supply, struct arena *arena)
{
	Vix__Resource *message = arena_message(arena, &vix__resource__descriptor);

	if (!message)
		return NULL;
	message->name = bytes_of_text(supply->resource->name);
	message->variable = bytes_of_text(supply->variable);
	for (size_t i = 0; i < supply->count; i++) {
		message->total += supply->offers[i].capacity;
		message->free += offer_free(&supply->offers[i]);
	}
	return !supply->has_items || list_items(message, supply, arena) ? message : NULL;
}

Vix__Resource **resources_describe(const struct model *model, struct arena *arena, size_t *count)
{
	const struct resources *resources = model->resources;
	Vix__Resource **messages = arena_zeroed(arena, resources->count, sizeof(Vix__Resource *));

	*count = 0;
	for (size_t i = 0; messages && i < resources->count; i++)
		if (resources->all[i]->supply &&
		    !(messages[(*count)++] = describe(resources->all[i]->supply, arena)))
			return NULL;
	return messages;
}
