/*
 * A periodic task has a thread that sleeps until a tick is due, submits it and waits for it. So
 * ticks cannot overlap, and one that overruns costs the ticks it covered instead of a burst.
 */
#include <stdlib.h>

#include "base/thread.h"
#include "pool/core.h"

struct vix_periodic {
	struct vix_pool *pool;
	int64_t interval;
	vix_task_function *function;
	void *argument;
	struct vix_task_options options;

	brief_lock lock;
	struct condition ended;
	struct vix_token token; /* of the current run */
	struct vix_subscription link;
	pthread_t thread;
	bool joinable;
	bool running;
	enum vix_error outcome;
};

static _Thread_local const struct vix_periodic *ticking;

static enum vix_error run_tick(void *argument, struct vix_token *token)
{
	const struct vix_periodic *periodic = argument;

	ticking = periodic;

	enum vix_error error = periodic->function(periodic->argument, token);

	ticking = NULL;
	return error;
}

/* A tick that fails is not an error here; one that the pool will not run is. */
static enum vix_error tick(struct vix_periodic *periodic)
{
	struct vix_task_options options = periodic->options;

	options.token = &periodic->token;
	options.release = NULL;

	struct vix_handle *handle = vix_pool_handle(periodic->pool, run_tick, periodic, &options);
	struct vix_future *future = vix_handle_future(handle);
	enum vix_error error = vix_future_wait(future, FOREVER);

	if (error == VIX_ERROR_STOPPED && !vix_future_ready(future)) {
		vix_handle_cancel(handle);
		while (!vix_future_ready(future))
			vix_future_wait(future, FOREVER);
	} else if (vix_future_status(future) != VIX_STATUS_REJECTED) {
		error = VIX_OK;
	}
	vix_handle_destroy(handle);
	return error;
}

static int64_t time_to_next_tick(int64_t origin, int64_t interval)
{
	return interval - (clock_monotonic() - origin) % interval;
}

static void *keep_time(void *argument)
{
	struct vix_periodic *periodic = argument;
	int64_t origin = clock_monotonic();
	enum vix_error error = VIX_OK;

	pthread_setname_np(pthread_self(), "vix-periodic");
	while (!error &&
	       !vix_token_sleep(&periodic->token, time_to_next_tick(origin, periodic->interval)))
		error = tick(periodic);
	lock_take(&periodic->lock);
	vix_token_unsubscribe(&periodic->link);
	periodic->outcome = error;
	periodic->running = false;
	condition_broadcast(&periodic->ended);
	lock_drop(&periodic->lock);
	return NULL;
}

enum vix_error vix_periodic_create(struct vix_pool *pool, int64_t interval,
				   vix_task_function *function, void *argument,
				   const struct vix_task_options *options,
				   struct vix_periodic **periodic)
{
	options = options_or_defaults(options);

	bool valid = interval > 0 && function && options_are_valid(options) && !options->deadline;

	*periodic = valid ? malloc(sizeof(**periodic)) : NULL;
	if (!*periodic) {
		options_release(options, argument);
		return valid ? VIX_ERROR_NO_MEMORY : VIX_ERROR_INVALID_ARGUMENT;
	}
	**periodic = (struct vix_periodic){
		.pool = pool_ref(pool),
		.interval = interval,
		.function = function,
		.argument = argument,
		.options = *options,
	};
	return VIX_OK;
}

/* With the lock, once the run has ended. */
static void join_thread(struct vix_periodic *periodic)
{
	if (periodic->joinable)
		pthread_join(periodic->thread, NULL);
	periodic->joinable = false;
}

static enum vix_error begin_run(struct vix_periodic *periodic)
{
	join_thread(periodic);
	periodic->token = (struct vix_token){0};
	vix_token_follow(&periodic->token, periodic->options.token, &periodic->link);

	enum vix_error error =
		vix_error_from_errno(thread_start(&periodic->thread, keep_time, periodic));

	periodic->running = periodic->joinable = !error;
	if (error)
		vix_token_unsubscribe(&periodic->link);
	return error;
}

enum vix_error vix_periodic_start(struct vix_periodic *periodic)
{
	lock_take(&periodic->lock);

	enum vix_error error = periodic->running ? VIX_ERROR_BUSY : begin_run(periodic);

	lock_drop(&periodic->lock);
	return error;
}

void vix_periodic_stop(struct vix_periodic *periodic)
{
	lock_take(&periodic->lock);
	vix_token_cancel(&periodic->token);
	lock_drop(&periodic->lock);
}

enum vix_error vix_periodic_join(struct vix_periodic *periodic, int64_t timeout)
{
	int64_t deadline = deadline_after(timeout);
	enum vix_error error = VIX_ERROR_NOT_READY;

	if (ticking == periodic)
		return VIX_ERROR_WOULD_DEADLOCK;
	lock_take(&periodic->lock);
	while (periodic->running && condition_wait(&periodic->ended, &periodic->lock, deadline))
		continue;
	if (!periodic->running) {
		join_thread(periodic);
		error = periodic->outcome;
	}
	lock_drop(&periodic->lock);
	return error;
}

void vix_periodic_destroy(struct vix_periodic *periodic)
{
	if (!periodic)
		return;
	vix_periodic_stop(periodic);
	vix_periodic_join(periodic, FOREVER);
	options_release(&periodic->options, periodic->argument);
	pool_unref(periodic->pool);
	free(periodic);
}
