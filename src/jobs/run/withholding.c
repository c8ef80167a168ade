#include "jobs/run/withholding.h"

#include "jobs/run/holds.h"
#include "proto/bytes.h"

static void count_withheld(struct model *model, const struct grant *grant, int sign)
{
	for (size_t i = 0; i < grant->count; i++)
		grant->parts[i].item->withheld += (uint64_t)sign * grant->parts[i].hold.amount;
	model->resources->changed = true;
	model_wake(model);
}

static void count_reserved(struct model *model, const struct grant *grant, int sign)
{
	for (size_t i = 0; i < grant->count; i++)
		grant->parts[i].item->reserved += (uint64_t)sign * grant->parts[i].hold.amount;
	model_wake(model);
}

static bool has_part(const struct grant *grant, const struct item *item)
{
	for (size_t i = 0; i < grant->count; i++)
		if (grant->parts[i].item == item)
			return true;
	return false;
}

static const struct offer *freest_offer(const struct supply *supply, const struct grant *grant)
{
	const struct offer *best = NULL;

	for (const struct offer *offer = supply->offers; offer < supply->offers + supply->count;
	     offer++)
		if (offer_unreserved(offer) > 0 && !has_part(grant, offer->item) &&
		    (!best || offer_free(offer) > offer_free(best)))
			best = offer;
	return best;
}

static bool choose(struct grant *grant, const struct supply *supply, uint64_t amount)
{
	for (const struct offer *offer;
	     supply && amount > 0 && (offer = freest_offer(supply, grant));) {
		const uint64_t portion =
			MIN(amount, supply_portion(supply, offer_unreserved(offer)));

		grant_add(grant, offer->item, portion);
		amount -= portion;
	}
	return amount == 0;
}

struct grant *reservation_make(struct model *model, const struct worker_needs *needs,
			       struct problem *problem)
{
	size_t room = 0;

	for (size_t i = 0; i < needs->count; i++)
		room += (size_t)MIN(needs->list[i].amount, MAX_ITEMS);

	CLEANUP(free_scoped) struct grant *grant = grant_new(room);

	if (!grant) {
		problem_no_memory(problem);
		return NULL;
	}
	for (const struct worker_need *need = needs->list; need < needs->list + needs->count;
	     need++) {
		const struct resource *resource =
			resources_find(model->resources, bytes_of_text(need->resource));

		if (!resource || !choose(grant, resource->supply, need->amount)) {
			problem_set(problem, "other processes of workers leave too little of %s",
				    need->resource);
			return NULL;
		}
	}
	count_reserved(model, grant, 1);
	return TAKE(grant);
}

static uint64_t left_to_jobs(const struct item *item)
{
	const struct supply *supply = item->resource->supply;

	for (size_t i = 0; supply && i < supply->count; i++)
		if (supply->offers[i].item == item)
			return offer_unreserved(&supply->offers[i]);
	return 0;
}

bool reservation_is_clear(const struct grant *grant, const struct credit *credit)
{
	for (size_t i = 0; i < grant->count; i++) {
		const struct item *item = grant->parts[i].item;

		if (amount_left(item->stock.taken, credit_in(credit, &item->stock)) >
		    left_to_jobs(item))
			return false;
	}
	return true;
}

void reservation_cancel(struct model *model, struct grant *grant)
{
	if (grant)
		count_reserved(model, grant, -1);
	free(grant);
}

struct grant *reservation_use(struct model *model, struct grant *grant)
{
	if (grant) {
		count_reserved(model, grant, -1);
		count_withheld(model, grant, 1);
	}
	return grant;
}

struct grant *withholding_keep(struct model *model, const Vix__Attempt *attempt)
{
	struct grant *grant = grant_of_attempt(model->resources, attempt);

	if (grant)
		count_withheld(model, grant, 1);
	return grant;
}

void withholding_end(struct model *model, struct grant *grant)
{
	if (grant)
		count_withheld(model, grant, -1);
	free(grant);
}
