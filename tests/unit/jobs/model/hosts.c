/* Stands in for the keepers of workers. Their processes start and end only when told to. */
#include "keeper/daemon/hosts.h"

#include <stdlib.h>

#include "tests/unit/jobs/model/model.h"

struct keeper {
	LIST_ENTRY(keeper) link;
	const struct worker_events *events;
	void *owner;
	bool ready;
	bool retired;
};

static LIST_HEAD(, keeper) hosts;

struct keeper *keeper_hire(struct keepers *keepers UNUSED, const Keeper__Order *order UNUSED,
			   const struct worker_events *events, void *owner,
			   struct problem *problem UNUSED)
{
	struct keeper *keeper = malloc(sizeof(*keeper));

	*keeper = (struct keeper){.events = events, .owner = owner};
	LIST_INSERT_HEAD(&hosts, keeper, link);
	return keeper;
}

void keeper_retire(struct keeper *keeper)
{
	REQUIRE(NULL, !keeper->retired);
	keeper->retired = true;
}

bool keeper_has_room(const struct keeper *keeper UNUSED)
{
	return true;
}

void host_check_serves(const struct keeper *keeper)
{
	REQUIRE(NULL, keeper->ready && !keeper->retired);
}

void host_end(struct keeper *keeper)
{
	LIST_REMOVE(keeper, link);
	keeper->events->gone(keeper->owner, "it has ended");
	free(keeper);
}

bool step_hosts(void)
{
	struct keeper *keeper;

	LIST_FOREACH(keeper, &hosts, link) {
		if (keeper->retired) {
			host_end(keeper);
			return true;
		}
		if (!keeper->ready) {
			keeper->ready = true;
			keeper->events->ready(keeper->owner, 1);
			return true;
		}
	}
	return false;
}

void hosts_forget(void)
{
	for (struct keeper *keeper = LIST_FIRST(&hosts), *next; keeper; keeper = next) {
		next = LIST_NEXT(keeper, link);
		free(keeper);
	}
	LIST_INIT(&hosts);
}
