/* The rules for tasks, with no thread and with a clock that the test steps. */
#include "store/committer.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/unit/store/tasks.h"

static struct committer committer;
static int64_t now;

static void start(void)
{
	open_with_faults();
	committer_init(&committer, database);
	outcomes[0] = '\0';
}

static struct test_task *give(enum store_mode mode, uint64_t id)
{
	struct test_task *task = task_of(mode, id);

	STAILQ_INSERT_TAIL(&committer.waiting, &task->task, link);
	return task;
}

static void work(void)
{
	while (committer_step(&committer, now))
		continue;
	for (struct store_task *task; (task = STAILQ_FIRST(&committer.finished));) {
		STAILQ_REMOVE_HEAD(&committer.finished, link);
		task_complete(task);
	}
}

/* Returns how long the rest was. */
static int64_t rest_and_work(void)
{
	int64_t before = now;

	now = committer_rest(&committer, now);
	MUST(now != FOREVER);
	work();
	return now - before;
}

static void expect_one_upkeep(void)
{
	ck_assert_int_gt(rest_and_work(), 0);
	ck_assert_int_eq(committer_rest(&committer, now), FOREVER);
}

TEST(writes_that_have_gathered_share_one_sync)
{
	start();
	faults->sync.seen = 0;
	give(STORE_WRITE, 1);
	give(STORE_KEEP_TRYING_LAZILY, 2);
	give(STORE_WRITE, 3)->task.run = NULL;
	give(STORE_KEEP_TRYING, 4);
	work();
	ck_assert_str_eq(outcomes, "1 2 3 4");
	ck_assert_str_eq(unfinished_ids(), "1 2 4");
	ck_assert_int_eq(faults->sync.seen, 1);
	expect_one_upkeep();
}

TEST(a_read_sees_the_writes_before_it_and_none_after)
{
	start();
	give(STORE_KEEP_TRYING_LAZILY, 1);

	const struct test_task *read = give(STORE_READ, 2);

	give(STORE_WRITE, 3);
	work();
	ck_assert_str_eq(outcomes, "1 2 3");
	ck_assert_int_eq(read->count, 1);
}

TEST(a_write_that_fails_by_its_own_fault_fails_alone)
{
	start();
	give(STORE_WRITE, 1);
	give(STORE_WRITE, 1);
	give(STORE_WRITE, 2);
	give(STORE_KEEP_TRYING, 2);
	give(STORE_WRITE, 3);
	work();
	ck_assert_str_eq(outcomes, "1 1! 2 2! 3");
	ck_assert_str_eq(unfinished_ids(), "1 2 3");
	ck_assert(!committer.troubled);
}

TEST(on_a_full_disk_writes_fail_with_the_cause_or_are_kept_and_reads_go_on)
{
	start();
	fclose(fopen(path_of("faults.ENOSPC").text, "w"));
	give(STORE_KEEP_TRYING, 1);

	const struct test_task *refused = give(STORE_WRITE, 2);
	const struct test_task *read = give(STORE_READ, 3);

	give(STORE_KEEP_TRYING_LAZILY, 4);
	give(STORE_WRITE, 5)->task.run = NULL;
	work();
	rest_and_work();
	ck_assert_str_eq(outcomes, "2! 3 5!");
	ASSERT_CONTAINS(refused->failure.problem.text, state_directory);
	ASSERT_CONTAINS(refused->failure.problem.text, "No space left on device");
	ck_assert_int_eq(read->count, 0);

	unlink(path_of("faults.ENOSPC").text);
	rest_and_work();
	ck_assert_str_eq(outcomes, "2! 3 5! 1 4");
	ck_assert_str_eq(unfinished_ids(), "1 4");
}

TEST(trouble_is_probed_with_a_bounded_backoff_until_it_clears)
{
	start();
	fault_always(&faults->sync, EIO);
	give(STORE_WRITE, 1);
	work();
	ck_assert_str_eq(outcomes, "1?");

	int64_t first = rest_and_work();

	ck_assert_int_gt(rest_and_work(), first);
	for (int count = 0; count < 70; count++)
		MUST(rest_and_work() <= SECOND && committer.troubled);
	fault_clear(&faults->sync);
	rest_and_work();
	ck_assert(!committer.troubled);
	expect_one_upkeep();
}

TEST(once_abandoned_a_held_write_gets_one_more_try, .rounds = 2)
{
	start();
	fault_always(&faults->write, ENOSPC);
	give(STORE_KEEP_TRYING, 1);
	work();
	if (_i)
		fault_clear(&faults->write);
	committer.abandoned = true;
	give(STORE_KEEP_TRYING, 2);
	work();
	ck_assert_str_eq(outcomes, _i ? "1 2" : "1! 2!");
}

TEST(with_no_memory_at_all_tasks_still_end)
{
	start();
	give(STORE_WRITE, 1);
	give(STORE_KEEP_TRYING, 2);
	give(STORE_READ, 3);
	fault_always(&faults->allocation, ENOMEM);
	work();
	fault_clear(&faults->allocation);
	rest_and_work();
	ck_assert_str_eq(outcomes, "1! 3! 2");
}

TEST(space_is_given_back_once_writes_have_paused)
{
	struct stored_job job = call_job(1);

	start();
	job.work.payload = filler(8 << 20, 0);
	add(job);
	MUST(database_drop_jobs(database, 1, 1, &problem));
	give(STORE_WRITE, 2);
	work();
	ck_assert_int_gt(rest_and_work(), 0);
	ck_assert_int_lt(size_of("jobs.db") + size_of("jobs.db-wal"), 2 << 20);
	ck_assert_int_eq(committer_rest(&committer, now), FOREVER);
}

static bool request_scrub(struct store_task *task UNUSED, struct database *open,
			  struct problem *unused UNUSED)
{
	database_request_scrub(open);
	return true;
}

TEST(others_are_served_during_a_scrub_and_trouble_or_an_exit_ends_it, .rounds = 3)
{
	static const char *const expected[] = {"3 4 2", "3 4! 2!", "3 4 2!"};
	static const char *const causes[] = {"", "on disk: cannot write",
					     "on disk: vixd is exiting"};
	struct stored_job job = call_job(1);

	start();
	job.work.payload = filler(8 << 20, 0);
	add(job);
	MUST(database_drop_jobs(database, 1, 1, &problem));

	struct test_task *scrub = give(STORE_WRITE, 2);

	scrub->task.run = request_scrub;
	give(STORE_WRITE, 3);
	MUST(committer_step(&committer, now) && committer_step(&committer, now));
	ck_assert_int_eq(committer_rest(&committer, now), now);
	if (_i == 1)
		fault_always(&faults->write, ENOSPC);
	committer.abandoned = _i == 2;
	give(STORE_WRITE, 4);
	work();
	ck_assert_str_eq(outcomes, expected[_i]);
	ASSERT_CONTAINS(scrub->failure.problem.text, causes[_i]);
}

static void arm_at_random(uint64_t *seed)
{
	struct fault *const all[] = {&faults->write, &faults->sync, &faults->allocation};
	static const int spans[] = {8, 3, 40};

	for (size_t kind = 0; kind < ARRAY_LENGTH(all); kind++) {
		uint64_t choice = test_random(seed, 12);

		if (choice == 0)
			fault_always(all[kind], kind ? EIO : ENOSPC);
		else if (choice <= 2)
			fault_once(all[kind], 1 + (long)test_random(seed, spans[kind]), EIO);
	}
}

static void mend(void)
{
	fault_clear(&faults->write);
	fault_clear(&faults->sync);
	fault_clear(&faults->allocation);
}

static bool note_presence(void *data, const struct stored_job *job,
			  const struct stored_ending *ending UNUSED)
{
	((bool *)data)[job->id] = true;
	return true;
}

TEST(under_random_faults_each_write_is_on_disk_exactly_if_it_was_reported_so, .rounds = 20)
{
	uint64_t seed = test_seed() + (uint64_t)_i;
	struct test_task *tasks[200];
	bool present[ARRAY_LENGTH(tasks)] = {0};

	start();
	for (uint64_t id = 1; id < ARRAY_LENGTH(tasks); id++) {
		tasks[id] = give(test_random(&seed, STORE_KEEP_TRYING_LAZILY + 1), id);
		if (test_random(&seed, 3) > 0)
			continue;
		now += (int64_t)test_random(&seed, 40 * MILLISECOND);
		arm_at_random(&seed);
		work();
		mend();
	}
	work();
	while (committer.troubled)
		rest_and_work();
	(_i % 2 ? crash : crash_with_power_loss)();
	open_database();
	MUST(database_visit_unfinished(database, note_presence, present, &problem));
	for (size_t id = 1; id < ARRAY_LENGTH(tasks); id++) {
		enum store_mode mode = tasks[id]->task.mode;

		MUST(present[id] == (mode != STORE_READ && !tasks[id]->failed));
		MUST(present[id] ||
		     (mode != STORE_KEEP_TRYING && mode != STORE_KEEP_TRYING_LAZILY));
	}
}
