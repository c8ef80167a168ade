/* store/store.h without a thread. The tasks of a turn run as it ends, and are done in the next. */
#include <assert.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/macros.h"
#include "store/committer.h"

struct store {
	struct vix_context *context;
	struct committer committer;
	struct vix_deferred turn;
	const struct store_task *newest;
};

/* Returns whether there are tasks to complete. Only a fault of the disk may be trouble. */
static bool advance(struct store *store)
{
	struct committer *committer = &store->committer;
	struct store_task *task;

	while ((task = STAILQ_FIRST(&committer->finished))) {
		STAILQ_REMOVE_HEAD(&committer->finished, link);
		task_complete(task);
	}
	while (committer_step(committer, clock_monotonic()))
		assert(!committer->troubled);
	return !STAILQ_EMPTY(&committer->finished);
}

static void end_turn(struct vix_deferred *turn)
{
	struct store *store = CONTAINER_OF(turn, struct store, turn);

	if (advance(store))
		vix_defer(store->context, turn, end_turn);
}

struct store *store_new(struct vix_context *context, struct database *database,
			struct problem *problem UNUSED)
{
	struct store *store = calloc(1, sizeof(*store));

	assert(store);
	store->context = context;
	committer_init(&store->committer, database);
	return store;
}

void store_submit(struct store *store, struct store_task *task)
{
	task->failure = NULL;
	STAILQ_INSERT_TAIL(&store->committer.waiting, task, link);
	store->newest = task;
	vix_defer(store->context, &store->turn, end_turn);
}

bool store_may_amend(const struct store *store, const struct store_task *task)
{
	return !STAILQ_EMPTY(&store->committer.waiting) && store->newest == task;
}

void store_hurry(struct store *store UNUSED)
{
}

void store_set_spinning(struct store *store UNUSED, bool spinning UNUSED)
{
}

const char *store_trouble(const struct store *store UNUSED)
{
	return NULL;
}

void store_on_trouble(struct store *store UNUSED, void (*changed)(void *data) UNUSED,
		      void *data UNUSED)
{
}

void store_abandon(struct store *store)
{
	store->committer.abandoned = true;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	store_abandon(store);
	while (advance(store))
		continue;
	vix_deferred_cancel(&store->turn);
	free(store);
}
