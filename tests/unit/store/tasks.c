#include "tests/unit/store/tasks.h"

#include <inttypes.h>
#include <stdio.h>

char outcomes[1024];

static bool count_job(void *data, const struct stored_job *job UNUSED,
		      const struct stored_ending *ending UNUSED)
{
	++*(int *)data;
	return true;
}

static bool run(struct store_task *base, struct database *store_database, struct problem *cause)
{
	struct test_task *task = CONTAINER_OF(base, struct test_task, task);
	const struct stored_job job = {.id = task->id};

	if (base->mode == STORE_READ)
		return database_visit_unfinished(store_database, count_job, &task->count, cause);
	return database_add_job(store_database, &job, cause);
}

static void done(struct store_task *base, const struct store_failure *failure)
{
	struct test_task *task = CONTAINER_OF(base, struct test_task, task);
	const char *mark = "";
	size_t used = strlen(outcomes);

	if (failure) {
		task->failed = true;
		task->failure = *failure;
		mark = failure->uncertain ? "?" : "!";
	}
	snprintf(outcomes + used, sizeof(outcomes) - used, "%s%" PRIu64 "%s", used ? " " : "",
		 task->id, mark);
	if (task->then)
		task->then(task);
}

struct test_task *task_of(enum store_mode mode, uint64_t id)
{
	static struct test_task tasks[4096];
	static size_t count;

	MUST(count < ARRAY_LENGTH(tasks));
	tasks[count] = (struct test_task){{run, done, mode}, id};
	return &tasks[count++];
}
