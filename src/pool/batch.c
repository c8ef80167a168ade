/* A batch may be freed once its members' ends are known, so notifying is the last access to it. */
#include "pool/batch.h"

#include "pool/core.h"

static unsigned splits(const struct vix_pool *pool)
{
	return atomic_load_explicit(&pool->splits, memory_order_relaxed);
}

void batches_split(struct vix_pool *pool)
{
	atomic_fetch_add_explicit(&pool->splits, 1, memory_order_relaxed);
}

void batch_init(struct batch *batch, struct vix_pool *pool, enum vix_priority priority,
		const struct batch_owner *owner)
{
	batch->entry = (struct pool_entry){.kind = ENTRY_BATCH};
	batch->waiting = 0;
	atomic_init(&batch->ended, 0);
	batch->owner = owner;
	batch->pool = pool;
	batch->splits = splits(pool);
	batch->is_submitted = false;
	batch->priority = priority;
	batch->size = 0;
}

static bool end_together(struct batch *batch, member_set members)
{
	if (atomic_fetch_or(&batch->ended, members) != 0)
		return false;
	batch->owner->notify(batch);
	return true;
}

bool batch_end(struct batch *batch, unsigned place)
{
	if (batch->splits == splits(batch->pool))
		return end_together(batch, UINT64_C(1) << place);
	batch->owner->notify_member(batch->members[place]);
	return true;
}

void batch_end_unrun(struct batch *batch, member_set members, enum vix_error error)
{
	for (member_set left = members; left;)
		batch->members[members_take_first(&left)]->error = error;
	end_together(batch, members);
}

static bool take_waiting(struct batch *batch, unsigned place)
{
	const member_set member = UINT64_C(1) << place;
	const bool waiting = batch->waiting & member;

	batch->waiting &= ~member;
	return waiting;
}

bool batch_withdraw(struct batch *batch, unsigned place, enum vix_error reason)
{
	struct vix_pool *pool = batch->pool;

	if (!batch->is_submitted)
		return take_waiting(batch, place);
	pool_lock_both(pool);

	const bool withdrawn = take_waiting(batch, place);

	if (withdrawn) {
		queue_remove(&pool->queue, &batch->entry, batch->priority);
		pool->ended[status_of(reason, VIX_STATUS_CANCELLED)]++;
		condition_broadcast(&pool->changed);
	}
	pool_unlock_both(pool);
	return withdrawn;
}
