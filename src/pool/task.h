/*
 * Tasks in the caller's memory, on which futures and scopes are built.
 *
 * A task that is handed to the pool ends exactly once, whether it ran or not. The pool leaves its
 * token, releases its argument, publishes its status together with the metrics, and calls `end`.
 */
#ifndef POOL_TASK_H
#define POOL_TASK_H

#include <stdatomic.h>
#include <sys/queue.h>
#include <vix/pool.h>

enum __attribute__((packed)) entry_kind {
	ENTRY_POST,  /* part of a slab */
	ENTRY_TASK,  /* part of a struct pool_task */
	ENTRY_BATCH, /* part of a struct batch */
};

/* What the queue holds. A post with no token, timeout or future needs no more than this. */
struct pool_entry {
	TAILQ_ENTRY(pool_entry) link;
	vix_task_function *function;
	void *argument;
	void (*release)(void *argument);
	enum entry_kind kind;
	uint8_t queued; /* the number of tasks in the queue that it stands for */
	uint16_t slot;	/* in the slab */
};

struct pool_task;

/* Runs with no lock held, on any thread, perhaps within pool_submit. It may free the task. */
typedef void pool_end_function(struct pool_task *task);

struct pool_task {
	struct pool_entry entry;
	struct vix_task_options options;
	pool_end_function *end;
	void (*leave_tokens)(struct pool_task *task); /* for one whose token follows others */
	bool ends_quickly; /* so the worker need not read the clock again after `end` */

	/* The pool writes the rest. */
	bool awaited;
	_Atomic enum vix_status status;
	enum vix_error error; /* the outcome, once the status is final */
	struct vix_pool *pool;
	struct worker *worker; /* once it has begun */
	struct vix_subscription subscription;
};

void pool_task_init(struct pool_task *task, vix_task_function *function, void *argument,
		    const struct vix_task_options *options, pool_end_function *end);

/* Returns VIX_OK, or the error with which the task has been refused and ended. */
enum vix_error pool_submit(struct vix_pool *pool, struct pool_task *task);

/* If a submitted task is still queued, ends it now with this error and returns true. */
bool pool_withdraw(struct pool_task *task, enum vix_error error);

/* VIX_STATUS_QUEUED means that it has not begun. */
static inline enum vix_status pool_task_status(const struct pool_task *task)
{
	return atomic_load_explicit(&task->status, memory_order_acquire);
}

static inline bool pool_task_has_ended(const struct pool_task *task)
{
	return pool_task_status(task) > VIX_STATUS_RUNNING;
}

/* Whether the calling thread is one of the pool's workers. */
bool pool_is_own_thread(const struct vix_pool *pool);

#endif
