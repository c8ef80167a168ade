#include "tests/bench/scripts.h"

#include <inttypes.h>

#include "tests/bench/process.h"
#include "tests/bench/trial.h"
#include "tests/bench/vixd.h"

enum outcome {
	COMPLETES_EVERY_JOB,
	COMPLETES_ONE_JOB,
	COMPLETES_NO_JOB,
	CHECKS_ITSELF,
};

/* Text for `sh -e`, in which JOBS is the number of jobs. Only `run` is timed. */
struct script {
	const char *vixd_flag; /* if set, a vixd runs, and its metrics must show the outcome */
	enum outcome outcome;
	uint64_t most_jobs;
	const char *prepare;
	const char *run;
	const char *check;
};

#define TWO_SLOTS "--slots=2"
#define REPEAT(command) "for job in $(seq $JOBS); do " command "; done"

/* Its queue holds about a thousand jobs. */
#define TSP_JOBS 900
#define TSP_PREPARE "tsp -S 2"
/* A job that needs both slots starts when all others have ended. */
#define TSP_WAIT "; tsp -N 2 -nf /bin/sh -c :"
#define TSP_CHECK "test $(tsp -l | grep -c ' finished .* 0 .*/bin/true') = $JOBS"

const struct script vixctl_map = {TWO_SLOTS, .run = "seq $JOBS | vixctl map -- /bin/true"};
const struct script xargs_map = {.run = "seq $JOBS | xargs -P2 -n1 /bin/true"};
const struct script tsp_map = {
	.most_jobs = TSP_JOBS,
	.prepare = TSP_PREPARE,
	.run = "seq $JOBS | xargs -P2 -n1 tsp /bin/true" TSP_WAIT,
	.check = TSP_CHECK,
};

#define ECHO_EACH(program) "seq $JOBS | " program " /bin/echo {} | cat >output"
#define IN_ORDER "seq $JOBS | cmp - output"

const struct script vixctl_output = {TWO_SLOTS, .run = ECHO_EACH("vixctl map --"),
				     .check = IN_ORDER};
const struct script rush_output = {.run = ECHO_EACH("rush -j2 -k"), .check = IN_ORDER};
const struct script parallel_output = {.run = ECHO_EACH("parallel --will-cite -j2 -k"),
				       .check = IN_ORDER};
const struct script xargs_output = {.run = ECHO_EACH("xargs -P2 -I{}"),
				    .check = "sort -n -o output output; " IN_ORDER};

const struct script vixctl_loop = {
	TWO_SLOTS,
	.run = REPEAT("vixctl post /bin/true") "; vixctl wait --idle",
};
const struct script tsp_loop = {
	.most_jobs = TSP_JOBS,
	.prepare = TSP_PREPARE,
	.run = REPEAT("tsp /bin/true") TSP_WAIT,
	.check = TSP_CHECK,
};

/* Each command lasts a second, so that they are all running together. */
const struct script vixctl_at_once = {"--slots=10000",
				      .run = "yes 1 | head -n $JOBS | vixctl map -- sleep"};
const struct script xargs_at_once = {.run = "yes 1 | head -n $JOBS | xargs -P0 -n1 sleep"};

const struct script vixctl_start_up = {TWO_SLOTS, COMPLETES_NO_JOB, .run = REPEAT("vixctl queue")};
const struct script true_start_up = {.run = REPEAT("/bin/true")};

/* Here a job is a megabyte. It goes to a pipe, since /dev/null would take it unread. */
#define MEGABYTES "head -c ${JOBS}000000 /dev/zero"
#define COUNT_BYTES(command) "test $(" command " | wc -c) = ${JOBS}000000"

const struct script vixctl_logs = {
	TWO_SLOTS,
	COMPLETES_ONE_JOB,
	.prepare = "vixctl handle " MEGABYTES " >id; vixctl wait $(cat id)",
	.run = COUNT_BYTES("vixctl logs $(cat id)"),
};
const struct script cat_logs = {.prepare = MEGABYTES " >output", .run = COUNT_BYTES("cat output")};

#define CONFIGURE(text) \
	"mkdir -p .config/vixd; printf '" text "' >.config/vixd/vixd.conf; vixctl reload\n"
#define POST_EACH(options) "seq $JOBS | vixctl map --no-wait " options " >ids"
#define EXPECT_ALL(selection) "test $(vixctl list --json " selection " | wc -l) = $JOBS"

const struct script vixctl_many_workers = {
	TWO_SLOTS,
	.prepare = CONFIGURE("[worker w]\\ncommand = " BENCH_MODULES "/echo\\nprocesses = 200\\n"),
	.run = "seq $JOBS | vixctl map --call w >output",
	.check = IN_ORDER,
};
const struct script vixctl_edit = {
	TWO_SLOTS,
	CHECKS_ITSELF,
	.prepare = POST_EACH("--hold true"),
	.run = "vixctl edit 1-$JOBS --label new --timeout 1h",
	.check = EXPECT_ALL("--label new"),
};
const struct script vixctl_hold = {
	TWO_SLOTS,
	CHECKS_ITSELF,
	.prepare = "vixctl pause; " POST_EACH("--label old true"),
	.run = "vixctl hold --label old",
	.check = EXPECT_ALL("--state waiting"),
};
const struct script vixctl_schedules = {
	TWO_SLOTS,
	CHECKS_ITSELF,
	.run = POST_EACH("--cron '30 2 29 2 *' --zone Europe/Berlin true"),
	.check = EXPECT_ALL("--state waiting"),
};

#define POST_CALLS POST_EACH("--call echo") "; vixctl wait --idle"

const struct script vixctl_calls = {TWO_SLOTS, .run = POST_CALLS};
const struct script vixctl_slow_reader = {
	TWO_SLOTS,
	.prepare = "vixctl events | while read -r _; do sleep 0.1; done &",
	.run = POST_CALLS,
};

const struct script vixctl_sampled = {
	"--slots=10000",
	.run = "yes 1 | head -n $JOBS | vixctl map --memory 10M -- sleep",
};

/* As `commands`, behind 100,000 jobs that wait for an item which a sleeping job has. */
const struct script vixctl_behind_gpu = {
	"--slots=3",
	CHECKS_ITSELF,
	.prepare = CONFIGURE(
		"[resource gpu]\\nitems = 0\\n") "vixctl post --need gpu sleep 1d; seq 100000 | "
						 "vixctl map --no-wait --need gpu true >ids",
	.run = "seq $JOBS | vixctl map -- /bin/true",
	.check = EXPECT_ALL("--state completed") "; vixctl clear; vixctl cancel 1",
};

/* The FIFOs are those of workers/producer.py. Celery is Debian's, and so is its interpreter. */
/* clang-format off */
#define PYTHON_SETUP \
	"export PYTHONPATH='" BENCH_SOURCES "/workers:" BUILD_DIRECTORY "/python'\n" \
	"export PYTHONDONTWRITEBYTECODE=1\n" \
	"mkfifo ready go done\n"
#define PRODUCE ": >go; cat done"

const struct script vixd_python_app = {
	TWO_SLOTS,
	.prepare = PYTHON_SETUP
		"mkdir -p .config/vixd; cat >.config/vixd/vixd.conf <<END\n"
		"[worker work]\n"
		"command = '" MODULE_PYTHON "' -B -m with_vixd\n"
		"environment = 'PYTHONPATH=$PYTHONPATH'\n"
		"processes = 2\n"
		"END\n"
		"vixctl reload\n"
		"'" MODULE_PYTHON "' -m producer with_vixd & cat ready",
	.run = PRODUCE,
};
const struct script celery_python_app = {
	.most_jobs = 2000,
	.prepare = PYTHON_SETUP
		"redis-server --port 0 --unixsocket redis.socket --save '' &\n"
		"until test -S redis.socket; do sleep 0.01; done\n"
		"for worker in 1 2; do\n"
		"  /usr/bin/python3 -m celery -A with_celery worker -n $worker --pool solo"
		"    --without-gossip --without-mingle --without-heartbeat &\n"
		"done\n"
		"/usr/bin/python3 -m producer with_celery & cat ready",
	.run = PRODUCE,
	.check = "test $(wc -c <tally) = $JOBS",
};
/* clang-format on */

void measure_script(const struct system *system, const struct shape *shape)
{
	const struct script *script = system->script;
	uint64_t jobs = MIN(shape->jobs, script->most_jobs ?: UINT64_MAX);
	const uint64_t completed[] = {[COMPLETES_EVERY_JOB] = jobs, [COMPLETES_ONE_JOB] = 1, 0};

	if (setenv("JOBS", formatted("%" PRIu64, jobs), 1) < 0)
		err(EXIT_FAILURE, "setenv");
	if (script->vixd_flag)
		vixd_start(script->vixd_flag);
	if (script->prepare)
		shell(script->prepare);

	struct stopwatch stopwatch = stopwatch_start();

	shell(script->run);
	stopwatch_record(stopwatch, jobs);
	if (script->check)
		shell(script->check);
	if (script->vixd_flag && script->outcome != CHECKS_ITSELF)
		vixd_settle(completed[script->outcome]);
}
