/* Processes that may have outlived an attempt, and are known only by their variables. */
#include "base/cleanup.h"
#include "keeper/daemon/internal.h"

#define SEARCH_INTERVAL SECOND

struct survivors {
	LIST_ENTRY(survivors) link;
	struct keepers *keepers;
	uint64_t id;
	uint32_t attempt;
	survivors_function *gone;
	void *owner, *data;
	struct vix_timer timer;
	struct io_task task;
	bool may_exist;
};

static void search(struct io_task *task)
{
	struct survivors *survivors = CONTAINER_OF(task, struct survivors, task);

	survivors->may_exist = orphans_may_exist(survivors->id, survivors->attempt,
						 survivors->keepers->socket_path);
}

static void start_search(struct vix_timer *timer);

static void searched(struct io_task *task)
{
	struct survivors *survivors = CONTAINER_OF(task, struct survivors, task);

	if (survivors->may_exist) {
		vix_timer_start(survivors->keepers->context, &survivors->timer, SEARCH_INTERVAL,
				start_search, NULL);
		return;
	}
	LIST_REMOVE(survivors, link);
	survivors->gone(survivors->owner, survivors->data);
	free(survivors);
}

static void start_search(struct vix_timer *timer)
{
	struct survivors *survivors = CONTAINER_OF(timer, struct survivors, timer);

	io_thread_submit(survivors->keepers->thread, &survivors->task, search, searched);
}

bool keepers_await_survivors(struct keepers *keepers, uint64_t id, uint32_t attempt,
			     survivors_function *gone, void *owner, void *data)
{
	struct survivors *survivors = malloc(sizeof(*survivors));

	if (!survivors)
		return false;
	*survivors = (struct survivors){
		.keepers = keepers,
		.id = id,
		.attempt = attempt,
		.gone = gone,
		.owner = owner,
		.data = data,
	};
	LIST_INSERT_HEAD(&keepers->survivors, survivors, link);
	start_search(&survivors->timer);
	return true;
}

void survivors_forget(struct keepers *keepers, bool may_free)
{
	struct survivors *next;

	for (struct survivors *each = LIST_FIRST(&keepers->survivors); each; each = next) {
		next = LIST_NEXT(each, link);
		vix_timer_cancel(&each->timer);
		if (may_free) {
			free(each->data);
			free(each);
		}
	}
}
