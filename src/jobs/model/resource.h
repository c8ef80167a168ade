/*
 * What the jobs of all queues share: memory, and the resources of the configuration. Stored jobs
 * and adopted attempts may name resources and items that are no longer configured, so both are
 * made on first mention and last as long as the scheduler.
 */
#ifndef JOBS_MODEL_RESOURCE_H
#define JOBS_MODEL_RESOURCE_H

#include <sys/queue.h>

#include "base/units.h"
#include "jobs/model/settings.h"
#include "jobs/model/stock.h"
#include "proto/limits.h"

/* A resource that is only an amount has one item, whose name is empty. */
struct item {
	struct resource *resource;
	SLIST_ENTRY(item) in_resource;
	struct stock stock;
	uint64_t withheld; /* from jobs, for no known time; see run/withholding.h */
	uint64_t reserved; /* for workers' processes that are yet to start */
	char name[];
};

/* What the configuration says of a resource. */
struct supply {
	struct resource *resource;
	char variable[MAX_NAME_SIZE + 1];
	bool has_items;
	size_t count;
	struct offer {
		struct item *item;
		uint64_t capacity; /* the amount, or how often the item is listed */
	} offers[];
};

struct resource {
	char name[MAX_NAME_SIZE + 1];
	size_t number;
	struct supply *supply; /* NULL if it is not configured */
	SLIST_HEAD(, item) items;
};

/* It starts zeroed. */
struct resources {
	struct resource **all; /* memory is the first */
	size_t count;
	bool demanded; /* by any job so far */
	bool changed;  /* there is more or less of one of them, or of some queue's slots */
};

/* The supplies of a new configuration. */
struct supplies {
	size_t count;
	struct supply *all[MAX_RESOURCES + 1];
};

/* The first changes nothing that jobs can tell. The supplies start zeroed, and need releasing. */
bool supplies_prepare(struct supplies *supplies, struct resources *resources,
		      const struct job_settings *settings, struct problem *problem);
void supplies_apply(struct supplies *supplies, struct resources *resources);
void supplies_release(struct supplies *supplies);

void resources_release(struct resources *resources);

/* These give NULL: the first if there is none, the others if there is no memory. */
struct resource *resources_find(const struct resources *resources, ProtobufCBinaryData name);
struct resource *resources_obtain(struct resources *resources, ProtobufCBinaryData name);
struct item *resource_obtain_item(struct resource *resource, ProtobufCBinaryData name);

static inline bool resource_is_memory(const struct resource *resource)
{
	return resource->number == 0;
}

static inline uint64_t offer_capacity(const struct offer *offer)
{
	return amount_left(offer->capacity, offer->item->withheld);
}

static inline uint64_t offer_unreserved(const struct offer *offer)
{
	return amount_left(offer_capacity(offer), offer->item->reserved);
}

static inline uint64_t offer_free(const struct offer *offer)
{
	return amount_left(offer_unreserved(offer), offer->item->stock.taken);
}

/* How much one job can get of the room in an offer: it never has the same item twice. */
static inline uint64_t supply_portion(const struct supply *supply, uint64_t room)
{
	return supply->has_items ? MIN(room, 1) : room;
}

/* "2", or for memory "1.5G". */
struct unit_text resource_format(const struct resource *resource, uint64_t amount);

#endif
