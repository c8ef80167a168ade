/*
 * A lock-free stack, which the loop takes whole and reverses. A loop that is going to sleep leaves
 * a mark in the empty stack, and only the push that replaces the mark makes a system call.
 */
#include "async/inbox.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

static struct vix_post asleep;

static void append(struct post_queue *queue, struct vix_post *first, struct vix_post *last)
{
	if (queue->first)
		queue->last->internal.next = first;
	else
		queue->first = first;
	queue->last = last;
}

void post_queue_push(struct post_queue *queue, struct vix_post *post, vix_post_function *run)
{
	post->internal.next = NULL;
	post->internal.run = run;
	append(queue, post, post);
}

enum vix_error inbox_open(struct inbox *inbox)
{
	inbox->eventfd = eventfd(0, EFD_CLOEXEC);
	return inbox->eventfd < 0 ? vix_error_from_errno(errno) : VIX_OK;
}

/* A post can run, and the context end, before its sender has written: wait for every write. */
void inbox_close(struct inbox *inbox)
{
	uint64_t received = 0;
	uint64_t count;

	if (inbox->eventfd < 0)
		return;
	while (received < inbox->wakeups &&
	       TEMP_FAILURE_RETRY(read(inbox->eventfd, &count, sizeof count)) > 0)
		received += count;
	close(inbox->eventfd);
}

void inbox_push(struct inbox *inbox, struct vix_post *post, vix_post_function *run)
{
	static const uint64_t one = 1;
	struct vix_post *newest = atomic_load_explicit(&inbox->newest, memory_order_relaxed);
	const int descriptor = inbox->eventfd;

	post->internal.run = run;
	do
		post->internal.next = newest == &asleep ? NULL : newest;
	while (!atomic_compare_exchange_weak(&inbox->newest, &newest, post));
	if (newest == &asleep)
		TEMP_FAILURE_RETRY(write(descriptor, &one, sizeof one));
}

bool inbox_is_empty(const struct inbox *inbox)
{
	return !atomic_load_explicit(&inbox->newest, memory_order_relaxed);
}

void inbox_take(struct inbox *inbox, struct post_queue *queue)
{
	struct vix_post *oldest = NULL;

	if (inbox_is_empty(inbox))
		return;

	struct vix_post *newest = atomic_exchange(&inbox->newest, NULL);

	for (struct vix_post *post = newest, *older; post; post = older) {
		older = post->internal.next;
		post->internal.next = oldest;
		oldest = post;
	}
	append(queue, oldest, newest);
}

bool inbox_begin_sleep(struct inbox *inbox)
{
	struct vix_post *empty = NULL;

	return atomic_compare_exchange_strong(&inbox->newest, &empty, &asleep);
}

void inbox_end_sleep(struct inbox *inbox)
{
	struct vix_post *mark = &asleep;

	if (!atomic_compare_exchange_strong(&inbox->newest, &mark, NULL))
		inbox->wakeups++;
}
