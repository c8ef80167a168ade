#include "jobs/dispatch/claims.h"

#include "jobs/model/phase.h"
#include "jobs/model/queues.h"
#include "jobs/run/crew.h"
#include "jobs/run/holds.h"
#include "jobs/run/run.h"

/* What is left for one job, of each offer of a supply. */
struct room {
	const struct supply *supply;
	size_t count;
	uint64_t in[MAX_ITEMS];
};

static void room_init(struct room *room, const struct supply *supply, const struct credit *credit)
{
	room->supply = supply;
	room->count = supply->count;
	for (size_t i = 0; i < room->count; i++) {
		const struct offer *offer = &supply->offers[i];

		room->in[i] = credit && credit->overtakes
				      ? amount_left(offer_capacity(offer), offer->item->stock.taken)
				      : offer_free(offer);
	}
}

static void room_add_credit(struct room *room, const struct credit *credit)
{
	for (size_t i = 0; credit && i < room->count; i++) {
		const struct offer *offer = &room->supply->offers[i];
		const struct stock *stock = &offer->item->stock;

		room->in[i] = stock_room(stock, offer_capacity(offer), room->in[i],
					 credit_in(credit, stock));
	}
}

static uint64_t room_for_one_job(const struct room *room)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < room->count; i++)
		sum += supply_portion(room->supply, room->in[i]);
	return sum;
}

/* A lender's own items come first, and then those that are least in use. */
static size_t best_offer(const struct room *room, const uint64_t *taken,
			 const struct credit *credit)
{
	size_t best = room->count;
	uint64_t highest = 0;

	for (size_t i = 0; i < room->count; i++) {
		const bool is_lent = credit_in(credit, &room->supply->offers[i].item->stock) > 0;
		const uint64_t score = room->in[i] + (is_lent ? (uint64_t)INT64_MAX : 0);

		if (!taken[i] && room->in[i] > 0 && score > highest) {
			best = i;
			highest = score;
		}
	}
	return best;
}

/* Takes as much of an amount as there is, and adds that to the grant if there is one. */
static void room_take(struct room *room, uint64_t amount, const struct credit *credit,
		      struct grant *grant)
{
	const struct supply *supply = room->supply;
	uint64_t taken[MAX_ITEMS];

	for (size_t i = 0; i < room->count; i++)
		taken[i] = 0;
	for (size_t i; amount > 0 && (i = best_offer(room, taken, credit)) < room->count;) {
		taken[i] = MIN(amount, supply_portion(supply, room->in[i]));
		room->in[i] -= taken[i];
		amount -= taken[i];
	}
	for (size_t i = 0; grant && i < room->count; i++)
		if (taken[i])
			grant_add(grant, supply->offers[i].item, taken[i]);
}

/* ---- Claims ---- */

/* The first job of a rival lane, if it could start but for what others hold. Otherwise NULL. */
static const struct job *contender(const struct model *model, const struct lane *lane)
{
	const struct job *first = lane_next(lane, NULL);
	const struct crew *crew = job_crew(model, first);

	if (lane->queue->paused || !phase_starts(model->phase, executors[first->kind]->pure_wait) ||
	    (crew && crew_check(crew, lane->key.durable, false) == OBSTACLE_WORKER_DOWN))
		return NULL;
	return first;
}

bool queue_offers_turn(const struct queue *queue)
{
	return queue_free_slots(queue) > 0 && rate_allows(&queue->rate, 0);
}

static bool claims_resources(const struct lane *lane, const struct job *first)
{
	return job_demand(first)->passed_over || queue_offers_turn(lane->queue);
}

static void note_claimant(const struct job **claimant, const struct job *job)
{
	if (!*claimant || job_comes_before(job, *claimant))
		*claimant = job;
}

/* What the claims of earlier jobs leave to `job`. Returns the first of those jobs, or NULL. */
static const struct job *room_after_claims(struct room *room, const struct model *model,
					   const struct job *job, const struct resource *resource,
					   const struct credit *credit)
{
	const struct job *claimant = NULL;
	const struct lane *lane;

	room_init(room, resource->supply, credit);
	LIST_FOREACH(lane, &model->queues->rivals, among_rivals) {
		const struct job *rival = contender(model, lane);
		const uint64_t amount = rival ? demand_amount(job_demand(rival), resource) : 0;

		if (amount > 0 && !(credit && credit->overtakes) && job_comes_before(rival, job) &&
		    claims_resources(lane, rival)) {
			room_take(room, amount, NULL, NULL);
			note_claimant(&claimant, rival);
		}
	}
	room_add_credit(room, credit);
	return claimant;
}

/* Without regard to claims. */
static uint64_t available(const struct resource *resource, const struct credit *credit)
{
	struct room room;

	if (!resource->supply)
		return 0;
	room_init(&room, resource->supply, credit);
	room_add_credit(&room, credit);
	return room_for_one_job(&room);
}

bool need_fits(const struct need *need, const struct credit *credit)
{
	return need->amount <= available(need->resource, credit);
}

/* A plain lack is reported before a claim, as it would remain without the claimant. */
bool claims_allow_resources(const struct model *model, const struct job *job,
			    const struct credit *credit, struct shortfall *shortfall)
{
	const struct demand *demand = job_demand(job);
	const struct need *end = demand->needs + demand->count;
	struct room room;

	for (const struct need *need = demand->needs; need < end; need++) {
		*shortfall =
			(struct shortfall){need, .available = available(need->resource, credit)};
		if (shortfall->available < need->amount)
			return false;
	}
	for (const struct need *need = demand->needs; need < end; need++) {
		shortfall->need = need;
		shortfall->claimant = room_after_claims(&room, model, job, need->resource, credit);
		if (room_for_one_job(&room) < need->amount)
			return false;
	}
	return true;
}

struct grant *claims_choose(const struct model *model, const struct job *job,
			    const struct credit *credit)
{
	const struct demand *demand = job_demand(job);
	const struct need *end = demand->needs + demand->count;
	size_t parts = 0;
	struct room room;

	for (const struct need *need = demand->needs; need < end; need++)
		parts += (size_t)MIN(need->amount, need->resource->supply->count);

	struct grant *grant = grant_new(parts);

	for (const struct need *need = demand->needs; need < end; need++) {
		room_after_claims(&room, model, job, need->resource, credit);
		room_take(&room, need->amount, credit, grant);
	}
	return grant;
}

static uint64_t slots_set_aside(const struct model *model, const struct job *job,
				const struct job **claimant)
{
	const struct lane *lane;
	struct shortfall ignored;
	uint64_t sum = 0;

	LIST_FOREACH(lane, &job_queue(model, job)->occupied, among_occupied) {
		const struct job *rival = lane->key.demand ? contender(model, lane) : NULL;

		if (rival && job_slots(rival) > 1 && job_comes_before(rival, job) &&
		    claims_allow_resources(model, rival, NULL, &ignored)) {
			sum += job_slots(rival);
			note_claimant(claimant, rival);
		}
	}
	return sum;
}

bool claims_allow_slots(const struct model *model, const struct job *job,
			const struct credit *credit, struct shortfall *shortfall)
{
	const struct queue *queue = job_queue(model, job);
	const uint64_t capacity = queue_capacity(queue);
	const uint64_t lent = credit ? credit_in(credit, &queue->stock) : 0;
	uint64_t spare = amount_left(capacity, queue->stock.taken);

	*shortfall =
		(struct shortfall){.available = stock_room(&queue->stock, capacity, spare, lent)};
	if (shortfall->available < job_slots(job))
		return false;
	if (queue->rival_count == 0 || (credit && credit->overtakes))
		return true;
	spare = amount_left(spare, slots_set_aside(model, job, &shortfall->claimant));
	return stock_room(&queue->stock, capacity, spare, lent) >= job_slots(job);
}

/* ---- Claims that wait for a lender ---- */

/* What would be free once every job that is not a lender had ended. */
static uint64_t beside_lenders(const struct stock *stock, uint64_t capacity)
{
	return amount_left(capacity, stock->taken - stock->busy);
}

static bool need_waits_for(const struct need *need, struct run *lender)
{
	const struct supply *supply = need->resource->supply;
	bool holds_some = false;
	uint64_t most = 0;

	for (size_t i = 0; supply && i < supply->count; i++) {
		const struct stock *stock = &supply->offers[i].item->stock;

		holds_some |= receipt_find_hold(&lender->receipt, stock) != NULL;
		most += supply_portion(supply,
				       beside_lenders(stock, offer_capacity(&supply->offers[i])));
	}
	return holds_some && most < need->amount;
}

static bool place_waits_for(const struct crew *crew, const struct run *lender)
{
	return crew && lender->receipt.crew == crew && crew->places_taken == crew->places_lent;
}

static bool job_waits_for(const struct model *model, const struct job *job, struct run *lender)
{
	const struct queue *queue = job_queue(model, job);
	const struct demand *demand = job_demand(job);

	if (lender->receipt.slots.stock == &queue->stock &&
	    beside_lenders(&queue->stock, queue_capacity(queue)) < job_slots(job))
		return true;
	for (size_t i = 0; i < demand->count; i++)
		if (need_waits_for(&demand->needs[i], lender))
			return true;
	return place_waits_for(job_crew(model, job), lender);
}

bool claims_wait_for(const struct model *model, struct run *lender)
{
	const struct grant *grant = lender->receipt.grant;
	const struct lane *lane;

	for (size_t i = 0; grant && i < grant->count; i++)
		if (grant->parts[i].item->reserved > 0)
			return true;
	LIST_FOREACH(lane, &model->queues->rivals, among_rivals) {
		const struct job *rival = contender(model, lane);

		if (rival && job_waits_for(model, rival, lender))
			return true;
	}
	return false;
}
