/* Futures and handles. The pool and the caller each hold one until they are done with it. */
#include "pool/core.h"

enum future_flag {
	CALLBACK_TAKEN = 1,
	CALLBACK_SET = 2,
	TASK_ENDED = 4,
	DESTROYED = 8,
};

struct vix_future {
	struct pool_task task;
	atomic_uint flags;
	enum block_kind kind;
	void (*callback)(void *context, enum vix_error outcome);
	void *context;
};

struct vix_handle {
	struct vix_future future; /* first, so that freeing it frees the handle */
	uint64_t id;
	struct vix_token token;
	struct vix_subscription link;
};

/* Stands in for every future and handle that could not be allocated. */
static struct vix_handle out_of_memory = {
	.future.task = {.status = VIX_STATUS_REJECTED, .error = VIX_ERROR_NO_MEMORY},
};

static void free_future(struct vix_future *future)
{
	size_t size = future->kind == BLOCK_HANDLE ? sizeof(struct vix_handle) : sizeof(*future);

	pool_give_block(future->task.pool, future->kind, future, size);
}

static void end_future(struct pool_task *task)
{
	struct vix_future *future = CONTAINER_OF(task, struct vix_future, task);
	enum vix_error outcome = task->error;
	unsigned flags = atomic_load(&future->flags);
	void (*callback)(void *, enum vix_error) = NULL;
	void *context = NULL;

	/* Once TASK_ENDED is set the caller may free the future, so the callback is read first. */
	do {
		if (flags & CALLBACK_SET) {
			callback = future->callback;
			context = future->context;
		}
	} while (!atomic_compare_exchange_weak(&future->flags, &flags, flags | TASK_ENDED));
	if (flags & DESTROYED)
		free_future(future);
	if (callback)
		callback(context, outcome);
}

void vix_future_destroy(struct vix_future *future)
{
	if (!future || future == &out_of_memory.future)
		return;
	if (atomic_fetch_or(&future->flags, DESTROYED) & TASK_ENDED)
		free_future(future);
}

static void init_future(struct vix_future *future, enum block_kind kind,
			vix_task_function *function, void *argument,
			const struct vix_task_options *options)
{
	atomic_init(&future->flags, 0);
	future->kind = kind;
	pool_task_init(&future->task, function, argument, options, end_future);
}

struct vix_future *vix_pool_submit(struct vix_pool *pool, vix_task_function *function,
				   void *argument, const struct vix_task_options *options)
{
	struct vix_future *future = pool_take_block(pool, BLOCK_FUTURE, sizeof(*future));

	if (!future) {
		pool_refuse(pool, argument, options, VIX_ERROR_NO_MEMORY);
		return &out_of_memory.future;
	}
	init_future(future, BLOCK_FUTURE, function, argument, options);
	pool_submit(pool, &future->task);
	return future;
}

enum vix_status vix_future_status(const struct vix_future *future)
{
	return pool_task_status(&future->task);
}

bool vix_future_ready(const struct vix_future *future)
{
	return pool_task_has_ended(&future->task);
}

enum vix_error vix_future_error(const struct vix_future *future)
{
	return vix_future_ready(future) ? future->task.error : VIX_ERROR_NOT_READY;
}

/* True if the pool has been left the callback, and false if the task had ended. */
static bool leave_callback(struct vix_future *future, void (*callback)(void *, enum vix_error),
			   void *context)
{
	if (vix_future_ready(future))
		return false;
	future->callback = callback;
	future->context = context;
	return !(atomic_fetch_or(&future->flags, CALLBACK_SET) & TASK_ENDED);
}

enum vix_error vix_future_on_ready(struct vix_future *future,
				   void (*callback)(void *context, enum vix_error outcome),
				   void *context)
{
	if (!callback)
		return VIX_ERROR_INVALID_ARGUMENT;
	if (future != &out_of_memory.future &&
	    atomic_fetch_or(&future->flags, CALLBACK_TAKEN) & CALLBACK_TAKEN)
		return VIX_ERROR_BUSY;
	if (!leave_callback(future, callback, context))
		callback(context, future->task.error);
	return VIX_OK;
}

static bool has_ended(void *task)
{
	return pool_task_has_ended(task);
}

static bool has_ended_or_is_kept(void *context)
{
	const struct pool_task *task = context;

	return pool_task_has_ended(task) ||
	       (task->pool->state == POOL_STOPPED && task->entry.queued);
}

/* VIX_OK means that the task has ended. */
static enum vix_error await(struct pool_task *task, int64_t deadline)
{
	enum vix_error error = VIX_ERROR_NOT_READY;

	lock_take(&task->pool->lock);
	task->awaited = true;
	if (pool_await(task->pool, has_ended_or_is_kept, task, deadline))
		error = pool_task_has_ended(task) ? VIX_OK : VIX_ERROR_STOPPED;
	lock_drop(&task->pool->lock);
	return error;
}

/* Busy workers would notice a missed deadline late, so the waiter watches it. */
static void expire_when_due(struct pool_task *task, int64_t deadline)
{
	int64_t start_by = task->options.deadline;

	if (!start_by || pool_task_status(task) != VIX_STATUS_QUEUED)
		return;
	if (start_by < deadline)
		await(task, start_by);
	if (clock_monotonic() >= start_by)
		pool_withdraw(task, VIX_ERROR_TIMED_OUT);
}

enum vix_error vix_future_wait(struct vix_future *future, int64_t timeout)
{
	static _Thread_local struct spin spin;
	struct pool_task *task = &future->task;

	if (pool_task_has_ended(task))
		return task->error;

	int64_t deadline = deadline_after(timeout);
	struct worker *worker = worker_current(task->pool);

	if (worker_is_running(worker, task))
		return VIX_ERROR_WOULD_DEADLOCK;
	if (worker && timeout > 0 && pool_claim(task))
		worker_run_claimed(worker, task);
	if (timeout > SPIN_DEFAULT_LIMIT && spin_until(&spin, has_ended, task))
		return task->error;
	expire_when_due(task, deadline);

	enum vix_error error = await(task, deadline);

	return error ? error : task->error;
}

static void leave_callers_token(struct pool_task *task)
{
	vix_token_unsubscribe(&CONTAINER_OF(task, struct vix_handle, future.task)->link);
}

struct vix_handle *vix_pool_handle(struct vix_pool *pool, vix_task_function *function,
				   void *argument, const struct vix_task_options *options)
{
	struct vix_handle *handle = pool_take_block(pool, BLOCK_HANDLE, sizeof(*handle));

	if (!handle) {
		pool_refuse(pool, argument, options, VIX_ERROR_NO_MEMORY);
		return &out_of_memory;
	}

	struct pool_task *task = &handle->future.task;

	init_future(&handle->future, BLOCK_HANDLE, function, argument, options);
	handle->id = atomic_fetch_add_explicit(&pool->last_id, 1, memory_order_relaxed) + 1;
	handle->token = (struct vix_token){0};
	vix_token_follow(&handle->token, task->options.token, &handle->link);
	task->options.token = &handle->token;
	task->leave_tokens = leave_callers_token;
	pool_submit(pool, task);
	return handle;
}

uint64_t vix_handle_id(const struct vix_handle *handle)
{
	return handle->id;
}

struct vix_future *vix_handle_future(struct vix_handle *handle)
{
	return &handle->future;
}

void vix_handle_cancel(struct vix_handle *handle)
{
	vix_token_cancel(&handle->token);
}

void vix_handle_destroy(struct vix_handle *handle)
{
	if (handle)
		vix_future_destroy(&handle->future);
}
