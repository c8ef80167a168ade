#ifndef ASYNC_TIMER_H
#define ASYNC_TIMER_H

#include <event2/event.h>
#include <time.h>
#include <vix/async.h>

/* The timers of one clock, behind one timerfd. */
struct vix_timer_queue {
	struct vix_context *context;
	clockid_t clock;
	struct event *event; /* owns the timerfd */
	struct vix_timer *earliest;
	int64_t armed_for;
	uint64_t serial;
	struct vix_post expiry;
};

enum timer_clock {
	TIMER_MONOTONIC,
	TIMER_BOOTTIME,
	TIMER_WALL,
	TIMER_CLOCK_COUNT,
};

struct timers {
	struct vix_timer_queue queues[TIMER_CLOCK_COUNT];
	struct vix_post release;
};

/* timers_close also takes timers that failed to open, or are all zero. */
enum vix_error timers_open(struct vix_context *context);
void timers_close(struct timers *timers);
void timers_stop(struct vix_context *context);

/*
 * Sets the timerfds so that no timer is late. `exactly` also moves those that would expire early,
 * which costs a system call and matters only before a sleep.
 */
void timers_arm(struct timers *timers, bool exactly);

#endif
