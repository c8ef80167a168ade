#include "jobs/model/ids.h"

#include "jobs/requests/requests.h"
#include "jobs/scheduler.h"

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

uint64_t ids_issue(struct jobs *jobs)
{
	struct ids *ids = &jobs->ids;

	if (ids->next >= ids->renew_at && !ids->wanted) {
		ids->wanted = MAX(next_ceiling(ids), ids->ceiling + STEP);
		ids->task = (struct store_task){
			.mode = STORE_INSIST,
			.run = write_ceiling,
			.done = ceiling_written,
		};
		store_submit(jobs->store, &ids->task);
	}
	return ids->next <= ids->ceiling ? ids->next++ : 0;
}

bool jobs_can_issue_id(const struct jobs *jobs)
{
	/* While writes fail the wait has no bound, so jobs are refused instead. */
	return jobs->ids.next <= jobs->ids.ceiling || !jobs->ids.wanted ||
	       store_trouble(jobs->store);
}

bool ids_were_issued(const struct ids *ids, uint64_t id)
{
	return id > 0 && id < ids->next;
}

bool ids_refuse_unissued(uint64_t id, struct refusal *refusal)
{
	return refusal_about(
		refusal, ERROR_CODE(NEVER_ISSUED), id,
		"does not exist: that id was never issued; 'vixctl list' shows the jobs");
}

bool ids_refuse_missing(const struct ids *ids, uint64_t id, struct refusal *refusal)
{
	if (!ids_were_issued(ids, id))
		return ids_refuse_unissued(id, refusal);
	return refusal_about(refusal, ERROR_CODE(NOT_ON_RECORD), id,
			     "is no longer on record; 'vixctl list --all' shows those that are");
}
