/* A batch lasts while any member has not ended, so marking a member's end is the last touch of it.
 */
#include "pool/batch.h"

#include "pool/core.h"

void batch_init(struct batch *batch, enum vix_priority priority,
		enum vix_error (*run)(struct batch_member *member),
		void (*tell)(struct batch *batch))
{
	batch->entry = (struct pool_entry){.kind = ENTRY_BATCH};
	batch->waiting = 0;
	atomic_init(&batch->ended, 0);
	batch->run = run;
	batch->tell = tell;
	batch->pool = NULL;
	batch->priority = priority;
	batch->size = 0;
}

bool batch_end(struct batch *batch, member_set members)
{
	if (atomic_fetch_or(&batch->ended, members) != 0)
		return false;
	batch->tell(batch);
	return true;
}

void batch_end_unrun(struct batch *batch, member_set members, enum vix_error error)
{
	for (member_set left = members; left;)
		batch->members[members_take_first(&left)]->error = error;
	batch_end(batch, members);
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

	if (!pool)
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
