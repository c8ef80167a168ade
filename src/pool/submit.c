/* Submission. Producers take only the inlet's lock, and wake a worker after dropping it. */
#include "pool/core.h"

bool options_are_valid(const struct vix_task_options *options)
{
	return options->priority >= VIX_PRIORITY_LOWEST &&
	       options->priority <= VIX_PRIORITY_HIGHEST && options->timeout >= 0;
}

static enum vix_error check_admission(const struct vix_pool *pool, vix_task_function *function,
				      const struct vix_task_options *options)
{
	if (!function || !options_are_valid(options))
		return VIX_ERROR_INVALID_ARGUMENT;
	if (pool->state > (options->allow_after_stop ? POOL_DRAINING : POOL_RUNNING))
		return VIX_ERROR_REJECTED;
	if (pool->config.capacity && queue_length(&pool->queue) >= pool->config.capacity)
		return VIX_ERROR_QUEUE_FULL;
	return VIX_OK;
}

static void unlock_inlet(struct vix_pool *pool, bool added)
{
	bool wake = added && workers_wake_one(pool);

	lock_drop(&pool->inlet_lock);
	if (wake)
		sem_post(&pool->wakeups);
}

enum vix_error pool_refuse(struct vix_pool *pool, void *argument,
			   const struct vix_task_options *options, enum vix_error error)
{
	lock_take(&pool->inlet_lock);
	pool->refused[status_of(error, VIX_STATUS_REJECTED)]++;
	lock_drop(&pool->inlet_lock);
	options_release(options, argument);
	return error;
}

static void prepare(struct vix_pool *pool, struct pool_task *task)
{
	task->pool = pool;
	if (!task->options.token)
		return;

	int64_t deadline = vix_token_deadline(task->options.token);

	if (deadline < (task->options.deadline ? task->options.deadline : VIX_FOREVER))
		task->options.deadline = deadline;
	pool_watch_token(task);
}

/* A cancellation since `prepare` found nothing to withdraw, so the token is checked again. */
static enum vix_error enqueue(struct vix_pool *pool, struct pool_task *task)
{
	enum vix_error error = check_admission(pool, task->entry.function, &task->options);

	if (!error)
		error = vix_token_check(task->options.token);
	if (error)
		pool->refused[status_of(error, VIX_STATUS_REJECTED)]++;
	else
		queue_add(&pool->queue, &task->entry, task->options.priority, 1);
	task->error = error;
	return error;
}

static void end_refused(struct pool_task *task)
{
	vix_token_unsubscribe(&task->subscription);
	task_release_argument(task);
	atomic_store(&task->status, status_of(task->error, VIX_STATUS_REJECTED));
	task->end(task);
}

enum vix_error pool_admit(struct vix_pool *pool, struct pool_task *task)
{
	prepare(pool, task);
	lock_take(&pool->inlet_lock);

	enum vix_error error = enqueue(pool, task);

	unlock_inlet(pool, !error);
	return error;
}

enum vix_error pool_submit(struct vix_pool *pool, struct pool_task *task)
{
	enum vix_error error = pool_admit(pool, task);

	if (error)
		end_refused(task);
	return error;
}

/* Only the pool of a context gets batches, and that has no capacity. */
void batch_submit(struct batch *batch)
{
	struct vix_pool *pool = batch->pool;
	const member_set members = batch->waiting;
	const uint8_t count = (uint8_t)__builtin_popcountll(members);

	batch->is_submitted = true;
	batch->to_prefetch = members;
	lock_take(&pool->inlet_lock);

	const bool admitted = pool->state == POOL_RUNNING;

	if (admitted) {
		queue_add(&pool->queue, &batch->entry, batch->priority, count);
	} else {
		pool->refused[VIX_STATUS_REJECTED] += count;
		batch->waiting = 0;
	}
	unlock_inlet(pool, admitted);
	if (!admitted)
		batch_end_unrun(batch, members, VIX_ERROR_REJECTED);
}

static void free_task(struct pool_task *task)
{
	pool_give_block(task->pool, BLOCK_POST, task, sizeof(*task));
}

static enum vix_error post_watched(struct vix_pool *pool, vix_task_function *function,
				   void *argument, const struct vix_task_options *options)
{
	struct pool_task *task = pool_take_block(pool, BLOCK_POST, sizeof(*task));

	if (!task)
		return pool_refuse(pool, argument, options, VIX_ERROR_NO_MEMORY);
	pool_task_init(task, function, argument, options, free_task);
	task->ends_quickly = true;
	return pool_submit(pool, task);
}

static enum vix_error enqueue_plain(struct vix_pool *pool, vix_task_function *function,
				    void *argument, const struct vix_task_options *options)
{
	enum vix_error error = check_admission(pool, function, options);

	if (error)
		return error;

	struct pool_entry *entry = queue_new_entry(&pool->queue, options->priority);

	if (!entry)
		return VIX_ERROR_NO_MEMORY;
	entry->function = function;
	entry->argument = argument;
	entry->release = options->release;
	queue_add(&pool->queue, entry, options->priority, 1);
	return VIX_OK;
}

enum vix_error vix_pool_post(struct vix_pool *pool, vix_task_function *function, void *argument,
			     const struct vix_task_options *options)
{
	options = options_or_defaults(options);
	if (options->token || options->timeout || options->deadline)
		return post_watched(pool, function, argument, options);
	lock_take(&pool->inlet_lock);

	enum vix_error error = enqueue_plain(pool, function, argument, options);

	unlock_inlet(pool, !error);
	return error ? pool_refuse(pool, argument, options, error) : VIX_OK;
}
