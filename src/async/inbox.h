/* Posts on their way from any thread to the loop, and the wake-up that goes with them. */
#ifndef ASYNC_INBOX_H
#define ASYNC_INBOX_H

#include <stdalign.h>
#include <stdatomic.h>
#include <vix/async.h>

#include "base/cache.h"

/* First in, first out; for one thread. */
struct post_queue {
	struct vix_post *first, *last;
};

struct inbox {
	alignas(CACHE_LINE) _Atomic(struct vix_post *) newest; /* all that other threads write */
	alignas(CACHE_LINE) int eventfd; /* watched by edge, and read only on closing */
	uint64_t wakeups;		 /* writes to it, made or about to be */
};

void post_queue_push(struct post_queue *queue, struct vix_post *post, vix_post_function *run);

enum vix_error inbox_open(struct inbox *inbox);
void inbox_close(struct inbox *inbox);

/* For any thread, and for signal handlers. */
void inbox_push(struct inbox *inbox, struct vix_post *post, vix_post_function *run);

bool inbox_is_empty(const struct inbox *inbox);
void inbox_take(struct inbox *inbox, struct post_queue *queue);

/* Between these two, the first push writes to the eventfd. Fails if the inbox is not empty. */
bool inbox_begin_sleep(struct inbox *inbox);
void inbox_end_sleep(struct inbox *inbox);

#endif
