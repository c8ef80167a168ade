/*
 * Time and cancellation, shared by the thread pool and the io_context. See vix-pool(3).
 *
 * A token tells work that it is no longer wanted. It belongs to the caller, who may put it
 * anywhere: a zeroed token is ready for use and needs no clean-up. It must stay in place until all
 * work that was given it has ended. Any thread may call any function here.
 */
#ifndef VIX_TOKEN_H
#define VIX_TOKEN_H

#include <stdbool.h>
#include <stdint.h>
#include <vix/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Durations are nanoseconds, and a deadline is a value of vix_now. */
#define VIX_MILLISECOND INT64_C(1000000)
#define VIX_SECOND INT64_C(1000000000)
#define VIX_FOREVER INT64_MAX

/* CLOCK_MONOTONIC. */
int64_t vix_now(void);

/* The members of these two are private. */
struct vix_brief_lock {
	uint32_t state;
};

struct vix_token {
	enum vix_error reason;
	struct vix_brief_lock lock;
	int64_t deadline __attribute__((aligned(8))); /* atomic, on 32 bits too */
	struct vix_subscription *subscriptions;
};

/* VIX_OK while the work is wanted, else the reason why it is not. NULL is always OK. */
enum vix_error vix_token_check(const struct vix_token *token);

/* Cancels for good, and tells the subscribers before it returns. */
void vix_token_cancel(struct vix_token *token);

/* The same, with VIX_ERROR_TIMED_OUT as the reason. Whichever comes first stands. */
void vix_token_expire(struct vix_token *token);

/* Likewise with VIX_ERROR_STOPPED, for work that ends only because its owner is stopping. */
void vix_token_stop(struct vix_token *token);

/* From then on the token reads as timed out. Set it before work is given the token. */
void vix_token_set_deadline(struct vix_token *token, int64_t deadline);

/* VIX_FOREVER if there is none, or no token. */
int64_t vix_token_deadline(const struct vix_token *token);

/* Blocks for the duration, or until vix_token_check has an error, and returns what that says. */
enum vix_error vix_token_sleep(struct vix_token *token, int64_t duration);

/*
 * A request to be notified of a cancellation, in the caller's memory. Zero it and set the
 * callbacks. They run on the thread that cancels, at most once. No thread watches the deadline: a
 * subscriber that must act on it sets a timer for vix_token_deadline.
 */
struct vix_subscription {
	/*
	 * Runs with the token locked: it is brief, and of this token it calls only vix_token_check.
	 */
	bool (*notify)(struct vix_subscription *subscription);
	/*
	 * Runs if notify returned true, with no lock held. The subscription must last until then.
	 */
	void (*finish)(struct vix_subscription *subscription);

	/* Private. */
	struct vix_token *token, *follower;
	struct vix_subscription *next, **previous;
};

/* If the token is cancelled or expired already, returns why and does not subscribe. Takes NULL. */
enum vix_error vix_token_subscribe(struct vix_token *token, struct vix_subscription *subscription);

/*
 * Gives `token` the leader's cancellation, past or future, and its deadline if that is earlier,
 * until `link` is unsubscribed. This fills in the link. The leader may be NULL.
 */
void vix_token_follow(struct vix_token *token, struct vix_token *leader,
		      struct vix_subscription *link);

/* Afterwards notify is not running and will not run. Harmless if repeated or never subscribed. */
void vix_token_unsubscribe(struct vix_subscription *subscription);

#ifdef __cplusplus
}
#endif

#endif
