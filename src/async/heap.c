/*
 * Children form a list through `next`. `prev` is the previous sibling or, for the first, the
 * parent.
 */
#include "async/heap.h"

static bool is_earlier(const struct vix_timer *one, const struct vix_timer *other)
{
	if (one->internal.deadline != other->internal.deadline)
		return one->internal.deadline < other->internal.deadline;
	return one->internal.serial < other->internal.serial;
}

/* The `prev` and `next` of a root mean nothing. */
static struct vix_timer *meld(struct vix_timer *one, struct vix_timer *other)
{
	if (!one || !other)
		return one ? one : other;

	struct vix_timer *parent = is_earlier(one, other) ? one : other;
	struct vix_timer *child = parent == one ? other : one;

	child->internal.prev = parent;
	child->internal.next = parent->internal.child;
	if (child->internal.next)
		child->internal.next->internal.prev = child;
	parent->internal.child = child;
	return parent;
}

/* In pairs from the left, then the pairs from the right. */
static struct vix_timer *meld_siblings(struct vix_timer *first)
{
	struct vix_timer *pairs = NULL;
	struct vix_timer *root = NULL;

	while (first) {
		struct vix_timer *second = first->internal.next;
		struct vix_timer *rest = second ? second->internal.next : NULL;
		struct vix_timer *pair = meld(first, second);

		pair->internal.next = pairs;
		pairs = pair;
		first = rest;
	}
	while (pairs) {
		struct vix_timer *rest = pairs->internal.next;

		root = meld(root, pairs);
		pairs = rest;
	}
	return root;
}

static void cut(struct vix_timer *timer)
{
	struct vix_timer *prev = timer->internal.prev;
	struct vix_timer *next = timer->internal.next;

	if (prev->internal.child == timer)
		prev->internal.child = next;
	else
		prev->internal.next = next;
	if (next)
		next->internal.prev = prev;
}

void heap_add(struct vix_timer **top, struct vix_timer *timer)
{
	timer->internal.child = NULL;
	*top = meld(*top, timer);
}

void heap_remove(struct vix_timer **top, struct vix_timer *timer)
{
	if (timer == *top)
		*top = NULL;
	else
		cut(timer);
	*top = meld(*top, meld_siblings(timer->internal.child));
}
