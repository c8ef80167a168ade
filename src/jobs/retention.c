#include "jobs/retention.h"

#include "base/clock.h"
#include "base/macros.h"
#include "jobs/model/settings.h"

static bool prune(struct store_task *task, struct database *database, struct problem *problem)
{
	struct pruning *pruning = CONTAINER_OF(task, struct pruning, task);
	const int64_t now = clock_wall();
	bool more;

	if (!database_prune(database, &pruning->limits, now, &pruning->next, problem) ||
	    !database_sweep_dependencies(database, &more, problem))
		return false;
	if (more)
		pruning->next = now;
	return true;
}

static void become_due(struct vix_timer *timer)
{
	struct model *model = CONTAINER_OF(timer, struct pruning, timer)->model;

	model->pruning_due = true;
	model_wake(model);
}

static void pruned(struct store_task *task, const struct store_failure *failure)
{
	struct pruning *pruning = CONTAINER_OF(task, struct pruning, task);
	struct model *model = pruning->model;

	pruning->under_way = false;
	if (model->pruning_due)
		model_wake(model);
	if (failure || pruning->next != FOREVER)
		vix_timer_start(model->context, &pruning->timer,
				failure ? 10 * SECOND : MAX(pruning->next - clock_wall(), 0),
				become_due, NULL);
}

void retention_prune_if_due(struct pruning *pruning)
{
	struct model *model = pruning->model;

	if (!model->pruning_due || pruning->under_way)
		return;
	model->pruning_due = false;
	pruning->under_way = true;
	pruning->limits = model->settings->retention;
	pruning->task =
		(struct store_task){.mode = STORE_WRITE_LAZILY, .run = prune, .done = pruned};
	store_submit(model->store, &pruning->task);
}
