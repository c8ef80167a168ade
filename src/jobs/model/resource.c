#include "jobs/model/resource.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "proto/bytes.h"

struct resource *resources_find(const struct resources *resources, ProtobufCBinaryData name)
{
	for (size_t i = 0; i < resources->count; i++)
		if (bytes_equal(bytes_of_text(resources->all[i]->name), name))
			return resources->all[i];
	return NULL;
}

struct resource *resources_obtain(struct resources *resources, ProtobufCBinaryData name)
{
	struct resource *resource = resources_find(resources, name);

	if (resource)
		return resource;

	struct resource **all =
		reallocarray(resources->all, resources->count + 1, sizeof(struct resource *));

	if (all)
		resources->all = all;
	if (!all || !(resource = calloc(1, sizeof(*resource))))
		return NULL;
	snprintf(resource->name, sizeof(resource->name), "%.*s", BYTES_FORMAT(name));
	resource->number = resources->count;
	return all[resources->count++] = resource;
}

struct item *resource_obtain_item(struct resource *resource, ProtobufCBinaryData name)
{
	struct item *item;

	SLIST_FOREACH(item, &resource->items, in_resource)
		if (bytes_equal(bytes_of_text(item->name), name))
			return item;
	if (!(item = calloc(1, sizeof(*item) + name.len + 1)))
		return NULL;
	item->resource = resource;
	snprintf(item->name, name.len + 1, "%.*s", BYTES_FORMAT(name));
	SLIST_INSERT_HEAD(&resource->items, item, in_resource);
	return item;
}

static void resource_free(struct resource *resource)
{
	struct item *item;

	while ((item = SLIST_FIRST(&resource->items))) {
		SLIST_REMOVE_HEAD(&resource->items, in_resource);
		free(item);
	}
	free(resource->supply);
	free(resource);
}

void resources_release(struct resources *resources)
{
	while (resources->count > 0)
		resource_free(resources->all[--resources->count]);
	free(resources->all);
}

struct unit_text resource_format(const struct resource *resource, uint64_t amount)
{
	struct unit_text result;

	if (resource_is_memory(resource))
		return size_format(amount);
	snprintf(result.text, sizeof(result.text), "%" PRIu64, amount);
	return result;
}

/* ---- The configuration ---- */

static bool add_offer(struct supply *supply, const char *name, uint64_t capacity)
{
	struct item *item = resource_obtain_item(supply->resource, bytes_of_text(name));
	struct offer *offer = supply->offers;

	if (!item)
		return false;
	while (offer < supply->offers + supply->count && offer->item != item)
		offer++;
	supply->count += !offer->item;
	offer->item = item;
	offer->capacity += capacity;
	return true;
}

static bool add_supply(struct supplies *supplies, struct resources *resources,
		       const struct resource_settings *settings)
{
	struct supply *supply = calloc(1, sizeof(*supply) + (settings->items ? MAX_ITEMS : 1) *
								    sizeof(struct offer));

	if (!supply)
		return false;
	supplies->all[supplies->count++] = supply;
	if (!(supply->resource = resources_obtain(resources, bytes_of_text(settings->name))))
		return false;
	snprintf(supply->variable, sizeof(supply->variable), "%s", settings->variable ?: "");
	supply->has_items = settings->items != NULL;
	for (char **name = settings->items; name && *name; name++)
		if (!add_offer(supply, *name, 1))
			return false;
	return supply->has_items || add_offer(supply, "", settings->amount);
}

bool supplies_prepare(struct supplies *supplies, struct resources *resources,
		      const struct job_settings *settings, struct problem *problem)
{
	const struct resource_settings memory = {MEMORY_RESOURCE, .amount = settings->memory};
	bool added = add_supply(supplies, resources, &memory);

	for (size_t i = 0; added && i < settings->resource_count; i++)
		added = add_supply(supplies, resources, &settings->resources[i]);
	return added || problem_no_memory(problem);
}

void supplies_apply(struct supplies *supplies, struct resources *resources)
{
	for (size_t i = 0; i < resources->count; i++)
		free(TAKE(resources->all[i]->supply));
	for (; supplies->count > 0; supplies->count--) {
		struct supply *supply = supplies->all[supplies->count - 1];

		supply->resource->supply = supply;
	}
	resources->changed = true;
}

void supplies_release(struct supplies *supplies)
{
	while (supplies->count > 0)
		free(supplies->all[--supplies->count]);
}
