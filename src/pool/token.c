/*
 * The public structures must suit C++, so their members are plain and are reached through the
 * compiler's atomic built-ins. Locks nest from a leader to its followers, and then to whatever a
 * subscriber takes. Unlocking is the last that a cancellation touches of a token, so that its
 * subscribers may free it as they finish.
 */
#include "pool/token.h"

#include <semaphore.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "pool/lock.h"

int64_t vix_now(void)
{
	return clock_monotonic();
}

void vix_token_set_deadline(struct vix_token *token, int64_t deadline)
{
	__atomic_store_n(&token->deadline, MAX(deadline, 1), __ATOMIC_RELAXED);
}

int64_t vix_token_deadline(const struct vix_token *token)
{
	int64_t deadline = token ? __atomic_load_n(&token->deadline, __ATOMIC_RELAXED) : 0;

	return deadline ? deadline : VIX_FOREVER;
}

enum vix_error vix_token_check(const struct vix_token *token)
{
	if (!token)
		return VIX_OK;

	enum vix_error reason = __atomic_load_n(&token->reason, __ATOMIC_ACQUIRE);
	int64_t deadline = vix_token_deadline(token);

	if (!reason && deadline != VIX_FOREVER && clock_monotonic() >= deadline)
		return VIX_ERROR_TIMED_OUT;
	return reason;
}

static void link_subscription(struct vix_token *token, struct vix_subscription *subscription)
{
	subscription->token = token;
	subscription->next = token->subscriptions;
	subscription->previous = &token->subscriptions;
	if (subscription->next)
		subscription->next->previous = &subscription->next;
	token->subscriptions = subscription;
}

static void unlink_subscription(struct vix_subscription *subscription)
{
	if (subscription->next)
		subscription->next->previous = subscription->previous;
	*subscription->previous = subscription->next;
	subscription->previous = NULL;
}

/* Notifies the subscribers of a token and of its followers, and collects those to be finished. */
static void notify_all(struct vix_token *token, enum vix_error reason,
		       struct vix_subscription **unfinished)
{
	lock_take(&token->lock);

	enum vix_error earlier = vix_token_check(token);

	__atomic_store_n(&token->reason, earlier ? earlier : reason, __ATOMIC_RELEASE);
	for (struct vix_subscription *next = TAKE(token->subscriptions); next;) {
		struct vix_subscription *subscription = next;

		next = subscription->next;
		subscription->previous = NULL;
		if (subscription->follower) {
			notify_all(subscription->follower, token->reason, unfinished);
		} else if (subscription->notify(subscription)) {
			subscription->next = *unfinished;
			*unfinished = subscription;
		}
	}
	lock_drop(&token->lock);
}

void token_cancel_as(struct vix_token *token, enum vix_error reason)
{
	struct vix_subscription *unfinished = NULL;

	notify_all(token, reason, &unfinished);
	while (unfinished) {
		struct vix_subscription *subscription = unfinished;

		unfinished = subscription->next;
		subscription->finish(subscription);
	}
}

void vix_token_cancel(struct vix_token *token)
{
	token_cancel_as(token, VIX_ERROR_CANCELLED);
}

void vix_token_expire(struct vix_token *token)
{
	token_cancel_as(token, VIX_ERROR_TIMED_OUT);
}

void vix_token_stop(struct vix_token *token)
{
	token_cancel_as(token, VIX_ERROR_STOPPED);
}

enum vix_error vix_token_subscribe(struct vix_token *token, struct vix_subscription *subscription)
{
	if (!token)
		return VIX_OK;
	lock_take(&token->lock);

	enum vix_error reason = vix_token_check(token);

	if (!reason)
		link_subscription(token, subscription);
	lock_drop(&token->lock);
	return reason;
}

void vix_token_follow(struct vix_token *token, struct vix_token *leader,
		      struct vix_subscription *link)
{
	*link = (struct vix_subscription){.follower = token};
	if (vix_token_deadline(leader) < vix_token_deadline(token))
		vix_token_set_deadline(token, vix_token_deadline(leader));

	enum vix_error reason = vix_token_subscribe(leader, link);

	if (reason)
		token_cancel_as(token, reason);
}

void vix_token_unsubscribe(struct vix_subscription *subscription)
{
	struct vix_token *token = subscription->token;

	if (!token)
		return;
	lock_take(&token->lock);
	if (subscription->previous)
		unlink_subscription(subscription);
	subscription->token = NULL;
	lock_drop(&token->lock);
}

struct sleeper {
	struct vix_subscription subscription;
	sem_t alarm;
};

static bool wake_sleeper(struct vix_subscription *subscription)
{
	sem_post(&CONTAINER_OF(subscription, struct sleeper, subscription)->alarm);
	return false;
}

enum vix_error vix_token_sleep(struct vix_token *token, int64_t duration)
{
	int64_t end = clock_after(duration);
	struct timespec until = clock_timespec(MIN(end, vix_token_deadline(token)));
	struct sleeper sleeper = {.subscription.notify = wake_sleeper};

	sem_init(&sleeper.alarm, 0, 0);
	if (!vix_token_subscribe(token, &sleeper.subscription))
		while (!vix_token_check(token) && clock_monotonic() < end)
			sem_clockwait(&sleeper.alarm, CLOCK_MONOTONIC, &until);
	vix_token_unsubscribe(&sleeper.subscription);
	sem_destroy(&sleeper.alarm);
	return vix_token_check(token);
}
