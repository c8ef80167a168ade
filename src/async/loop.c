#include "async/loop.h"

#include <fcntl.h>
#include <utlist.h>

#include "async/context.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "pool/task.h"

/* libevent ends the process if it cannot get its descriptors: one for epoll, and a pipe. */
static enum vix_error check_spare_descriptors(int any)
{
	CLEANUP(close_scoped) int first = fcntl(any, F_DUPFD_CLOEXEC, 0);
	CLEANUP(close_scoped) int second = fcntl(any, F_DUPFD_CLOEXEC, 0);
	CLEANUP(close_scoped) int third = fcntl(any, F_DUPFD_CLOEXEC, 0);

	return first < 0 || second < 0 || third < 0 ? last_system_error() : VIX_OK;
}

/* Without EVENT_BASE_FLAG_PRECISE_TIMER, which costs a system call for each poll. */
static struct event_base *make_base(void)
{
	struct event_config *config = event_config_new();

	if (!config)
		return NULL;
	event_config_require_features(config, EV_FEATURE_ET);
	event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);

	struct event_base *base = event_base_new_with_config(config);

	event_config_free(config);
	return base;
}

static void only_wake(evutil_socket_t descriptor UNUSED, short what UNUSED, void *argument UNUSED)
{
}

enum vix_error loop_open(struct loop *loop, int64_t spin)
{
	enum vix_error error = inbox_open(&loop->inbox);

	if (!error)
		error = check_spare_descriptors(loop->inbox.eventfd);
	if (error)
		return error;
	loop->spin.limit = spin;
	loop->base = make_base();
	if (!loop->base)
		return VIX_ERROR_NO_MEMORY;
	loop->wakeup = event_new(loop->base, loop->inbox.eventfd, EV_READ | EV_ET | EV_PERSIST,
				 only_wake, NULL);
	loop->alarm = evtimer_new(loop->base, only_wake, NULL);
	if (!loop->wakeup || !loop->alarm || event_add(loop->wakeup, NULL) < 0)
		return VIX_ERROR_NO_MEMORY;
	return VIX_OK;
}

void loop_close(struct loop *loop)
{
	if (loop->alarm)
		event_free(loop->alarm);
	if (loop->wakeup)
		event_free(loop->wakeup);
	if (loop->base)
		event_base_free(loop->base);
	inbox_close(&loop->inbox);
}

bool loop_has_work(const struct loop *loop)
{
	return loop->ready.first || loop->deferred || !inbox_is_empty(&loop->inbox);
}

static void poll_now(struct loop *loop)
{
	event_base_loop(loop->base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

static bool look_for_work(void *argument)
{
	struct loop *loop = argument;

	if (inbox_is_empty(&loop->inbox))
		poll_now(loop);
	return loop_has_work(loop);
}

/* It may ring early: libevent adds the delay to the time in a time_t, which may have 32 bits. */
static bool set_alarm(struct loop *loop, int64_t deadline)
{
	const int64_t remaining = MAX(deadline - clock_monotonic(), 0);
	struct timespec left = clock_timespec(MIN(remaining, DAY));
	struct timeval delay = {.tv_sec = left.tv_sec, .tv_usec = left.tv_nsec / MICROSECOND};

	return evtimer_add(loop->alarm, &delay) == 0;
}

static void sleep_for_work(struct loop *loop, int64_t deadline)
{
	if ((deadline == FOREVER || set_alarm(loop, deadline)) && inbox_begin_sleep(&loop->inbox)) {
		event_base_loop(loop->base, EVLOOP_ONCE);
		inbox_end_sleep(&loop->inbox);
	} else {
		poll_now(loop);
	}
	evtimer_del(loop->alarm);
}

/*
 * Sleeps without polling, so that the work which ends meanwhile is collected in one batch. False if
 * that would not pay. On two cores it raises the rate of tasks of 10 to 50 us by half or more.
 */
static bool nap(struct vix_context *context)
{
	const struct loop *loop = &context->loop;

	if (loop->spin.limit <= 0 || loop->ready.first || loop->deferred)
		return false;

	const int64_t duration = cpu_suggest_nap(&context->cpu);
	const struct timespec time = clock_timespec(duration);

	return duration > 0 && nanosleep(&time, NULL) == 0;
}

/* A loop that is never out of work still polls, so posts cannot starve the descriptors. */
static void wait_for_work(struct vix_context *context, int64_t deadline)
{
	struct loop *loop = &context->loop;

	timers_arm(&context->timers, false);
	if (nap(context) || loop_has_work(loop)) {
		poll_now(loop);
	} else if (loop->spin.limit <= 0 || !spin_until(&loop->spin, look_for_work, loop)) {
		timers_arm(&context->timers, true);
		sleep_for_work(loop, deadline);
	}
}

static void run_ready(struct loop *loop)
{
	inbox_take(&loop->inbox, &loop->ready);

	struct vix_post *post = loop->ready.first;

	loop->ready.first = NULL;
	while (post) {
		struct vix_post *next = post->internal.next;

		__builtin_prefetch(next);
		post->internal.run(post);
		post = next;
	}
}

/*
 * A marker ends this turn's share, so a call that defers itself cannot keep the loop from polling.
 */
static void run_deferred(struct vix_context *context)
{
	struct vix_deferred marker = {0};

	vix_defer(context, &marker, NULL);
	for (struct vix_deferred *first; (first = context->loop.deferred) != &marker;) {
		vix_deferred_cancel(first);
		first->internal.run(first);
	}
	vix_deferred_cancel(&marker);
}

/* CPU work goes first each time, so the pool is busy while the loop makes its system calls. */
void loop_turn(struct vix_context *context, int64_t deadline)
{
	vix_work_flush(context);
	wait_for_work(context, deadline);
	run_ready(&context->loop);
	vix_work_flush(context);
	run_deferred(context);
	vix_work_flush(context);
}

void vix_context_set_spin(struct vix_context *context, int64_t spin)
{
	context->loop.spin.limit = spin;
}

/* What work posts must run before its callback, which may free it. */
void vix_post(struct vix_context *context, struct vix_post *post, vix_post_function *run)
{
	if (pool_is_own_thread(context->cpu.pool))
		cpu_keep_order(&context->cpu);
	inbox_push(&context->loop.inbox, post, run);
}

void vix_defer(struct vix_context *context, struct vix_deferred *deferred,
	       vix_deferred_function *run)
{
	if (deferred->internal.context)
		return;
	deferred->internal.context = context;
	deferred->internal.run = run;
	DL_APPEND2(context->loop.deferred, deferred, internal.prev, internal.next);
}

void vix_deferred_cancel(struct vix_deferred *deferred)
{
	struct vix_context *context = deferred->internal.context;

	if (!context)
		return;
	DL_DELETE2(context->loop.deferred, deferred, internal.prev, internal.next);
	deferred->internal.context = NULL;
}
