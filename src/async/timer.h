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

struct timers {
	struct vix_timer_queue monotonic, wall;
	struct vix_post release;
};

/* timers_close also takes timers that failed to open, or are all zero. */
enum vix_error timers_open(struct vix_context *context);
void timers_close(struct timers *timers);
void timers_stop(struct vix_context *context);

/* Before a poll it is enough that no timer is late; before a sleep, nothing may wake it in vain. */
void timers_arm(struct timers *timers);
void timers_arm_exactly(struct timers *timers);

#endif
