#include "jobs/run/grant.h"

#include <stdio.h>

#include "proto/bytes.h"

struct grant *grant_new(size_t room)
{
	struct grant *grant =
		malloc(sizeof(*grant) + room * (sizeof(*grant->parts) + sizeof(Vix__Holding *)));

	if (grant)
		*grant = (struct grant){.holdings = (void *)&grant->parts[room]};
	return grant;
}

void grant_add(struct grant *grant, struct item *item, uint64_t amount)
{
	struct grant_part *part = &grant->parts[grant->count];

	*part = (struct grant_part){item, {&item->stock, .amount = amount}, VIX__HOLDING__INIT};
	part->message.resource = bytes_of_text(item->resource->name);
	part->message.item = bytes_of_text(item->name);
	part->message.amount = amount;
	grant->holdings[grant->count++] = &part->message;
}

struct grant *grant_of_attempt(struct resources *resources, const Vix__Attempt *attempt)
{
	CLEANUP(free_scoped) struct grant *grant = grant_new(attempt->n_holdings);

	for (size_t i = 0; grant && i < attempt->n_holdings; i++) {
		const Vix__Holding *holding = attempt->holdings[i];
		struct resource *resource = resources_obtain(resources, holding->resource);
		struct item *item = resource ? resource_obtain_item(resource, holding->item) : NULL;

		if (!item)
			return NULL;
		grant_add(grant, item, holding->amount);
	}
	return TAKE(grant);
}

struct grant *grant_add_workers(struct grant *grant, const struct grant *of_worker)
{
	const size_t count = grant ? grant->count : 0;
	struct grant *both = grant_new(count + of_worker->count);

	for (size_t i = 0; both && i < count + of_worker->count; i++) {
		const struct grant_part *part =
			i < count ? &grant->parts[i] : &of_worker->parts[i - count];

		grant_add(both, part->item, part->hold.amount);
		if (i >= count)
			both->parts[i].hold.amount = 0;
	}
	free(grant);
	return both;
}

static void print_value(FILE *stream, const struct grant *grant, const struct resource *resource)
{
	const char *separator = "";

	for (size_t i = 0; grant && i < grant->count; i++) {
		const struct grant_part *part = &grant->parts[i];

		if (part->item->resource != resource)
			continue;
		fprintf(stream, "%s%s", separator,
			part->item->name[0] ? part->item->name
					    : resource_format(resource, part->hold.amount).text);
		separator = ",";
	}
}

static bool add_variable(Vix__Command *command, const struct grant *grant,
			 const struct resource *resource, struct arena *arena)
{
	CLEANUP(free_scoped) char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return false;
	fprintf(stream, "%s=", resource->supply->variable);
	print_value(stream, grant, resource);

	const bool failed = ferror(stream);

	if (fclose(stream) != 0 || failed || !text)
		return false;
	command->variables[command->n_variables++] = bytes_of(arena_copy(arena, text, size), size);
	return !arena->exhausted;
}

bool grant_set_variables(const struct grant *grant, const struct resources *resources,
			 const char *entry, Vix__Command *command, struct arena *arena)
{
	ProtobufCBinaryData *variables = arena_zeroed(
		arena, command->n_variables + 1 + resources->count, sizeof(*variables));

	if (!variables)
		return false;
	for (size_t i = 0; i < command->n_variables; i++)
		variables[i] = command->variables[i];
	command->variables = variables;
	if (entry)
		variables[command->n_variables++] = bytes_of_text(entry);
	for (size_t i = 0; i < resources->count; i++) {
		const struct resource *resource = resources->all[i];

		if (resource->supply && resource->supply->variable[0] &&
		    !add_variable(command, grant, resource, arena))
			return false;
	}
	return true;
}
