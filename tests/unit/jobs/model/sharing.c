#include "tests/unit/jobs/model/model.h"

static void note_holdings(struct fact *fact, const Vix__Attempt *attempt)
{
	uint64_t memory = 0;

	fact->items = 0;
	for (size_t i = 0; i < attempt->n_holdings; i++) {
		const Vix__Holding *holding = attempt->holdings[i];

		if (holding->item.len > 0)
			fact->items |= 1U << (holding->item.data[0] - '0');
		else
			memory += holding->amount;
	}
	REQUIRE(fact, (uint32_t)__builtin_popcount(fact->items) == fact->gpus);
	REQUIRE(fact, memory == fact->memory);
}

void check_share(struct fact *fact, const Vix__Attempt *attempt)
{
	struct queue_fact *queue = &world.queues[fact->queue];
	uint64_t memory = fact->memory;

	note_holdings(fact, attempt);
	FOR_EACH_FACT(other) {
		if (!other->running || (fact->awaited && other->has_waited))
			continue;
		REQUIRE(fact, !(other->items & fact->items));
		memory += other->awaited && !fact->awaited ? 0 : other->memory;
	}
	REQUIRE(fact, !fact->memory || memory <= MEMORY);
	if (fact->kind != COMMAND || fact->changing)
		return;
	/* The clock ticks each time that it is read. */
	REQUIRE(fact, clock_wall() - queue->last_begun >= queue->interval - MICROSECOND);
	queue->last_begun = clock_wall();
}

static bool are_rivals(const struct fact *one, const struct fact *other)
{
	return (one->gpus && other->gpus) || (one->memory && other->memory) ||
	       (one->queue == other->queue && other->slots > 1);
}

static bool may_come_before(const struct fact *one, const struct fact *other)
{
	if (one->put_first)
		return true;
	return one->priority != other->priority ? one->priority > other->priority
						: one->id < other->id;
}

bool may_lack_share(const struct fact *fact)
{
	unsigned items = 0;
	uint64_t memory = 0;

	FOR_EACH_FACT(other) {
		items |= other->running ? other->items : 0;
		memory += other->running ? other->memory : 0;
		if (other != fact && other->at_rest == STATE(QUEUED) && are_rivals(fact, other) &&
		    may_come_before(other, fact))
			return true;
	}
	return world.queues[fact->queue].interval > 0 ||
	       (uint32_t)__builtin_popcount(items) + fact->gpus > GPUS ||
	       (fact->memory && memory + fact->memory > MEMORY);
}
