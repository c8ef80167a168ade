/*
 * Starting and cancelling only touch a heap; the loop sets the timerfd when it has to. libevent's
 * own timers would not do: they have only one clock, and no order among equal deadlines.
 */
#include "async/timer.h"

#include <sys/timerfd.h>

#include "async/heap.h"
#include "async/op.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"

/* Timers that these callbacks start wait for the next turn, even if they are due. */
static void fire_due(struct vix_post *expiry)
{
	struct vix_timer_queue *queue = CONTAINER_OF(expiry, struct vix_timer_queue, expiry);
	int64_t now = clock_read(queue->clock);
	uint64_t newest = queue->serial;
	struct vix_timer *timer;

	queue->armed_for = FOREVER;
	while (context_serves(queue->context, VIX_SERVICE_TIMERS) && (timer = queue->earliest) &&
	       timer->internal.deadline <= now && timer->internal.serial <= newest) {
		vix_timer_cancel(timer);
		timer->internal.fire(timer);
	}
}

/* The timerfd is watched by edge and never read. It has no second edge until it is set again. */
static void on_expiry(evutil_socket_t descriptor UNUSED, short what UNUSED, void *argument)
{
	struct vix_timer_queue *queue = argument;

	post_queue_push(&queue->context->loop.ready, &queue->expiry, fire_due);
}

static enum vix_error queue_open(struct vix_timer_queue *queue, struct vix_context *context,
				 clockid_t clock)
{
	CLEANUP(close_scoped) int descriptor = timerfd_create(clock, TFD_CLOEXEC | TFD_NONBLOCK);

	if (descriptor < 0)
		return last_system_error();
	*queue = (struct vix_timer_queue){.context = context, .clock = clock, .armed_for = FOREVER};
	queue->event = event_new(context->loop.base, descriptor, EV_READ | EV_ET | EV_PERSIST,
				 on_expiry, queue);
	if (!queue->event)
		return VIX_ERROR_NO_MEMORY;
	take_descriptor(&descriptor);
	return event_add(queue->event, NULL) < 0 ? VIX_ERROR_NO_MEMORY : VIX_OK;
}

static void queue_close(struct vix_timer_queue *queue)
{
	if (!queue->event)
		return;

	int descriptor = event_get_fd(queue->event);

	event_free(queue->event);
	close(descriptor);
}

/* All are opened at once, so that a timer can start when descriptors have run out. */
enum vix_error timers_open(struct vix_context *context)
{
	static const clockid_t clocks[TIMER_CLOCK_COUNT] = {
		[TIMER_MONOTONIC] = CLOCK_MONOTONIC,
		[TIMER_BOOTTIME] = CLOCK_BOOTTIME,
		[TIMER_WALL] = CLOCK_REALTIME,
	};
	enum vix_error error = VIX_OK;

	for (size_t i = 0; !error && i < TIMER_CLOCK_COUNT; i++)
		error = queue_open(&context->timers.queues[i], context, clocks[i]);
	return error;
}

void timers_close(struct timers *timers)
{
	for (size_t i = 0; i < TIMER_CLOCK_COUNT; i++)
		queue_close(&timers->queues[i]);
}

static void queue_arm(struct vix_timer_queue *queue, bool exactly)
{
	int64_t deadline = queue->earliest ? queue->earliest->internal.deadline : FOREVER;
	struct itimerspec setting = {0};

	if (exactly ? deadline == queue->armed_for : deadline >= queue->armed_for)
		return;
	if (deadline != FOREVER)
		setting.it_value = clock_timespec(MAX(deadline, 1)); /* zero would disarm it */
	timerfd_settime(event_get_fd(queue->event), TFD_TIMER_ABSTIME, &setting, NULL);
	queue->armed_for = deadline;
}

void timers_arm(struct timers *timers, bool exactly)
{
	for (size_t i = 0; i < TIMER_CLOCK_COUNT; i++)
		queue_arm(&timers->queues[i], exactly);
}

static void queue_release(struct vix_timer_queue *queue)
{
	for (struct vix_timer *timer; (timer = queue->earliest);) {
		vix_timer_cancel(timer);
		if (timer->internal.release)
			timer->internal.release(timer);
	}
}

static void release_all(struct vix_post *release)
{
	struct timers *timers = CONTAINER_OF(release, struct timers, release);

	for (size_t i = 0; i < TIMER_CLOCK_COUNT; i++)
		queue_release(&timers->queues[i]);
}

void timers_stop(struct vix_context *context)
{
	post_queue_push(&context->loop.ready, &context->timers.release, release_all);
}

static void queue_add(struct vix_timer_queue *queue, struct vix_timer *timer, int64_t deadline,
		      vix_timer_function *fire, vix_timer_function *release)
{
	vix_timer_cancel(timer);
	timer->internal.queue = queue;
	timer->internal.deadline = deadline;
	timer->internal.serial = ++queue->serial;
	timer->internal.fire = fire;
	timer->internal.release = release;
	heap_add(&queue->earliest, timer);
}

static enum vix_error start_timer(struct vix_timer_queue *queue, struct vix_timer *timer,
				  int64_t deadline, vix_timer_function *fire,
				  vix_timer_function *release)
{
	if (!context_serves(queue->context, VIX_SERVICE_TIMERS))
		return VIX_ERROR_STOPPED;
	if (!fire)
		return VIX_ERROR_INVALID_ARGUMENT;
	queue_add(queue, timer, deadline, fire, release);
	return VIX_OK;
}

enum vix_error vix_timer_start(struct vix_context *context, struct vix_timer *timer, int64_t delay,
			       vix_timer_function *fire, vix_timer_function *release)
{
	return start_timer(&context->timers.queues[TIMER_MONOTONIC], timer, clock_after(delay),
			   fire, release);
}

enum vix_error vix_timer_start_at(struct vix_context *context, struct vix_timer *timer,
				  int64_t wall_time, vix_timer_function *fire,
				  vix_timer_function *release)
{
	return start_timer(&context->timers.queues[TIMER_WALL], timer, wall_time, fire, release);
}

enum vix_error vix_timer_start_at_boottime(struct vix_context *context, struct vix_timer *timer,
					   int64_t boottime, vix_timer_function *fire,
					   vix_timer_function *release)
{
	return start_timer(&context->timers.queues[TIMER_BOOTTIME], timer, boottime, fire, release);
}

bool vix_timer_cancel(struct vix_timer *timer)
{
	if (!timer->internal.queue)
		return false;
	heap_remove(&timer->internal.queue->earliest, timer);
	timer->internal.queue = NULL;
	return true;
}

static void end_sleep(struct vix_timer *timer)
{
	op_finish_now(CONTAINER_OF(timer, struct vix_op, internal.of.timer), VIX_OK);
}

static void release_sleep(struct vix_timer *timer)
{
	op_finish_now(CONTAINER_OF(timer, struct vix_op, internal.of.timer), VIX_ERROR_STOPPED);
}

/* Once the service has stopped, the outcome is settled and the release is on its way. */
static void cancel_sleep(struct vix_op *op, enum vix_error reason)
{
	if (context_has_stopped(op->internal.context, VIX_SERVICE_TIMERS))
		return;
	vix_timer_cancel(&op->internal.of.timer);
	op_finish(op, reason);
}

static enum vix_error start_sleep(struct vix_timer_queue *queue, struct vix_op *op,
				  int64_t deadline, struct vix_token *token,
				  vix_done_function *done)
{
	static const struct vix_op_kind kind = {.cancel = cancel_sleep};
	enum vix_error error = op_check(queue->context, op, VIX_SERVICE_TIMERS);

	if (!error && op_begin(queue->context, op, &kind, token, done)) {
		op->internal.of.timer = (struct vix_timer){0};
		queue_add(queue, &op->internal.of.timer, deadline, end_sleep, release_sleep);
	}
	return error;
}

enum vix_error vix_sleep(struct vix_context *context, struct vix_op *op, int64_t delay,
			 struct vix_token *token, vix_done_function *done)
{
	return start_sleep(&context->timers.queues[TIMER_MONOTONIC], op, clock_after(delay), token,
			   done);
}

enum vix_error vix_sleep_until(struct vix_context *context, struct vix_op *op, int64_t wall_time,
			       struct vix_token *token, vix_done_function *done)
{
	return start_sleep(&context->timers.queues[TIMER_WALL], op, wall_time, token, done);
}
