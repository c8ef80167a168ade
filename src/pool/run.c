/*
 * Running one task. The end of one task is the start of the next, so a worker reads the clock once
 * for each, unless something slow came in between. Run times count a suspend, so that they convert
 * to wall times. A plain post takes the lock only once.
 */
#include "pool/core.h"

#define SHORT_TASK (MICROSECOND / 4)
#define BACKOFF_TIME (20 * MICROSECOND)

enum {
	STREAK = 8 /* short tasks in a row before a worker backs off */
};

static void unlock(struct worker *worker)
{
	lock_drop(&worker->pool->lock);
	if (worker->must_wake) {
		worker->must_wake = false;
		worker->now = 0;
		sem_post(&worker->pool->wakeups);
	}
}

/*
 * Passing the lock between cores takes longer than a very short task, so a worker that finds it
 * held after a series of those leaves the queue to the other for a while. This doubles their rate.
 */
static void back_off(void)
{
	int64_t end = clock_monotonic() + BACKOFF_TIME;

	do
		sched_yield();
	while (clock_monotonic() < end);
}

static void lock(struct worker *worker, bool may_back_off)
{
	if (lock_try(&worker->pool->lock))
		return;
	if (may_back_off && worker->streak >= STREAK)
		back_off();
	lock_take(&worker->pool->lock);
	worker->now = 0;
}

static int64_t start_time(const struct worker *worker)
{
	return worker->now ? worker->now : clock_boottime();
}

static int64_t time_since(struct worker *worker, int64_t start)
{
	worker->now = clock_boottime();

	int64_t duration = worker->now - start;

	worker->streak = duration < SHORT_TASK ? worker->streak + 1 : 0;
	return duration;
}

static void count_run(struct vix_pool *pool, int64_t duration)
{
	pool->active--;
	pool->total_run_time += duration;
	pool->longest_run_time = MAX(pool->longest_run_time, duration);
}

static void run_post(struct worker *worker, struct pool_entry *entry)
{
	struct vix_pool *pool = worker->pool;
	const struct pool_entry post = *entry;

	queue_free_entry(entry);
	pool->active++;
	unlock(worker);

	int64_t start = start_time(worker);
	enum vix_error error = post.function(post.argument, &(struct vix_token){0});

	entry_release_argument(&post);

	int64_t duration = time_since(worker, start);

	lock(worker, true);
	count_run(pool, duration);
	pool->ended[status_of(error, VIX_STATUS_FAILED)]++;
}

/* The task's token may be shared, so the timeout goes on one that follows it. */
static enum vix_error call_with_timeout(const struct pool_task *task)
{
	int64_t deadline = clock_add(clock_monotonic(), task->options.timeout);
	struct vix_token token = {.deadline = deadline};
	struct vix_subscription link;

	vix_token_follow(&token, task->options.token, &link);

	enum vix_error error = task->entry.function(task->entry.argument, &token);

	vix_token_unsubscribe(&link);
	return !error && clock_monotonic() >= deadline ? VIX_ERROR_TIMED_OUT : error;
}

static enum vix_error call(const struct pool_task *task)
{
	struct vix_token *token = task->options.token;

	if (task->options.timeout)
		return call_with_timeout(task);
	return task->entry.function(task->entry.argument, token ? token : &(struct vix_token){0});
}

static void run_task(struct worker *worker, struct pool_task *task)
{
	worker->pool->active++;
	task->worker = worker;
	atomic_store_explicit(&task->status, VIX_STATUS_RUNNING, memory_order_release);
	unlock(worker);
	vix_token_unsubscribe(&task->subscription);

	int64_t start = start_time(worker);
	enum vix_error error = call(task);

	task_release_argument(task);

	int64_t duration = time_since(worker, start);

	lock(worker, false);
	count_run(worker->pool, duration);
	pool_publish(task, error, status_of(error, VIX_STATUS_FAILED));
	unlock(worker);
	if (!task->ends_quickly)
		worker->now = 0;
	task->end(task);
	lock(worker, true);
}

static void skip_task(struct worker *worker, struct pool_task *task, enum vix_error error)
{
	worker->pool->claimed++;
	unlock(worker);
	pool_end_claimed(task, error);
	worker->now = 0;
	lock(worker, false);
}

static enum vix_error reason_not_to_start(const struct pool_task *task)
{
	enum vix_error error = vix_token_check(task->options.token);

	if (!error && task->options.deadline && clock_monotonic() >= task->options.deadline)
		return VIX_ERROR_TIMED_OUT;
	return error;
}

static void run_or_skip_task(struct worker *worker, struct pool_task *task)
{
	enum vix_error error = reason_not_to_start(task);

	if (error)
		skip_task(worker, task, error);
	else
		run_task(worker, task);
}

static enum vix_error call_member(struct worker *worker, const struct batch *batch,
				  struct batch_member *member)
{
	worker->pool->active++;
	atomic_store_explicit(&member->begun, true, memory_order_relaxed);
	unlock(worker);

	int64_t start = start_time(worker);
	enum vix_error error = batch->owner->run(member);
	int64_t duration = time_since(worker, start);

	member->started_at = start;
	member->finished_at = start + duration;
	lock(worker, false);
	count_run(worker->pool, duration);
	return error;
}

static void run_member(struct worker *worker, struct batch *batch)
{
	const bool is_first = batch->to_prefetch == batch->waiting;

	batch_prefetch(batch, &batch->to_prefetch, is_first ? BATCH_PREFETCH_DISTANCE : 1);

	const unsigned place = members_take_first(&batch->waiting);
	struct batch_member *member = batch->members[place];

	member->error = vix_token_check(member->token) ?: call_member(worker, batch, member);
	worker->pool->ended[status_of(member->error, VIX_STATUS_FAILED)]++;
	unlock(worker);
	if (batch_end(batch, place))
		worker->now = 0;
	lock(worker, true);
}

void worker_run(struct worker *worker, struct pool_entry *entry)
{
	if (entry->kind == ENTRY_POST)
		run_post(worker, entry);
	else if (entry->kind == ENTRY_TASK)
		run_or_skip_task(worker, task_of(entry));
	else
		run_member(worker, batch_of(entry));
}

void worker_run_claimed(struct worker *worker, struct pool_task *task)
{
	worker->now = 0;
	lock_take(&worker->pool->lock);
	worker->pool->claimed--;
	worker_run(worker, &task->entry);
	lock_drop(&worker->pool->lock);
}
