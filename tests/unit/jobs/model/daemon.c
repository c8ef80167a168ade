/* The lives of the daemon, and its state directories. */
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

#define HOME_PATTERN "/tmp/vixd-model-XXXXXX"

struct world world;

static char home[sizeof(HOME_PATTERN)];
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

void start_daemon(void)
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

void crash(bool power_lost)
{
	char old[sizeof(directory)];

	memcpy(old, directory, sizeof(old));
	make_directory();
	copy_file(old, "jobs.db");
	copy_file(old, "jobs.db-wal");
	end_daemon(true, power_lost);
}

void finish_some_job(bool may_fail)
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

void shut_down(Vix__Policy policy)
{
	/* To a stop that is under way the disk has been dead so long, and the exit would say that.
	 */
	if (world.stopping && time_since_rest() > 20 * SECOND)
		come_to_rest();
	note_stop();
	jobs_shut_down(world.jobs, policy);
	for (int rounds = 0; come_to_rest(), !world.exited; rounds++) {
		REQUIRE(NULL, rounds < 20);
		finish_some_job(true);
		clock_advance(10 * SECOND);
	}
	end_daemon(false, false);
}

void world_begin(uint64_t seed, bool hooks, int64_t interval)
{
	static char *on_failure[] = {FAILURE_HOOK, "/", NULL};
	static char *on_finish[] = {FINISH_HOOK, "/", NULL};

	world = (struct world){
		.seed = seed,
		.first_seed = seed,
		.hooks = hooks,
		.queues = {{"default", 2, 2}, {"other", 1, 1, .interval = interval}},
	};
	other_queue.interval = interval;
	settings.hooks[HOOK_FAILURE] = hooks ? on_failure : NULL;
	settings.hooks[HOOK_FINISH] = hooks ? on_finish : NULL;
	clock_is_fake = true;
	make_directory();
	start_daemon();
}

void world_end(void)
{
	shut_down(some_policy());
	clock_is_fake = false;
}

void test_setup(void)
{
	log_set_level(LOG_LEVEL_ERROR);
	strcpy(home, HOME_PATTERN);
	ck_assert_ptr_nonnull(mkdtemp(home));
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *place UNUSED)
{
	return remove(path);
}

void test_teardown(void)
{
	nftw(home, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
