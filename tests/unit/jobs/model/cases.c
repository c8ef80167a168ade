/* The rules apply here as in any race, and make most of the checks. */
#include "jobs/model/phase.h"
#include "tests/unit/jobs/model/requests.h"

enum {
	RATED_QUEUE = 1,
	NO_KEY = 0,
};

static void recover(void)
{
	start_daemon();
	learn_ids();
	check_at_rest();
}

static void complete(struct fact *fact)
{
	REQUIRE(fact, fact->running);
	attempt_finish(fact, STATE(COMPLETED));
	check_at_rest();
}

TEST(a_job_that_an_exit_overtakes_on_its_way_to_the_disk_has_not_started, .rounds = CALL + 1)
{
	world_begin(1, false, 0);
	come_to_rest();

	struct fact *fact = verb_handle((enum work_kind)_i, 0, NO_KEY);

	shut_down(POLICY(DETACH));
	executors_note_exit(true); /* so no executor can prove anything */
	recover();
	complete(fact);
	world_end();
}

TEST(a_crash_gives_a_replacement_no_key_that_a_running_job_owns)
{
	world_begin(1, false, 0);
	come_to_rest();
	verb_handle(COMMAND, 0, 1);
	step_commit();

	struct fact *newer = verb_handle(COMMAND, 0, 1);

	while (step_deliver() || step_loop())
		continue;
	step_commit();
	crash(false);
	start_daemon();
	settle_adopted_runs();
	while (step_deliver() || step_loop() || step_commit()) /* the older is slow to end */
		continue;
	learn_ids();
	complete(newer);
	world_end();
}

TEST(an_awaited_ending_does_not_wait_for_a_sync_that_a_new_job_has_had_already)
{
	world_begin(1, false, 0);
	come_to_rest();

	struct fact *older = verb_handle(COMMAND, 0, NO_KEY);

	check_at_rest();
	verb_wait();

	struct fact *newer = verb_handle(COMMAND, 0, NO_KEY);

	step_commit();
	attempt_finish(older, STATE(COMPLETED));
	while (step_loop())
		continue;
	REQUIRE(older, next_task_mode() == STORE_KEEP_TRYING);
	check_at_rest();
	complete(newer);
	world_end();
}

TEST(a_start_that_the_disk_has_delayed_counts_for_the_rate_after_a_crash)
{
	world_begin(1, false, MINUTE);

	struct fact *first = verb_handle(COMMAND, RATED_QUEUE, NO_KEY);
	struct fact *second = verb_handle(COMMAND, RATED_QUEUE, NO_KEY);

	while (!first->running) {
		step_commit();
		clock_advance(10 * SECOND);
		while (step_deliver() || step_loop())
			continue;
	}
	complete(first);
	crash(false);
	recover();
	for (int seconds = 0; seconds < 70; seconds++) {
		clock_advance(SECOND);
		come_to_rest();
	}
	complete(second);
	world_end();
}
