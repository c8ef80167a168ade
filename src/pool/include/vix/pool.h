/*
 * A thread pool. See vix-pool(3).
 *
 * Ownership: what a function creates or returns, the caller destroys, in any order; a destructor
 * accepts NULL. An argument that comes with a `release` function belongs to the pool from the call
 * on, and is released exactly once, whether its task ran, was cancelled or was refused.
 *
 * Any thread may call any function, but nothing may use an object during or after its destruction.
 * Every wait takes a timeout in nanoseconds (0 to poll, or VIX_FOREVER), and says
 * VIX_ERROR_NOT_READY when that runs out. Options and configurations may be NULL, and zero is the
 * default of each member.
 */
#ifndef VIX_POOL_H
#define VIX_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <vix/error.h>
#include <vix/token.h>

#ifdef __cplusplus
extern "C" {
#endif

struct vix_pool;
struct vix_future;
struct vix_handle;
struct vix_scope;
struct vix_periodic;

/* Lifecycle */

enum vix_shutdown {
	VIX_SHUTDOWN_DEFAULT, /* as the pool is configured, which by default is to drain */
	VIX_SHUTDOWN_DRAIN,   /* queued tasks run first */
	VIX_SHUTDOWN_KEEP,    /* queued tasks stay queued, for the next start */
};

struct vix_pool_config {
	unsigned threads; /* 0: one for each usable core */
	size_t capacity;  /* the most tasks that may be queued; 0: no bound */
	enum vix_shutdown shutdown;
};

/* The new pool is running. On failure *pool is NULL. */
enum vix_error vix_pool_create(const struct vix_pool_config *config, struct vix_pool **pool);

/* Shuts down, and ends what is still queued with VIX_ERROR_STOPPED. */
void vix_pool_destroy(struct vix_pool *pool);

/* Makes new workers for a stopped pool. VIX_ERROR_BUSY if it is running or still stopping. */
enum vix_error vix_pool_start(struct vix_pool *pool);

/*
 * Refuses new work, and waits for the workers to end. The shutdown goes on after a timeout, and
 * after the VIX_ERROR_WOULD_DEADLOCK that a worker gets. VIX_SHUTDOWN_KEEP cuts a drain short.
 */
enum vix_error vix_pool_shutdown(struct vix_pool *pool, enum vix_shutdown mode, int64_t timeout);

/* VIX_ERROR_STOPPED if the pool has stopped with tasks queued. */
enum vix_error vix_pool_wait_idle(struct vix_pool *pool, int64_t timeout);

/* Ends the queued tasks as cancelled, and returns how many. */
size_t vix_pool_clear(struct vix_pool *pool);

bool vix_pool_running(struct vix_pool *pool);
bool vix_pool_idle(struct vix_pool *pool);
size_t vix_pool_pending(struct vix_pool *pool);

/* One instant: submitted_tasks is the sum of the other counts of tasks. */
struct vix_pool_metrics {
	uint64_t worker_count;
	uint64_t idle_workers;
	uint64_t busy_workers;
	uint64_t submitted_tasks;
	uint64_t pending_tasks;
	uint64_t active_tasks;
	uint64_t completed_tasks;
	uint64_t failed_tasks;
	uint64_t cancelled_tasks;
	uint64_t timed_out_tasks;
	uint64_t rejected_tasks;
	int64_t total_run_time;
	int64_t longest_run_time;
};

struct vix_pool_metrics vix_pool_get_metrics(struct vix_pool *pool);

/* Tasks */

/*
 * What a task returns is its outcome; a value goes back through the argument. The token is never
 * NULL, and is valid until the task returns. A long task checks it, and returns its error.
 */
typedef enum vix_error vix_task_function(void *argument, struct vix_token *token);

enum vix_priority {
	VIX_PRIORITY_LOWEST = -2,
	VIX_PRIORITY_LOW,
	VIX_PRIORITY_NORMAL,
	VIX_PRIORITY_HIGH,
	VIX_PRIORITY_HIGHEST,
};

struct vix_task_options {
	enum vix_priority priority;
	bool allow_after_stop; /* admit the task during a draining shutdown */
	int64_t timeout;       /* of the run */
	int64_t deadline;      /* to start by */
	struct vix_token *token;
	void (*release)(void *argument);
};

enum vix_status {
	VIX_STATUS_QUEUED,
	VIX_STATUS_RUNNING,
	VIX_STATUS_COMPLETED,
	VIX_STATUS_FAILED,
	VIX_STATUS_CANCELLED,
	VIX_STATUS_TIMED_OUT,
	VIX_STATUS_REJECTED,
};

/* VIX_OK if the task was queued; else why not, such as VIX_ERROR_REJECTED or _QUEUE_FULL. */
enum vix_error vix_pool_post(struct vix_pool *pool, vix_task_function *function, void *argument,
			     const struct vix_task_options *options);

/* These never return NULL: a task that is refused has a future that has ended with the reason. */
struct vix_future *vix_pool_submit(struct vix_pool *pool, vix_task_function *function,
				   void *argument, const struct vix_task_options *options);
struct vix_handle *vix_pool_handle(struct vix_pool *pool, vix_task_function *function,
				   void *argument, const struct vix_task_options *options);

/* Futures. When one is ready, the pool has let go of the task's argument and token. */

bool vix_future_ready(const struct vix_future *future);
enum vix_status vix_future_status(const struct vix_future *future);

/* The outcome, or VIX_ERROR_NOT_READY. */
enum vix_error vix_future_error(const struct vix_future *future);

/* The outcome; or VIX_ERROR_STOPPED, with the future not ready, while a stopped pool keeps it. */
enum vix_error vix_future_wait(struct vix_future *future, int64_t timeout);

/* Calls back once: on the thread that ends the task, or now. VIX_ERROR_BUSY for a second one. */
enum vix_error vix_future_on_ready(struct vix_future *future,
				   void (*callback)(void *context, enum vix_error outcome),
				   void *context);

/* Neither cancels nor waits: the task and the callback go on. */
void vix_future_destroy(struct vix_future *future);

/* Handles: a future, with an id and a token of its own. */

uint64_t vix_handle_id(const struct vix_handle *handle);
struct vix_future *vix_handle_future(struct vix_handle *handle); /* part of the handle */
void vix_handle_cancel(struct vix_handle *handle);
void vix_handle_destroy(struct vix_handle *handle);

/* Scopes: tasks that are cancelled and waited for together. */

enum vix_error vix_scope_create(struct vix_pool *pool, struct vix_scope **scope);

/* As vix_pool_post. A task that is refused is no part of the scope. */
enum vix_error vix_scope_spawn(struct vix_scope *scope, vix_task_function *function, void *argument,
			       const struct vix_task_options *options);

/* Later spawns are rejected. */
void vix_scope_close(struct vix_scope *scope);

/* Cancels every task of the scope, and those spawned later. */
void vix_scope_cancel(struct vix_scope *scope);

/* Waits for every task, and gives the first error; VIX_ERROR_STOPPED as vix_future_wait does. */
enum vix_error vix_scope_wait(struct vix_scope *scope, int64_t timeout);

/* Closes and waits. Tasks that a stopped pool keeps are cancelled. */
void vix_scope_destroy(struct vix_scope *scope);

/* Parallel loops. They return when no chunk is running, and start none after the first error. */

struct vix_range {
	size_t begin;
	size_t end;   /* not included */
	size_t chunk; /* indices for each call; 0: a few chunks for each worker */
};

typedef enum vix_error vix_chunk_function(void *argument, size_t begin, size_t end,
					  struct vix_token *token);

enum vix_error vix_parallel_for(struct vix_pool *pool, struct vix_range range,
				vix_chunk_function *function, void *argument,
				const struct vix_task_options *options);

struct vix_reducer {
	size_t value_size;
	/* Computes the value of one chunk, in zeroed memory. */
	enum vix_error (*map)(void *argument, size_t begin, size_t end, void *value,
			      struct vix_token *token);
	/* Runs on the calling thread, for each chunk in order, once all have succeeded. */
	void (*combine)(void *argument, void *total, const void *value);
};

/* `total` holds the initial value, and is left as it was on failure. */
enum vix_error vix_parallel_reduce(struct vix_pool *pool, struct vix_range range,
				   const struct vix_reducer *reducer, void *argument, void *total,
				   const struct vix_task_options *options);

/* Periodic tasks. One is created stopped; its argument is released when it is destroyed. */

enum vix_error vix_periodic_create(struct vix_pool *pool, int64_t interval,
				   vix_task_function *function, void *argument,
				   const struct vix_task_options *options,
				   struct vix_periodic **periodic);

/* The first tick is one interval from now. VIX_ERROR_BUSY until an earlier run has ended. */
enum vix_error vix_periodic_start(struct vix_periodic *periodic);

/* Cancels the current tick and all later ones, without waiting. */
void vix_periodic_stop(struct vix_periodic *periodic);

/* Waits for the run to end: VIX_OK after a stop, or the error with which the pool refused it. */
enum vix_error vix_periodic_join(struct vix_periodic *periodic, int64_t timeout);

/* Stops and joins, so a tick must not call it. */
void vix_periodic_destroy(struct vix_periodic *periodic);

#ifdef __cplusplus
}
#endif

#endif
