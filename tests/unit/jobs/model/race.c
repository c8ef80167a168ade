/* VIX_TEST_SEED chooses the first seed, and VIX_TEST_ROUNDS how many each test takes. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "log/log.h"
#include "tests/unit/jobs/model/model.h"

enum {
	STEPS = 1500
};

struct world world;

static char home[] = "/tmp/vixd-model-XXXXXX";
static char directory[sizeof(home) + 16];
static int directory_count;

static void ignore_change(void *data UNUSED)
{
}

static void note_exit(void *data UNUSED, bool clean)
{
	REQUIRE(NULL, clean);
	world.exited = true;
}

static void make_directory(void)
{
	snprintf(directory, sizeof(directory), "%s/%d", home, directory_count++);
	ck_assert_int_eq(mkdir(directory, 0700), 0);
}

static struct queue_settings other_queue = {.name = "other", .slots = 1};
static struct resource_settings gpu = {"gpu", .items = (char *[]){"0", "1", "2", NULL}};
static struct worker_settings worker = {
	.name = "warm",
	.limits = {.processes = PROCESSES, .idle_timeout = FOREVER},
};
static struct job_settings settings = {
	.queues = &other_queue,
	.queue_count = 1,
	.workers = &worker,
	.worker_count = 1,
	.resources = &gpu,
	.resource_count = 1,
	.memory = MEMORY,
	.slots = 2,
	.drain = VIX__POLICY__POLICY_DRAIN,
	.drain_timeout = MINUTE,
	.drain_then = VIX__POLICY__POLICY_DETACH,
	.kill_grace = SECOND,
	.max_queued = 1000,
	.retention = {.history = 1000, .keep_for = FOREVER, .max_log_total = 1 << 20},
};

static bool reload(void *data UNUSED, const char **keys UNUSED, struct problem *problem)
{
	return jobs_reload(world.jobs, &settings, problem);
}

static void start_daemon(void)
{
	static char life[sizeof(directory)];
	struct problem problem;

	worker.limits.idle_timeout = pick(2) ? FOREVER : SECOND;
	world.dead = world.exited = world.stopping = world.calm = false;
	world.jobs = jobs_new(
		&(struct jobs_setup){
			.state_directory = memcpy(life, directory, sizeof(life)),
			.settings = &settings,
			.events = {ignore_change, note_exit, reload},
		},
		&problem);
	ck_assert_msg(world.jobs, "%s", problem.text);
	story_begin();
}

static int open_in(const char *folder, const char *name, int flags)
{
	char path[sizeof(directory) + 16];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return open(path, flags, 0600);
}

static void copy_file(const char *from, const char *name)
{
	const int source = open_in(from, name, O_RDONLY);
	const int copy = open_in(directory, name, O_WRONLY | O_CREAT);

	while (sendfile(copy, source, NULL, 1 << 20) > 0)
		continue;
	close(source);
	close(copy);
}

static void end_daemon(bool crashed, bool power_lost)
{
	if (crashed) /* from here on, nothing that it does counts */
		executors_note_exit(power_lost);
	world.dead = true;
	abandon_requests();
	story_end();
	jobs_free(world.jobs);
	hosts_forget();
	if (!crashed)
		executors_note_exit(power_lost);
	FOR_EACH_FACT(fact)
		fact->absent |= fact->verb == VERB(SUBMIT);
}

/* The next daemon gets the files as they are at this moment. */
static void crash(bool power_lost)
{
	char old[sizeof(directory)];

	memcpy(old, directory, sizeof(old));
	make_directory();
	copy_file(old, "jobs.db");
	copy_file(old, "jobs.db-wal");
	end_daemon(true, power_lost);
}

static void finish_some_job(bool may_fail)
{
	const size_t first = pick(world.count + 1);

	for (size_t i = 0; i < world.count; i++) {
		struct fact *fact = &world.facts[(first + i) % world.count];

		if (fact->running && fact->waits == 0) {
			attempt_finish(fact,
				       may_fail && pick(4) == 0 ? STATE(FAILED) : STATE(COMPLETED));
			return;
		}
	}
}

static void shut_down(void)
{
	note_stop();
	jobs_shut_down(world.jobs, VIX__POLICY__POLICY_DRAIN + pick(4));
	for (int rounds = 0; come_to_rest(), !world.exited; rounds++) {
		REQUIRE(NULL, rounds < 20);
		finish_some_job(true);
		clock_advance(10 * SECOND);
	}
	end_daemon(false, false);
}

static void restart(void)
{
	if (pick(4) == 0)
		shut_down();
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
		clock_advance(pick(8) ? other_queue.interval : SECOND);
		check_at_rest();
		unfinished = false;
		FOR_EACH_FACT(fact)
			unfinished |= fact->at_rest && !state_is_final(fact->at_rest);
	}
	REQUIRE(NULL, count_unanswered() == 0);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *place UNUSED)
{
	return remove(path);
}

static void remove_home(void)
{
	nftw(home, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void race(uint64_t seed)
{
	static const int64_t intervals[] = {0, 0, 0, 5 * MILLISECOND, 2 * SECOND};
	static char *on_failure[] = {FAILURE_HOOK, "/", NULL};
	static char *on_finish[] = {FINISH_HOOK, "/", NULL};

	world = (struct world){
		.seed = seed,
		.first_seed = seed,
		.sharing = seed % 2,
		.hooks = seed % 4 > 0,
		.periodic = seed % 3 > 0,
		.queues = {{"default", 2, 2}, {"other", 1, 1}},
	};
	world.queues[1].interval = other_queue.interval = intervals[seed % ARRAY_LENGTH(intervals)];
	settings.hooks[HOOK_FAILURE] = world.hooks ? on_failure : NULL;
	settings.hooks[HOOK_FINISH] = world.hooks ? on_finish : NULL;
	make_directory();
	start_daemon();
	for (int step = 0; step < STEPS && world.count < MOST_JOBS; step++)
		take_step();
	run_everything();
	shut_down();
}

TEST(every_verb_races_with_endings_and_restarts_and_no_rule_breaks, .rounds = 4, .seconds = 3600)
{
	const uint64_t count = test_setting("VIX_TEST_ROUNDS", 4);
	const uint64_t first = test_setting("VIX_TEST_SEED", 1) + (uint64_t)_i * count;

	log_set_level(LOG_LEVEL_ERROR);
	ck_assert_ptr_nonnull(mkdtemp(home));
	clock_is_fake = true;
	for (uint64_t seed = first; seed < first + count; seed++)
		race(seed);
	clock_is_fake = false;
	remove_home();
}
