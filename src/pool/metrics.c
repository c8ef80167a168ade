/* Each side counts under its own lock, and a snapshot takes both. */
#include "pool/core.h"

static uint64_t count_ended(const struct vix_pool *pool, enum vix_status status)
{
	return pool->ended[status] + pool->refused[status];
}

static uint64_t count_submitted(const struct vix_pool *pool)
{
	uint64_t count = pool->queue.inlet.added;

	for (int status = 0; status < STATUS_COUNT; status++)
		count += pool->refused[status];
	return count;
}

struct vix_pool_metrics vix_pool_get_metrics(struct vix_pool *pool)
{
	pool_lock_both(pool);

	struct vix_pool_metrics metrics = {
		.worker_count = pool->config.threads,
		.idle_workers = pool->config.threads - pool->busy_workers,
		.busy_workers = pool->busy_workers,
		.submitted_tasks = count_submitted(pool),
		.pending_tasks = queue_length(&pool->queue) + pool->claimed,
		.active_tasks = pool->active,
		.completed_tasks = count_ended(pool, VIX_STATUS_COMPLETED),
		.failed_tasks = count_ended(pool, VIX_STATUS_FAILED),
		.cancelled_tasks = count_ended(pool, VIX_STATUS_CANCELLED),
		.timed_out_tasks = count_ended(pool, VIX_STATUS_TIMED_OUT),
		.rejected_tasks = count_ended(pool, VIX_STATUS_REJECTED),
		.total_run_time = pool->total_run_time,
		.longest_run_time = pool->longest_run_time,
	};

	pool_unlock_both(pool);
	return metrics;
}

size_t vix_pool_pending(struct vix_pool *pool)
{
	return (size_t)vix_pool_get_metrics(pool).pending_tasks;
}

bool vix_pool_idle(struct vix_pool *pool)
{
	struct vix_pool_metrics metrics = vix_pool_get_metrics(pool);

	return metrics.pending_tasks == 0 && metrics.active_tasks == 0;
}
