/* The inside of a context. All of it belongs to the loop, but for what is atomic or locked. */
#ifndef ASYNC_CONTEXT_H
#define ASYNC_CONTEXT_H

#include <errno.h>
#include <pthread.h>

#include "async/loop.h"
#include "async/resolve.h"
#include "async/signals.h"
#include "async/timer.h"
#include "async/work.h"

/* Who runs the loop. Threads that are shutting it down wait here for their turn. */
struct driver {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t thread;
	atomic_bool present;
	unsigned waiters;
};

struct vix_context {
	struct loop loop;
	struct driver driver;
	_Atomic enum vix_context_state state;

	/* Requests from other threads travel as posts, behind the work that was ready. */
	struct vix_post stop_request, shutdown_request;
	atomic_bool stop_requested;
	bool leaving;
	bool draining;

	unsigned stopped_services; /* a bit for each */
	atomic_size_t operations;  /* pending; only the loop writes it */
	struct vix_socket *sockets;
	struct vix_op *flows;
	struct resolver resolver;
	struct signals signals;
	struct timers timers;
	struct cpu cpu;
};

static inline bool context_is_open(const struct vix_context *context)
{
	return context->state == VIX_CONTEXT_RUNNING;
}

static inline bool context_has_stopped(const struct vix_context *context, enum vix_service service)
{
	return context->stopped_services & 1U << service;
}

static inline bool context_serves(const struct vix_context *context, enum vix_service service)
{
	return context_is_open(context) && !context_has_stopped(context, service);
}

static inline enum vix_error last_system_error(void)
{
	return vix_error_from_errno(errno);
}

#endif
