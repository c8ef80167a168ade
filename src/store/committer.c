/*
 * Consecutive writes share a transaction, and a read waits for the commit, so it never sees what
 * may still be undone. If a write fails by its own fault, those before it are run again and
 * committed, and then it fails alone, whatever its mode, since no retry could help it.
 *
 * Any other failure is "trouble": the disk or the files are at fault. From then on only retries
 * touch the disk, each with all the writes that are held for one, until a retry is committed.
 */
#include "store/committer.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "store/scrub.h"
#include "store/space.h"
#include "store/transaction.h"

#define FIRST_BACKOFF (10 * MILLISECOND)
#define LAST_BACKOFF (500 * MILLISECOND)
#define QUIET_BEFORE_UPKEEP (250 * MILLISECOND)

enum {
	MAX_READS_IN_A_STEP = 256,
};

/* One for all the tasks that failed together, however many they are. */
struct shared_failure {
	struct store_failure failure;
	size_t users;
};

static const struct store_failure no_memory[] = {
	[false] = {{ENOMEM, "out of memory"}, false},
	[true] = {{ENOMEM, "out of memory"}, true},
};

void committer_init(struct committer *committer, struct database *database)
{
	*committer =
		(struct committer){.database = database, .written = true, .upkeep_at = FOREVER};
	STAILQ_INIT(&committer->waiting);
	STAILQ_INIT(&committer->held);
	STAILQ_INIT(&committer->scrubbing);
	STAILQ_INIT(&committer->finished);
}

void task_complete(struct store_task *task)
{
	const struct store_failure *failure = task->failure;

	task->done(task, failure);
	if (!failure || failure == &no_memory[failure->uncertain])
		return;

	struct shared_failure *shared = CONTAINER_OF(failure, struct shared_failure, failure);

	if (--shared->users == 0)
		free(shared);
}

static struct store_task *move_first(struct task_list *from, struct task_list *to)
{
	struct store_task *task = STAILQ_FIRST(from);

	STAILQ_REMOVE_HEAD(from, link);
	STAILQ_INSERT_TAIL(to, task, link);
	return task;
}

static void fail_all(struct committer *committer, struct task_list *tasks,
		     const struct problem *problem, bool uncertain)
{
	if (STAILQ_EMPTY(tasks))
		return;

	struct shared_failure *shared = malloc(sizeof(*shared));
	struct store_task *task;

	if (shared)
		*shared = (struct shared_failure){{*problem, uncertain}, 0};
	STAILQ_FOREACH(task, tasks, link) {
		task->failure = shared ? &shared->failure : &no_memory[uncertain];
		if (shared)
			shared->users++;
	}
	STAILQ_CONCAT(&committer->finished, tasks);
}

static void fail_first(struct committer *committer, struct task_list *tasks,
		       const struct problem *problem)
{
	struct task_list one = STAILQ_HEAD_INITIALIZER(one);

	move_first(tasks, &one);
	fail_all(committer, &one, problem, false);
}

static bool run(struct committer *committer, struct store_task *task, struct problem *problem)
{
	return !task->run || task->run(task, committer->database, problem);
}

static bool is_read(const struct store_task *task)
{
	return task && task->mode == STORE_READ;
}

static bool must_retry(const struct store_task *task)
{
	return task->mode == STORE_KEEP_TRYING || task->mode == STORE_KEEP_TRYING_LAZILY;
}

static void serve_reads(struct committer *committer)
{
	struct task_list *waiting = &committer->waiting;
	struct problem problem;

	for (int count = 0; count < MAX_READS_IN_A_STEP && is_read(STAILQ_FIRST(waiting));
	     count++) {
		if (run(committer, STAILQ_FIRST(waiting), &problem))
			move_first(waiting, &committer->finished);
		else
			fail_first(committer, waiting, &problem);
	}
}

/* Holds the writes that must be retried, and fails the others with the trouble. */
static void set_aside(struct committer *committer, struct task_list *writes, bool uncertain)
{
	struct task_list refused = STAILQ_HEAD_INITIALIZER(refused);

	while (!STAILQ_EMPTY(writes)) {
		bool held = must_retry(STAILQ_FIRST(writes)) && !committer->abandoned;

		move_first(writes, held ? &committer->held : &refused);
	}
	fail_all(committer, &refused, &committer->trouble, uncertain);
}

static bool is_own_fault(const struct store_task *task, const struct problem *problem)
{
	return problem->number == 0 || (problem->number == ENOMEM && !must_retry(task));
}

/* Commits the writes before `end`. After a failure, `culprit` is the one at fault, or NULL. */
static bool transact(struct committer *committer, struct task_list *writes,
		     const struct store_task *end, struct store_task **culprit,
		     struct problem *problem)
{
	struct database *database = committer->database;
	bool good = transaction_begin(database, problem) &&
		    (!committer->troubled || transaction_probe(database, problem));

	*culprit = NULL;
	for (struct store_task *task = STAILQ_FIRST(writes); good && task != end;
	     task = STAILQ_NEXT(task, link)) {
		good = run(committer, task, problem);
		task->awaits_scrub = scrub_take_request(database);
		if (!good && is_own_fault(task, problem))
			*culprit = task;
	}
	return transaction_end(database, good, problem);
}

/* Finishes at least one write, if there is any, or else returns false. */
static bool commit_some(struct committer *committer, struct task_list *writes,
			struct problem *problem)
{
	struct store_task *end = NULL;
	struct store_task *culprit;
	struct problem fault;

	while (!transact(committer, writes, end, &culprit, problem)) {
		if (!culprit)
			return false;
		end = culprit;
		fault = *problem;
	}
	committer->troubled = false;
	committer->written = true;
	while (STAILQ_FIRST(writes) != end)
		move_first(writes, STAILQ_FIRST(writes)->awaits_scrub ? &committer->scrubbing
								      : &committer->finished);
	if (end)
		fail_first(committer, writes, &fault);
	return true;
}

/* Takes one step for all the writes that wait for a scrub. Once abandoned, it is their last. */
static void advance_scrub(struct committer *committer)
{
	struct problem problem = {ECANCELED, "vixd is exiting"};
	bool complete = false;

	if (STAILQ_EMPTY(&committer->scrubbing))
		return;
	if (committer->troubled) {
		problem = committer->trouble;
	} else if (scrub_step(committer->database, &complete, &problem)) {
		if (complete)
			STAILQ_CONCAT(&committer->finished, &committer->scrubbing);
		if (!committer->abandoned)
			return;
	}
	problem_prefix(&problem, "the jobs are forgotten, but their data may still be on disk");
	fail_all(committer, &committer->scrubbing, &problem, false);
}

static void commit_all(struct committer *committer, struct task_list *writes, int64_t now)
{
	struct problem problem;

	while (commit_some(committer, writes, &problem))
		if (STAILQ_EMPTY(writes))
			return;
	committer->backoff =
		committer->troubled ? MIN(2 * committer->backoff, LAST_BACKOFF) : FIRST_BACKOFF;
	committer->retry_at = now + committer->backoff;
	committer->troubled = true;
	committer->trouble = problem;
	set_aside(committer, writes, transaction_in_doubt(committer->database));
}

static void serve_writes(struct committer *committer, int64_t now)
{
	struct task_list writes = STAILQ_HEAD_INITIALIZER(writes);

	while (!STAILQ_EMPTY(&committer->waiting) && !is_read(STAILQ_FIRST(&committer->waiting)))
		move_first(&committer->waiting, &writes);
	if (committer->troubled && !committer->abandoned)
		set_aside(committer, &writes, false);
	else
		commit_all(committer, &writes, now);
}

static bool is_retry_due(const struct committer *committer, int64_t now)
{
	return committer->troubled && (now >= committer->retry_at ||
				       (committer->abandoned && !STAILQ_EMPTY(&committer->held)));
}

static void retry(struct committer *committer, int64_t now)
{
	struct task_list writes = STAILQ_HEAD_INITIALIZER(writes);
	struct problem ignored;

	STAILQ_CONCAT(&writes, &committer->held);
	space_checkpoint(committer->database, &ignored);
	commit_all(committer, &writes, now);
}

/* Returns whether there is more to do. */
static bool advance_upkeep(struct committer *committer)
{
	if (committer->shrinking && space_give_back(committer->database))
		return true;
	space_settle(committer->database);
	return false;
}

/* Waiting tasks come first, so that retries which fail slowly cannot starve the reads. */
bool committer_step(struct committer *committer, int64_t now)
{
	struct store_task *first = STAILQ_FIRST(&committer->waiting);

	if (is_retry_due(committer, now) && (!first || committer->abandoned))
		retry(committer, now);
	else if (is_read(first))
		serve_reads(committer);
	else if (first)
		serve_writes(committer, now);
	else if (!STAILQ_EMPTY(&committer->scrubbing))
		advance_scrub(committer);
	else if (now >= committer->upkeep_at && !committer->written && !committer->troubled &&
		 !committer->abandoned)
		committer->upkeep_at = advance_upkeep(committer) ? now : FOREVER;
	else
		return false;
	if (committer->abandoned || committer->troubled)
		advance_scrub(committer);
	return true;
}

int64_t committer_rest(struct committer *committer, int64_t now)
{
	if (!STAILQ_EMPTY(&committer->scrubbing))
		return now;
	if (committer->troubled)
		return committer->retry_at;
	if (committer->written) {
		committer->upkeep_at = now + QUIET_BEFORE_UPKEEP;
		committer->shrinking = space_is_wasted(committer->database);
	}
	committer->written = false;
	return committer->abandoned ? FOREVER : committer->upkeep_at;
}
