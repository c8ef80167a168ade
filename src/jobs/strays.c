#include "jobs/strays.h"

#include "base/cleanup.h"
#include "jobs/model/ids.h"
#include "jobs/requests/tally.h"
#include "log/log.h"
#include "output/output.h"

enum {
	JOBS_IN_A_STEP = 128 /* which holds up every write */
};

static bool remove_if_stray(const struct model *model, uint64_t id, struct database *database,
			    struct problem *problem)
{
	struct tally_entry entry = {.id = id};

	if (id >= model->ids->first)
		return true;
	if (!tally_look_up(&entry, database, problem))
		return false;
	if (entry.stored == ABSENT)
		output_remove(model->state_directory, id, 0);
	return true;
}

static bool take_step(struct store_task *task, struct database *database, struct problem *problem)
{
	struct strays *strays = CONTAINER_OF(task, struct strays, task);
	const struct model *model = strays->model;

	if (!strays->walk && !(strays->walk = output_walk_open(model->state_directory)))
		return problem_no_memory(problem);
	for (int count = 0; count < JOBS_IN_A_STEP && !strays->walked; count++) {
		const uint64_t id = output_walk_next(strays->walk);

		strays->walked = id == 0;
		if (id && !remove_if_stray(model, id, database, problem))
			return false;
	}
	return true;
}

static void step_taken(struct store_task *task, const struct store_failure *failure)
{
	struct strays *strays = CONTAINER_OF(task, struct strays, task);
	const struct model *model = strays->model;

	strays->possible = !strays->walked;
	if (failure)
		log_warning("cannot look for output that a crash has left: %s",
			    failure->problem.text);
	if (failure || strays->walked || model->closed)
		output_walk_close(TAKE(strays->walk));
	else
		strays_remove(strays);
}

void strays_remove(struct strays *strays)
{
	if (!strays->possible)
		return;
	strays->task =
		(struct store_task){.mode = STORE_READ, .run = take_step, .done = step_taken};
	store_submit(strays->model->store, &strays->task);
}
