/*
 * Timers by deadline, then by serial number. A pairing heap needs no memory but the timers' own, so
 * nothing here can fail. Adding takes constant time, and removing logarithmic time on average.
 */
#ifndef ASYNC_HEAP_H
#define ASYNC_HEAP_H

#include <vix/async.h>

/* `*top` is the earliest timer, or NULL. */
void heap_add(struct vix_timer **top, struct vix_timer *timer);
void heap_remove(struct vix_timer **top, struct vix_timer *timer);

#endif
