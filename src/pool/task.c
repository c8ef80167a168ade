/*
 * How a task ends without running. Whoever takes it out of the queue owns it, which settles every
 * race between workers, cancellation and clearing. It counts as pending until its argument has been
 * released, so that a final status always means that the pool has let go.
 */
#include "pool/core.h"

void pool_task_init(struct pool_task *task, vix_task_function *function, void *argument,
		    const struct vix_task_options *options, pool_end_function *end)
{
	options = options_or_defaults(options);
	task->entry = (struct pool_entry){
		.function = function,
		.argument = argument,
		.release = options->release,
		.kind = ENTRY_TASK,
	};
	task->options = *options;
	task->end = end;
	task->leave_tokens = NULL;
	task->ends_quickly = task->awaited = false;
	task->pool = NULL;
	task->subscription = (struct vix_subscription){0};
	atomic_init(&task->status, VIX_STATUS_QUEUED);
}

void pool_publish(struct pool_task *task, enum vix_error error, enum vix_status status)
{
	task->pool->ended[status]++;
	task->error = error;
	atomic_store_explicit(&task->status, status, memory_order_release);
	if (task->awaited)
		condition_broadcast(&task->pool->changed);
}

bool pool_claim(struct pool_task *task)
{
	struct vix_pool *pool = task->pool;

	if (!pool || pool_task_status(task) != VIX_STATUS_QUEUED)
		return false;
	pool_lock_both(pool);

	bool queued = task->entry.queued > 0;

	if (queued) {
		queue_remove(&pool->queue, &task->entry, task->options.priority);
		pool->claimed++;
	}
	pool_unlock_both(pool);
	return queued;
}

static void drop_claims_and_unlock(struct vix_pool *pool, unsigned count)
{
	pool->claimed -= count;
	if (pool->claimed == 0)
		condition_broadcast(&pool->changed);
	lock_drop(&pool->lock);
}

void pool_end_claimed(struct pool_task *task, enum vix_error error)
{
	vix_token_unsubscribe(&task->subscription);
	task_release_argument(task);
	lock_take(&task->pool->lock);
	pool_publish(task, error, status_of(error, VIX_STATUS_CANCELLED));
	drop_claims_and_unlock(task->pool, 1);
	task->end(task);
}

bool pool_withdraw(struct pool_task *task, enum vix_error error)
{
	if (!pool_claim(task))
		return false;
	pool_end_claimed(task, error);
	return true;
}

static bool claim_cancelled(struct vix_subscription *subscription)
{
	return pool_claim(CONTAINER_OF(subscription, struct pool_task, subscription));
}

static void end_cancelled(struct vix_subscription *subscription)
{
	struct pool_task *task = CONTAINER_OF(subscription, struct pool_task, subscription);

	pool_end_claimed(task, vix_token_check(task->options.token));
}

void pool_watch_token(struct pool_task *task)
{
	task->subscription.notify = claim_cancelled;
	task->subscription.finish = end_cancelled;
	vix_token_subscribe(task->options.token, &task->subscription);
}

static void end_claimed_post(struct vix_pool *pool, struct pool_entry *entry)
{
	entry_release_argument(entry);
	lock_take(&pool->lock);
	queue_free_entry(entry);
	pool->ended[VIX_STATUS_CANCELLED]++;
	drop_claims_and_unlock(pool, 1);
}

static void end_claimed_batch(struct vix_pool *pool, struct batch *batch, enum vix_error error)
{
	const member_set members = batch->claimed;
	const unsigned count = (unsigned)__builtin_popcountll(members);

	lock_take(&pool->lock);
	pool->ended[status_of(error, VIX_STATUS_CANCELLED)] += count;
	drop_claims_and_unlock(pool, count);
	batch_end_unrun(batch, members, error);
}

static void claim(struct pool_entry *entry, struct entry_list *entries)
{
	if (entry->kind == ENTRY_BATCH) {
		batch_of(entry)->claimed = batch_of(entry)->waiting;
		batch_of(entry)->waiting = 0;
	}
	TAILQ_INSERT_TAIL(entries, entry, link);
}

static size_t claim_all(struct vix_pool *pool, struct entry_list *entries)
{
	pool_lock_both(pool);

	size_t count = queue_length(&pool->queue);

	queue_transfer(&pool->queue);
	lock_drop(&pool->inlet_lock);
	for (struct pool_entry *entry; (entry = queue_take(&pool->queue));)
		if (entry->queued == 0)
			claim(entry, entries);
	pool->claimed += count;
	lock_drop(&pool->lock);
	return count;
}

size_t pool_end_queued(struct vix_pool *pool, enum vix_error error)
{
	struct entry_list entries = TAILQ_HEAD_INITIALIZER(entries);
	size_t count = claim_all(pool, &entries);

	for (struct pool_entry *entry = TAILQ_FIRST(&entries), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		if (entry->kind == ENTRY_TASK)
			pool_end_claimed(task_of(entry), error);
		else if (entry->kind == ENTRY_BATCH)
			end_claimed_batch(pool, batch_of(entry), error);
		else
			end_claimed_post(pool, entry);
	}
	return count;
}

size_t vix_pool_clear(struct vix_pool *pool)
{
	return pool_end_queued(pool, VIX_ERROR_CANCELLED);
}
