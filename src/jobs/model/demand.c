#include "jobs/model/demand.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "jobs/model/queue.h"

static size_t size_with(size_t count)
{
	return sizeof(struct demand) + count * sizeof(struct need);
}

static void add_need(struct demand *demand, struct resource *resource, uint64_t amount)
{
	size_t place = demand->count++;

	for (; place > 0 && demand->needs[place - 1].resource->number > resource->number; place--)
		demand->needs[place] = demand->needs[place - 1];
	demand->needs[place] = (struct need){resource, amount};
}

struct demand *demand_new(struct resources *resources, const Vix__Options *options)
{
	struct demand *demand = calloc(1, size_with(options->n_needs + (options->memory > 0)));

	if (!demand)
		return NULL;
	demand->slots = MAX(options->slots, 1);
	if (options->memory)
		add_need(demand, resources->all[0], options->memory);
	for (size_t i = 0; i < options->n_needs; i++) {
		struct resource *resource =
			resources_obtain(resources, options->needs[i]->resource);

		if (!resource) {
			free(demand);
			return NULL;
		}
		add_need(demand, resource, MAX(options->needs[i]->count, 1));
	}
	return demand;
}

struct demand *demand_copy(const struct demand *demand)
{
	struct demand *copy = malloc(size_with(demand->count));

	return copy ? memcpy(copy, demand, size_with(demand->count)) : NULL;
}

bool demands_are_alike(const struct demand *one, const struct demand *other)
{
	if (one->count != other->count || (one->slots > 1) != (other->slots > 1))
		return false;
	for (size_t i = 0; i < one->count; i++)
		if (one->needs[i].resource != other->needs[i].resource)
			return false;
	return true;
}

uint64_t demand_amount(const struct demand *demand, const struct resource *resource)
{
	for (size_t i = 0; i < demand->count; i++)
		if (demand->needs[i].resource == resource)
			return demand->needs[i].amount;
	return 0;
}

bool slots_suffice(const struct queue *queue, uint32_t slots, struct problem *problem)
{
	return slots <= queue_capacity(queue) ||
	       problem_set(problem,
			   "the job needs %" PRIu32 " slots, but the queue %s has only %" PRIu32
			   "; ask for fewer, or give it more",
			   slots, queue->name, queue_slots(queue));
}

static uint64_t most_for_one_job(const struct supply *supply, bool without_withheld)
{
	uint64_t most = 0;

	for (const struct offer *offer = supply->offers; offer < supply->offers + supply->count;
	     offer++)
		most += supply_portion(supply,
				       without_withheld ? offer_capacity(offer) : offer->capacity);
	return most;
}

bool supply_suffices(const struct resource *resource, uint64_t amount, struct problem *problem)
{
	if (!resource->supply)
		return problem_set(problem,
				   "the job needs %s, which is no longer configured; add "
				   "[resource %s] and reload",
				   resource->name, resource->name);

	const uint64_t most = most_for_one_job(resource->supply, false);

	return amount <= most ||
	       problem_set(problem,
			   "the job needs %s of %s, but one job can have at most %s; ask for less, "
			   "or configure more",
			   resource_format(resource, amount).text, resource->name,
			   resource_format(resource, most).text);
}

static bool is_left_for_jobs(const struct need *need, struct problem *problem)
{
	const uint64_t most = most_for_one_job(need->resource->supply, true);

	return need->amount <= most ||
	       problem_set(problem,
			   "the job needs %s of %s, but workers, or processes that may have "
			   "outlived their jobs, hold all but %s",
			   resource_format(need->resource, need->amount).text, need->resource->name,
			   resource_format(need->resource, most).text);
}

bool demand_is_possible(const struct demand *demand, const struct queue *queue,
			struct problem *problem)
{
	for (const struct need *need = demand->needs; need < demand->needs + demand->count; need++)
		if (!supply_suffices(need->resource, need->amount, problem) ||
		    !is_left_for_jobs(need, problem))
			return false;
	return slots_suffice(queue, demand->slots, problem);
}
