#include <stdatomic.h>
#include <sys/timerfd.h>

#include "async/context.h"
#include "base/clock.h"
#include "base/macros.h"
#include "tests/fuzz/rig/rig.h"

#define FIRST_TIME (INT64_C(1800000000) * SECOND)
#define LONGEST_SKIP (7 * DAY)

static _Atomic int64_t now; /* on every clock; zero while they are the system's */
static _Thread_local bool is_loop;

WRAP(clock_gettime);
WRAP(timerfd_settime);

/* The pool's thread keeps the system's monotonic clock, since it spins until that has moved. */
int wrapped_clock_gettime(clockid_t clock, struct timespec *time)
{
	if (!now || (clock == CLOCK_MONOTONIC && !is_loop))
		return real_clock_gettime(clock, time);
	*time = clock_timespec(now);
	return 0;
}

int wrapped_timerfd_settime(int descriptor UNUSED, int flags UNUSED,
			    const struct itimerspec *setting UNUSED, struct itimerspec *old UNUSED)
{
	return 0;
}

void time_freeze(void)
{
	now = FIRST_TIME;
	is_loop = true;
}

void time_thaw(void)
{
	now = 0;
}

static int64_t time_left(const struct vix_timer_queue *queue)
{
	if (!queue->earliest)
		return FOREVER;

	const int64_t time = clock_read(queue->clock);

	return MAX(queue->earliest->internal.deadline, time) - time;
}

void time_skip(const struct vix_context *context)
{
	int64_t skip = LONGEST_SKIP;

	for (size_t i = 0; i < TIMER_CLOCK_COUNT; i++)
		skip = MIN(skip, time_left(&context->timers.queues[i]));
	now += skip;
}

bool time_ring(struct vix_context *context)
{
	bool due = false;

	for (size_t i = 0; i < TIMER_CLOCK_COUNT; i++) {
		if (time_left(&context->timers.queues[i]) > 0)
			continue;
		event_active(context->timers.queues[i].event, EV_READ, 0);
		due = true;
	}
	return due;
}
