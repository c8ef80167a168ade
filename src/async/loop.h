/*
 * The scheduler. A turn polls, runs the posts that are ready, then the deferred calls. libevent's
 * callbacks only make posts ready, so users' code never runs inside libevent, and only the loop
 * ever touches the event base, which therefore has no lock.
 */
#ifndef ASYNC_LOOP_H
#define ASYNC_LOOP_H

#include <event2/event.h>

#include "async/inbox.h"
#include "base/spin.h"

struct loop {
	struct inbox inbox;
	struct event_base *base;
	struct event *wakeup, *alarm;
	struct post_queue ready;
	struct vix_deferred *deferred;
	struct spin spin;
};

/* loop_close also takes a loop that failed to open. */
enum vix_error loop_open(struct loop *loop, int64_t spin);
void loop_close(struct loop *loop);

bool loop_has_work(const struct loop *loop);

/* One turn. With nothing to do it waits, at most until the deadline on the monotonic clock. */
void loop_turn(struct vix_context *context, int64_t deadline);

#endif
