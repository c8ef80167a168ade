/* VIX_TEST_SEED chooses the first seed, and VIX_TEST_ROUNDS how many each test takes. */
#include "tests/unit/jobs/model/model.h"

enum {
	STEPS = 1500
};

static void restart(void)
{
	if (pick(4) == 0)
		shut_down(some_policy());
	else
		crash(pick(4) == 0);
	finish_some_job(true);
	start_daemon();
	if (pick(4) == 0) { /* again, amid recovery */
		step_loop();
		step_commit();
		crash(false);
		start_daemon();
	}
	learn_ids();
	check_at_rest();
}

static void take_step(void)
{
	const uint64_t choice = pick(300);

	if (world.periodic && pick(100) == 0)
		clock_advance((int64_t)pick(MINUTE));
	if (choice % 2)
		story_read();
	if (choice < 60)
		verb_at_random();
	else if (choice < 90)
		finish_some_job(true);
	else if (choice < 150)
		step_loop();
	else if (choice < 180)
		step_commit();
	else if (choice < 250)
		step_deliver();
	else if (choice < 285)
		step_executors();
	else if (choice < 290)
		clock_advance(pick(4) ? MILLISECOND : (int64_t)pick(3 * SECOND));
	else if (choice < 298)
		check_at_rest();
	else
		restart();
}

/* Every job ends, and every wait with it. */
static void run_everything(void)
{
	bool unfinished = true;

	verb_resume_all();
	verb_cancel_periodic();
	world.calm = false;
	for (int rounds = 0; unfinished; rounds++) {
		REQUIRE(NULL, rounds < 10 * MOST_JOBS);
		finish_some_job(false);
		clock_advance(pick(8) ? world.queues[1].interval : SECOND);
		check_at_rest();
		unfinished = false;
		FOR_EACH_FACT(fact)
			unfinished |= fact->at_rest && !state_is_final(fact->at_rest);
	}
	REQUIRE(NULL, count_unanswered() == 0);
}

static void race(uint64_t seed)
{
	static const int64_t intervals[] = {0, 0, 0, 5 * MILLISECOND, 2 * SECOND};

	world_begin(seed, seed % 4 > 0, intervals[seed % ARRAY_LENGTH(intervals)]);
	world.sharing = seed % 2;
	world.periodic = seed % 3 > 0;
	for (int step = 0; step < STEPS && world.count < MOST_JOBS; step++)
		take_step();
	run_everything();
	world_end();
}

TEST(every_verb_races_with_endings_and_restarts_and_no_rule_breaks, .rounds = 4, .seconds = 3600)
{
	const uint64_t count = test_rounds(4);
	const uint64_t first = test_seed() + (uint64_t)_i * count;

	for (uint64_t seed = first; seed < first + count; seed++)
		race(seed);
}
