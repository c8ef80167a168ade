#include "jobs/model/ids.h"

#include "base/macros.h"

enum {
	STEP = 10000,
	GROWTH = 16, /* a busy daemon reserves more, so that it outlasts a slow disk */
	LARGEST_RESERVE = 1000000000,
};

static uint64_t next_ceiling(const struct ids *ids)
{
	const uint64_t reserve = MIN((ids->next - ids->first) * GROWTH, (uint64_t)LARGEST_RESERVE);

	return roundup(ids->next + STEP + reserve, STEP);
}

static void raise_ceiling(struct ids *ids)
{
	ids->ceiling = ids->wanted;
	ids->renew_at = ids->next + (ids->ceiling - ids->next) / 8;
	ids->wanted = 0;
}

bool ids_open(struct ids *ids, struct database *database, struct problem *problem)
{
	if (!database_get_number(database, NUMBER_ID_CEILING, &ids->ceiling, problem))
		return false;
	ids->first = ids->next = ids->ceiling + 1;
	ids->wanted = next_ceiling(ids);
	raise_ceiling(ids);
	return database_set_number(database, NUMBER_ID_CEILING, ids->ceiling, problem);
}

bool ids_close(const struct ids *ids, struct database *database, struct problem *problem)
{
	return database_set_number(database, NUMBER_ID_CEILING, ids->next - 1, problem);
}

static bool write_ceiling(struct store_task *task, struct database *database,
			  struct problem *problem)
{
	const struct ids *ids = CONTAINER_OF(task, struct ids, task);

	return database_set_number(database, NUMBER_ID_CEILING, ids->wanted, problem);
}

static void ceiling_written(struct store_task *task, const struct store_failure *failure)
{
	if (!failure)
		raise_ceiling(CONTAINER_OF(task, struct ids, task));
}

uint64_t ids_issue(struct ids *ids, struct store *store)
{
	if (ids->next >= ids->renew_at && !ids->wanted) {
		ids->wanted = MAX(next_ceiling(ids), ids->ceiling + STEP);
		ids->task = (struct store_task){
			.mode = STORE_KEEP_TRYING,
			.run = write_ceiling,
			.done = ceiling_written,
		};
		store_submit(store, &ids->task);
	}
	return ids->next <= ids->ceiling ? ids->next++ : 0;
}

bool ids_are_awaited(const struct ids *ids)
{
	return ids->next > ids->ceiling && ids->wanted;
}

bool ids_were_issued(const struct ids *ids, uint64_t id)
{
	return id > 0 && id < ids->next;
}
