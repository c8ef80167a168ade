/*
 * Each connected keeper takes a descriptor, and enough must be left for clients and the store. So a
 * keeper is started only within a budget. A daemon may adopt more than that, if the last one had a
 * higher limit: the adopted keepers, which need no daemon to do their work, then take turns.
 */
#include <sys/resource.h>

#include "keeper/daemon/internal.h"

#define TURN_INTERVAL (10 * MILLISECOND)

enum {
	RESERVED = 48, /* the daemon's own, those that the server keeps spare, and a few clients */
	FOR_NEW_KEEPERS = 4,
	LEAST_BUDGET = 2 * FOR_NEW_KEEPERS,
};

static size_t budget_size(void)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);

	const size_t share = (size_t)MIN(limit.rlim_cur, INT_MAX) / 16 * 15;

	return MAX(share, RESERVED + LEAST_BUDGET) - RESERVED;
}

static void on_turn_over(struct vix_timer *timer);

static void time_turn(struct keepers *keepers)
{
	vix_timer_start(keepers->context, &keepers->budget.timer, TURN_INTERVAL, on_turn_over,
			NULL);
}

static void on_turn_over(struct vix_timer *timer)
{
	struct keepers *keepers = CONTAINER_OF(timer, struct keepers, budget.timer);
	struct keeper *longest = TAILQ_FIRST(&keepers->budget.connected);

	if (TAILQ_EMPTY(&keepers->budget.waiting))
		return;
	time_turn(keepers);
	if (longest) {
		longest->give_up_at = FOREVER;
		keeper_disconnect(longest);
		budget_return(longest);
	}
}

bool budget_take(struct keeper *keeper)
{
	struct budget *budget = &keeper->keepers->budget;

	if (keeper->budgeted)
		return true;
	if (!keeper->adopted && budget->used >= budget_size())
		return false;
	if (keeper->adopted && budget->used_by_adopted >= budget_size() - FOR_NEW_KEEPERS) {
		if (TAILQ_EMPTY(&budget->waiting))
			time_turn(keeper->keepers);
		keeper_enqueue(keeper, &budget->waiting);
		return false;
	}
	keeper->budgeted = true;
	budget->used++;
	budget->used_by_adopted += keeper->adopted;
	return true;
}

void budget_return(struct keeper *keeper)
{
	struct budget *budget = &keeper->keepers->budget;
	struct keeper *next = keeper->adopted ? TAILQ_FIRST(&budget->waiting) : NULL;

	if (!keeper->budgeted)
		return;
	keeper->budgeted = false;
	if (next) {
		keeper_enqueue(next, NULL);
		next->budgeted = true;
		keeper_reach(next);
	} else {
		budget->used--;
		budget->used_by_adopted -= keeper->adopted;
	}
}

void budget_note_connected(struct keeper *keeper)
{
	if (keeper->adopted)
		keeper_enqueue(keeper, &keeper->keepers->budget.connected);
}

void budget_hurry(struct keeper *keeper)
{
	struct keeper_queue *waiting = &keeper->keepers->budget.waiting;

	if (keeper->queue != waiting)
		return;
	TAILQ_REMOVE(waiting, keeper, in_queue);
	TAILQ_INSERT_HEAD(waiting, keeper, in_queue);
}
