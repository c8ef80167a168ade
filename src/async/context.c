/*
 * The life of a context. A shutdown closes it to new operations at once, on whichever thread asks.
 * The loop then stops the services, and keeps turning until their callbacks have run, the pool's
 * workers are gone and no flow is left. Only then is the context stopped.
 */
#include "async/context.h"

#include <string.h>

#include "async/flow.h"
#include "async/socket.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "pool/task.h"

/* Workers do not tell the loop when they exit, so a draining loop looks this often. */
#define DRAIN_INTERVAL (10 * MILLISECOND)

static void free_context(struct vix_context *context)
{
	cpu_close(&context->cpu);
	sockets_close(context);
	signals_close(&context->signals);
	timers_close(&context->timers);
	loop_close(&context->loop);
	pthread_cond_destroy(&context->driver.changed);
	pthread_mutex_destroy(&context->driver.lock);
	free(context);
}

DEFINE_CLEANUP(struct vix_context *, free_context)

enum vix_error vix_context_create(const struct vix_context_options *options,
				  struct vix_context **context)
{
	const struct vix_context_options chosen =
		options ? *options : (struct vix_context_options){0};
	const struct vix_pool_config pool = {.threads = chosen.threads};
	CLEANUP(free_context_scoped)
	struct vix_context *made = aligned_alloc(_Alignof(struct vix_context), sizeof *made);

	*context = NULL;
	if (!made)
		return VIX_ERROR_NO_MEMORY;
	memset(made, 0, sizeof *made);
	pthread_mutex_init(&made->driver.lock, NULL);
	pthread_cond_init(&made->driver.changed, NULL);

	enum vix_error error = loop_open(&made->loop, chosen.spin);

	if (!error)
		error = timers_open(made);
	if (!error)
		error = vix_pool_create(&pool, &made->cpu.pool);
	if (error)
		return error;
	made->cpu.threads = (unsigned)vix_pool_get_metrics(made->cpu.pool).worker_count;
	*context = TAKE(made);
	return VIX_OK;
}

static void stop_network(struct vix_context *context)
{
	sockets_stop(context);
	resolver_stop(&context->resolver);
}

void vix_context_stop_service(struct vix_context *context, enum vix_service service)
{
	static void (*const stop[])(struct vix_context *) = {
		[VIX_SERVICE_NETWORK] = stop_network,
		[VIX_SERVICE_SIGNALS] = signals_stop,
		[VIX_SERVICE_TIMERS] = timers_stop,
		[VIX_SERVICE_CPU] = vix_work_flush,
	};

	if (service >= ARRAY_LENGTH(stop) || context_has_stopped(context, service))
		return;
	context->stopped_services |= 1U << service;
	stop[service](context);
}

static void begin_draining(struct vix_post *request)
{
	struct vix_context *context = CONTAINER_OF(request, struct vix_context, shutdown_request);

	for (enum vix_service service = VIX_SERVICE_NETWORK; service <= VIX_SERVICE_CPU; service++)
		vix_context_stop_service(context, service);
	cpu_begin_shutdown(context);
	context->draining = true;
}

static void request_shutdown(struct vix_context *context)
{
	enum vix_context_state running = VIX_CONTEXT_RUNNING;

	if (atomic_compare_exchange_strong(&context->state, &running, VIX_CONTEXT_STOPPING))
		vix_post(context, &context->shutdown_request, begin_draining);
}

/* The pool's last tasks may post, hence the second look at the loop. */
static bool has_drained(struct vix_context *context, int64_t timeout)
{
	return !loop_has_work(&context->loop) && resolver_is_idle(&context->resolver) &&
	       cpu_finish_shutdown(&context->cpu, timeout) && !loop_has_work(&context->loop) &&
	       !flows_stop_newest(context) && context->operations == 0;
}

static void take_turn(struct vix_context *context, int64_t deadline)
{
	if (!context->draining) {
		loop_turn(context, deadline);
		return;
	}

	int64_t now = clock_monotonic();
	int64_t timeout = MAX(MIN(deadline - now, DRAIN_INTERVAL), 0);

	if (has_drained(context, timeout))
		context->state = VIX_CONTEXT_STOPPED;
	else
		loop_turn(context, now + timeout);
}

static bool has_stopped(const struct vix_context *context)
{
	return context->state == VIX_CONTEXT_STOPPED;
}

/* The next three are called with the driver's lock held. It is dropped while the loop runs. */

static bool is_driver(const struct driver *driver)
{
	return driver->present && pthread_equal(driver->thread, pthread_self());
}

static void begin_driving(struct driver *driver)
{
	driver->thread = pthread_self();
	driver->present = true;
	pthread_mutex_unlock(&driver->lock);
}

static void end_driving(struct driver *driver)
{
	pthread_mutex_lock(&driver->lock);
	driver->present = false;
	pthread_cond_broadcast(&driver->changed);
}

/* Returns whether the context has stopped by the deadline. */
static bool await_stopped(struct vix_context *context, int64_t deadline)
{
	struct driver *driver = &context->driver;
	struct timespec until = clock_timespec(deadline);

	driver->waiters++;
	while (driver->present && clock_monotonic() < deadline)
		pthread_cond_clockwait(&driver->changed, &driver->lock, CLOCK_MONOTONIC, &until);
	if (!driver->present && !has_stopped(context)) {
		begin_driving(driver);
		do
			take_turn(context, deadline);
		while (!has_stopped(context) && clock_monotonic() < deadline);
		end_driving(driver);
	}
	driver->waiters--;
	pthread_cond_broadcast(&driver->changed);
	return has_stopped(context);
}

static struct vix_unfinished count_unfinished(struct vix_context *context)
{
	struct vix_pool_metrics metrics = vix_pool_get_metrics(context->cpu.pool);

	return (struct vix_unfinished){
		.operations = context->operations,
		.pool_tasks = (size_t)(metrics.pending_tasks + metrics.active_tasks),
	};
}

enum vix_error vix_context_shutdown(struct vix_context *context, int64_t timeout,
				    struct vix_unfinished *unfinished)
{
	enum vix_error error = VIX_OK;

	pthread_mutex_lock(&context->driver.lock);
	request_shutdown(context);
	if (is_driver(&context->driver) || pool_is_own_thread(context->cpu.pool))
		error = VIX_ERROR_WOULD_DEADLOCK;
	else if (!await_stopped(context, clock_after(timeout)))
		error = VIX_ERROR_NOT_READY;
	if (unfinished)
		*unfinished = count_unfinished(context);
	pthread_mutex_unlock(&context->driver.lock);
	return error;
}

enum vix_error vix_context_run(struct vix_context *context)
{
	struct driver *driver = &context->driver;
	enum vix_error error = VIX_OK;

	pthread_mutex_lock(&driver->lock);
	if (!driver->present) {
		begin_driving(driver);
		context->leaving = false;
		while (!context->leaving && !has_stopped(context))
			take_turn(context, FOREVER);
		end_driving(driver);
	} else if (context_is_open(context) || is_driver(driver)) {
		error = VIX_ERROR_BUSY;
	} else {
		await_stopped(context, FOREVER); /* a shutdown got here first */
	}
	pthread_mutex_unlock(&driver->lock);
	return error;
}

static void leave(struct vix_post *request)
{
	struct vix_context *context = CONTAINER_OF(request, struct vix_context, stop_request);

	context->leaving = true;
	context->stop_requested = false;
}

void vix_context_stop(struct vix_context *context)
{
	if (!atomic_exchange(&context->stop_requested, true))
		vix_post(context, &context->stop_request, leave);
}

bool vix_context_is_running(const struct vix_context *context)
{
	return context->driver.present;
}

enum vix_context_state vix_context_get_state(const struct vix_context *context)
{
	return context->state;
}

void vix_context_destroy(struct vix_context *context)
{
	if (!context)
		return;

	struct driver *driver = &context->driver;

	vix_context_shutdown(context, FOREVER, NULL);
	signals_remove_all(context);
	pthread_mutex_lock(&driver->lock);
	while (driver->waiters > 0)
		pthread_cond_wait(&driver->changed, &driver->lock);
	begin_driving(driver);
	while (loop_has_work(&context->loop))
		loop_turn(context, FOREVER);
	free_context(context);
}
