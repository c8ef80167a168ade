/*
 * The pool's state, and what its files share.
 *
 *	RUNNING --> DRAINING --> STOPPING --> STOPPED --> RUNNING
 *	   `-----------------------^
 *
 * A drain ends when the queue is empty and no worker is busy; the last worker to exit moves
 * the pool to STOPPED. Locks nest in this order: control, a scope's, tokens', lock, inlet_lock.
 * None is held while a user's function runs.
 */
#ifndef POOL_CORE_H
#define POOL_CORE_H

#include <pthread.h>
#include <semaphore.h>

#include "base/spares.h"
#include "base/spin.h"
#include "pool/batch.h"
#include "pool/lock.h"
#include "pool/queue.h"

enum pool_state {
	POOL_RUNNING,
	POOL_DRAINING,
	POOL_STOPPING,
	POOL_STOPPED,
};

enum {
	STATUS_COUNT = VIX_STATUS_REJECTED + 1
};

struct worker {
	alignas(CACHE_LINE) struct vix_pool *pool;
	pthread_t thread;
	int64_t now;	 /* the last task's end, to be the next one's start; 0 if that is stale */
	unsigned streak; /* very short tasks in a row */
	bool must_wake;	 /* another worker, once the locks are dropped */
};

/* While a task is queued and a worker is idle, at least one is waking. */
struct idle_workers {
	unsigned sleeping;
	unsigned waking;
	bool spinning;
};

enum block_kind {
	BLOCK_POST,
	BLOCK_FUTURE,
	BLOCK_HANDLE,
	BLOCK_KIND_COUNT,
};

struct vix_pool {
	struct queue queue;

	/* The producers' side. */
	alignas(CACHE_LINE) brief_lock inlet_lock;
	struct idle_workers idle;
	uint64_t refused[STATUS_COUNT];

	/* The workers' side. This lock also covers the queue's outlet. */
	alignas(CACHE_LINE) brief_lock lock;
	uint64_t active;
	int64_t total_run_time;
	int64_t longest_run_time;
	uint64_t ended[STATUS_COUNT];
	uint64_t claimed; /* out of the queue, neither begun nor ended: still pending */
	unsigned busy_workers;
	unsigned live_workers;
	uint64_t stops;
	bool abandoned;		  /* destroyed by a worker, so the last one disposes of it */
	struct condition changed; /* for every wait but the workers' */

	/* Seldom written. */
	alignas(CACHE_LINE) enum pool_state state; /* with both locks */
	atomic_uint splits;			   /* calls of batches_split */
	struct vix_pool_config config;
	pthread_mutex_t control; /* held to make or join threads */
	unsigned joinable;

	/* How idle workers are woken. */
	alignas(CACHE_LINE) atomic_bool spinner_woken;
	struct spin spin;
	sem_t wakeups;

	/* Futures, scopes and periodic tasks keep this memory, so they may outlive the pool. */
	alignas(CACHE_LINE) brief_lock memory_lock; /* no other is taken under it */
	size_t references;
	struct spares spares[BLOCK_KIND_COUNT];
	_Atomic uint64_t last_id;

	struct worker workers[];
};

static inline void pool_lock_both(struct vix_pool *pool)
{
	lock_take(&pool->lock);
	lock_take(&pool->inlet_lock);
}

static inline void pool_unlock_both(struct vix_pool *pool)
{
	lock_drop(&pool->inlet_lock);
	lock_drop(&pool->lock);
}

/* A poll and an endless wait need no look at the clock. */
static inline int64_t deadline_after(int64_t timeout)
{
	return timeout <= 0 || timeout == FOREVER ? timeout : clock_after(timeout);
}

static inline struct pool_task *task_of(struct pool_entry *entry)
{
	return CONTAINER_OF(entry, struct pool_task, entry);
}

static inline struct batch *batch_of(struct pool_entry *entry)
{
	return CONTAINER_OF(entry, struct batch, entry);
}

static inline void entry_release_argument(const struct pool_entry *entry)
{
	if (entry->release)
		entry->release(entry->argument);
}

/* The caller's token may be part of the argument. */
static inline void task_release_argument(struct pool_task *task)
{
	if (task->leave_tokens)
		task->leave_tokens(task);
	entry_release_argument(&task->entry);
}

static inline const struct vix_task_options *
options_or_defaults(const struct vix_task_options *given)
{
	static const struct vix_task_options defaults;

	return given ? given : &defaults;
}

static inline void options_release(const struct vix_task_options *options, void *argument)
{
	if (options && options->release)
		options->release(argument);
}

/* `otherwise` is the status for an error that is neither a cancellation nor a timeout. */
static inline enum vix_status status_of(enum vix_error error, enum vix_status otherwise)
{
	if (error == VIX_OK)
		return VIX_STATUS_COMPLETED;
	if (error == VIX_ERROR_CANCELLED || error == VIX_ERROR_STOPPED)
		return VIX_STATUS_CANCELLED;
	return error == VIX_ERROR_TIMED_OUT ? VIX_STATUS_TIMED_OUT : otherwise;
}

/* Whether the task is on this worker's stack, so that it cannot wait for it. Accepts NULL. */
static inline bool worker_is_running(const struct worker *worker, const struct pool_task *task)
{
	return worker && pool_task_status(task) == VIX_STATUS_RUNNING && task->worker == worker;
}

/* batch.c */

/* With no lock, for members that have been counted. True if the owner had to be notified. */
bool batch_end(struct batch *batch, unsigned place);
void batch_end_unrun(struct batch *batch, member_set members, enum vix_error error);

/* memory.c */

struct vix_pool *pool_ref(struct vix_pool *pool);
void pool_unref(struct vix_pool *pool);

/* Memory for a task, or NULL. Blocks of a kind have one size, and each holds a reference. */
void *pool_take_block(struct vix_pool *pool, enum block_kind kind, size_t size);
void pool_give_block(struct vix_pool *pool, enum block_kind kind, void *block, size_t size);

/* pool.c */

/* What is left of vix_pool_destroy once the workers have gone. */
void pool_dispose(struct vix_pool *pool);

/* With `lock`: sleeps until the condition holds, or returns false at the deadline. */
bool pool_await(struct vix_pool *pool, bool (*condition)(void *context), void *context,
		int64_t deadline);

/* submit.c */

bool options_are_valid(const struct vix_task_options *options);

/* pool_submit, except that a refused task is only counted. */
enum vix_error pool_admit(struct vix_pool *pool, struct pool_task *task);

/*
 * Counts a submission that never reached the queue, releases its argument, and returns the error.
 */
enum vix_error pool_refuse(struct vix_pool *pool, void *argument,
			   const struct vix_task_options *options, enum vix_error error);

/* task.c */

/* Takes a task out of the queue if it is there. The caller must then end it or run it. */
bool pool_claim(struct pool_task *task);
void pool_end_claimed(struct pool_task *task, enum vix_error error);

/* Subscribes a task, so that it is withdrawn when its token is cancelled. */
void pool_watch_token(struct pool_task *task);

/* With `lock`: counts the outcome, and makes it visible in the same instant. */
void pool_publish(struct pool_task *task, enum vix_error error, enum vix_status status);

size_t pool_end_queued(struct vix_pool *pool, enum vix_error error);

/* worker.c */

void *worker_main(void *argument);

/* The calling thread, if it is a worker of this pool. */
struct worker *worker_current(const struct vix_pool *pool);

/* With `inlet_lock`, for queued work. True if the caller must post to `wakeups` after unlocking. */
bool workers_wake_one(struct vix_pool *pool);

/* With both locks. */
void workers_set_state(struct vix_pool *pool, enum pool_state state);

/* run.c */

/* With `lock`, which it drops meanwhile: runs an entry that has left the queue, and ends it. */
void worker_run(struct worker *worker, struct pool_entry *entry);

/* The same without the lock, for a worker that waits for this task. */
void worker_run_claimed(struct worker *worker, struct pool_task *task);

#endif
