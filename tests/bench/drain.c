/*
 * A peer's script finds JOBS and PAYLOAD, a size, in its environment. With `fill` it stores the
 * jobs. With `work` it connects, prints an empty line, waits for the end of its input, takes jobs
 * until there is none, and prints how many it took.
 */
#include "tests/bench/drain.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/bench/peer.h"
#include "tests/bench/process.h"
#include "tests/bench/trial.h"
#include "tests/bench/vixd.h"

#define PYTHON(script) "python3 '" BENCH_SOURCES "/workers/" script "'"
#define NODE(script) "node '" BENCH_SOURCES "/workers/" script "'"
#define REDIS(synced)                                                                         \
	ARGUMENTS("redis-server", "--port", "0", "--unixsocket", PEER_SOCKET, "--logfile",    \
		  TRIAL_LOG, "--save", "", "--appendonly", synced, "--appendfsync", "always", \
		  "--auto-aof-rewrite-percentage", "0")

struct drainer {
	const char *script;
	const char *const *server; /* NULL for vixd */
	uint64_t most_jobs;	   /* for one that takes long to fill or drain */
};

const struct drainer vixd_python = {.script = PYTHON("echo.py")};
const struct drainer beanstalkd_python = {
	PYTHON("peer.py") " beanstalkd",
	ARGUMENTS("beanstalkd", "-l", ("unix:" PEER_SOCKET), "-f0", "-b."), 10000};
const struct drainer redis_python = {PYTHON("peer.py") " redis", REDIS("yes"), 10000};
const struct drainer redis_python_batches = {PYTHON("peer.py") " redis-batches", REDIS("yes"), 0};

const struct drainer vixd_node = {.script = NODE("echo.js")};
const struct drainer bullmq = {NODE("peer.js"), REDIS("no"), 0};
const struct drainer bullmq_synced = {NODE("peer.js"), REDIS("yes"), 10000};

static void drain_vixd(const struct drainer *drainer, uint64_t jobs, size_t size)
{
	const struct vixc_job job = {.handler = BENCH_WORKER,
				     .payload = {memset(allocate(size, 1), 'x', size), size}};

	vixd_start_with_workers(drainer->script);
	vixd_await(vixc_set_paused(vixd_control(), "calls", true));
	for (uint64_t i = 1; i < jobs; i++)
		vixc_then(vixc_post(vixd_control(), &job), vixd_expect_success, NULL);
	vixd_await(vixc_post(vixd_control(), &job));

	const struct stopwatch stopwatch = stopwatch_start();

	vixd_await(vixc_set_paused(vixd_control(), "calls", false));
	vixd_settle(jobs);
	stopwatch_record(stopwatch, jobs);
}

static uint64_t read_count(FILE *worker)
{
	char line[32];

	if (!worker || !fgets(line, sizeof(line), worker))
		errx(EXIT_FAILURE, "a peer's worker has failed");
	return strtoull(line, NULL, 10);
}

static void drain_peer(const struct drainer *drainer, uint64_t jobs, size_t size)
{
	FILE *workers[BENCH_PROCESSES];
	uint64_t count = 0;
	int gate[2];

	if (setenv("JOBS", formatted("%" PRIu64, jobs), 1) < 0 ||
	    setenv("PAYLOAD", formatted("%zu", size), 1) < 0 ||
	    setenv("NODE_PATH", BENCH_MODULES "/node_modules", 1) < 0 ||
	    pipe2(gate, O_CLOEXEC) < 0 || dup2(gate[0], STDIN_FILENO) < 0)
		err(EXIT_FAILURE, "cannot prepare for the peer's workers");
	peer_start(drainer->server, 0);
	shell(formatted("%s fill", drainer->script));
	for (size_t i = 0; i < BENCH_PROCESSES; i++) {
		workers[i] = popen(formatted("exec %s work 2>>" TRIAL_LOG, drainer->script), "re");
		read_count(workers[i]);
	}

	const struct stopwatch stopwatch = stopwatch_start();

	close(gate[1]);
	for (size_t i = 0; i < BENCH_PROCESSES; i++)
		count += read_count(workers[i]);
	stopwatch_record(stopwatch, jobs);
	expect_count("finished jobs", count, jobs);
}

void measure_drain(const struct system *system, const struct shape *shape)
{
	const struct drainer *drainer = system->drainer;
	const uint64_t jobs = MIN(shape->jobs, drainer->most_jobs ?: UINT64_MAX);

	(drainer->server ? drain_peer : drain_vixd)(drainer, jobs, (size_t)shape->payload);
}
