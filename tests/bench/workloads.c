#include "tests/bench/drain.h"
#include "tests/bench/library.h"
#include "tests/bench/load.h"
#include "tests/bench/scale.h"
#include "tests/bench/scripts.h"
#include "tests/bench/trial.h"

#define SYSTEM(...) (&(const struct system){__VA_ARGS__})
#define MODULE(name) BENCH_MODULES "/" name ".so"

#define VIXD SYSTEM("vixd", .protocol = &vixd_protocol)
#define GEARMAND SYSTEM("gearmand", "gearmand", "gearman-job-server", .protocol = &gearman_protocol)
#define BEANSTALKD SYSTEM("beanstalkd", "beanstalkd", "beanstalkd", .protocol = &beanstalk_protocol)
#define REDIS SYSTEM("redis", "redis-server", "redis-server", .protocol = &redis_protocol)
#define REDIS_ENTRIES \
	SYSTEM("redis", "redis-server", "redis-server", true, .protocol = &redis_protocol)

#define VIXCTL(text) SYSTEM("vixd", .script = &(text))
#define TSP(text) SYSTEM("task-spooler", "tsp", "task-spooler", .script = &(text))
#define RUSH SYSTEM("rush", "rush", "rush from conda-forge", .script = &rush_output)
#define PARALLEL SYSTEM("parallel", "parallel", "parallel", .script = &parallel_output)
#define YARDSTICK(name, package, text) SYSTEM(name, name, package, true, .script = &(text))

#define VIXD_WORKER SYSTEM("vixd", .protocol = &vixd_worker_protocol)
#define DRAINER(which, ...) SYSTEM(__VA_ARGS__, .drainer = &(which))
#define BULLMQ(name, which) \
	DRAINER(which, name, BENCH_MODULES "/node_modules/bullmq", "it by 'make bench-bullmq'")

#define VIXCLIENT                                                                     \
	SYSTEM("vixd", BUILD_DIRECTORY "/python/vixclient/_native.so", "python3-dev", \
	       .script = &vixd_python_app)
#define CELERY                                                          \
	SYSTEM("Celery", "celery", "celery python3-redis redis-server", \
	       .script = &celery_python_app)

#define LIBVIX(driver) SYSTEM("libvix", .pool = &(driver))
#define TBB SYSTEM("oneTBB", MODULE("tbb"), .package = "libtbb-dev")
#define GLIB SYSTEM("GLib", MODULE("glib-2.0"), .package = "libglib2.0-dev")
#define LIBUV SYSTEM("libuv", MODULE("libuv"), .package = "libuv1-dev")

/* clang-format off */
#define CALLERS {VIXD, GEARMAND, REDIS, BEANSTALKD}
#define DURABLE {VIXD, REDIS, BEANSTALKD}

#define LOAD(how, bytes, connections, in_flight) \
	.verb = VERB_##how, .payload = (bytes), .clients = (connections), .window = (in_flight)
#define TIMED(...) {LOAD(__VA_ARGS__), .duration = SECOND}
#define BACKLOG {LOAD(POST, 64, 1, 4096), .jobs = 1000000}

const struct workload main_workloads[] = {
	{"worker-python",     measure_drain,
	 {DRAINER(vixd_python, "vixd", "python3", "python3"),
	  DRAINER(beanstalkd_python, "beanstalkd", "beanstalkd", "beanstalkd"),
	  DRAINER(redis_python, "redis", "redis-server", "redis-server"),
	  DRAINER(redis_python_batches, "redis, by 256", "redis-server", "redis-server", true)},
	 {.payload = 64, .jobs = 40000}},
	{"worker-node",       measure_drain,
	 {DRAINER(vixd_node, "vixd", "node", "nodejs"),
	  BULLMQ("BullMQ", bullmq), BULLMQ("BullMQ, synced", bullmq_synced)},
	 {.payload = 64, .jobs = 40000}},
	{"python-app",        measure_script, {VIXCLIENT, CELERY}, {.jobs = 10000}},
	{"worker-latency",    measure_calls,  {VIXD_WORKER, GEARMAND, REDIS, BEANSTALKD},
					      TIMED(SUBMIT, 64, 1, 1)},
	{"call-latency",      measure_calls,  CALLERS, TIMED(SUBMIT, 64, 1, 1)},
	{"call-clients",      measure_calls,  CALLERS, TIMED(SUBMIT, 64, 16, 1)},
	{"call-pipelined",    measure_calls,  CALLERS, TIMED(SUBMIT, 64, 1, 256)},
	{"durable-latency",   measure_calls,  DURABLE, TIMED(POST, 64, 1, 1)},
	{"durable-clients",   measure_calls,  DURABLE, TIMED(POST, 64, 16, 1)},
	{"durable-pipelined", measure_calls,  DURABLE, TIMED(POST, 64, 1, 256)},
	{"commands",          measure_script, {VIXCTL(vixctl_map), TSP(tsp_map),
					       YARDSTICK("xargs", "findutils", xargs_map)},
					      {.jobs = 4000}},
	{"map-output",        measure_script, {VIXCTL(vixctl_output), RUSH, PARALLEL,
					       YARDSTICK("xargs", "findutils", xargs_output)},
					      {.jobs = 2000}},
	{"pool",              measure_pool,   {LIBVIX(libvix_posts), TBB, GLIB, LIBUV},
					      {.jobs = 1000000, .clients = 1}},
	{"memory",            measure_memory, {VIXD, BEANSTALKD, REDIS_ENTRIES}, BACKLOG},
	{"shell-loop",        measure_script, {VIXCTL(vixctl_loop), TSP(tsp_loop)}, {.jobs = 500}},
	{0},
};

#define BRIEF(...) LOAD(__VA_ARGS__), .duration = SECOND / 2
#define CALLS(name, ...) {name, measure_calls, {VIXD}, {BRIEF(__VA_ARGS__)}}
#define BUSY(name, ...) {name, measure_calls, {VIXD}, {BRIEF(__VA_ARGS__), .busy = true}}
#define PLUGIN(name, how, which, time, most) {name, measure_calls, {VIXD}, \
	{BRIEF(how, 64, 1, 256), .handler = (which), .task = (time), .jobs = (most)}}
#define SCRIPT(name, text, count) {name, measure_script, {VIXCTL(text)}, {.jobs = (count)}}
#define TASKS(name, driver, ...) {name, measure_pool, {LIBVIX(driver)}, {__VA_ARGS__}}

const struct workload wide_workloads[] = {
	CALLS("call-0",        SUBMIT, 0, 1, 256),
	CALLS("call-4k",       SUBMIT, 4 << 10, 1, 256),
	CALLS("call-1m",       SUBMIT, 1 << 20, 1, 8),
	CALLS("post-0",        POST, 0, 1, 256),
	CALLS("post-4k",       POST, 4 << 10, 1, 256),
	CALLS("post-1m",       POST, 1 << 20, 1, 8),
	CALLS("call-by-1",     SUBMIT, 64, 1, 1),
	CALLS("call-by-16",    SUBMIT, 64, 16, 1),
	CALLS("call-by-1000",  SUBMIT, 64, 1000, 1),
	CALLS("post-by-1",     POST, 64, 1, 1),
	CALLS("post-by-16",    POST, 64, 16, 1),
	CALLS("post-by-1000",  POST, 64, 1000, 1),
	CALLS("handle-by-1",   HANDLE, 64, 1, 1),
	CALLS("handle-by-16",  HANDLE, 64, 16, 1),
	CALLS("handle-pipelined", HANDLE, 64, 1, 256),

	PLUGIN("plugin-call-0",    SUBMIT, "once", 0, 0),
	PLUGIN("plugin-call-10us", SUBMIT, "once", 10 * MICROSECOND, 0),
	PLUGIN("plugin-call-1ms",  SUBMIT, "once", MILLISECOND, 0),
	PLUGIN("idempotent-0",     POST, "idempotent", 0, 200000),
	PLUGIN("idempotent-10us",  POST, "idempotent", 10 * MICROSECOND, 50000),
	PLUGIN("idempotent-1ms",   POST, "idempotent", MILLISECOND, 1000),
	PLUGIN("once-0",           POST, "once", 0, 50000),
	PLUGIN("once-10us",        POST, "once", 10 * MICROSECOND, 50000),
	PLUGIN("once-1ms",         POST, "once", MILLISECOND, 1000),

	BUSY("busy-call-latency",      SUBMIT, 64, 1, 1),
	BUSY("busy-call-pipelined",    SUBMIT, 64, 1, 256),
	BUSY("busy-durable-latency",   POST, 64, 1, 1),
	BUSY("busy-durable-pipelined", POST, 64, 1, 256),

	TASKS("busy-pool",      libvix_posts, .jobs = 1000000, .clients = 1, .busy = true),
	TASKS("pool-10us",      libvix_posts, .jobs = 50000, .clients = 1, .task = 10 * MICROSECOND),
	TASKS("pool-1ms",       libvix_posts, .jobs = 500, .clients = 1, .task = MILLISECOND),
	TASKS("pool-producers", libvix_posts, .jobs = 1000000, .clients = 4),
	TASKS("pool-futures",   libvix_futures, .jobs = 1000000, .window = 256),
	TASKS("pool-one-future", libvix_futures, .jobs = 20000, .window = 1),
	TASKS("pool-scope",     libvix_scope, .jobs = 1000000),
	{"timers",           measure_timers, {SYSTEM(.name = "libvix")}, {.jobs = 100000}},

	{"worker-1m", measure_calls, {VIXD_WORKER}, {BRIEF(SUBMIT, 1 << 20, 1, 8)}},
	SCRIPT("map-calls",          vixctl_calls, 100000),
	SCRIPT("map-200-workers",    vixctl_many_workers, 20000),
	SCRIPT("events-slow-reader", vixctl_slow_reader, 100000),
	SCRIPT("edit",               vixctl_edit, 100000),
	SCRIPT("hold",               vixctl_hold, 100000),
	SCRIPT("schedules",          vixctl_schedules, 10000),
	SCRIPT("commands-behind-gpu", vixctl_behind_gpu, 4000),
	SCRIPT("commands-sampled",   vixctl_sampled, 500),
	{"commands-at-once", measure_script, {VIXCTL(vixctl_at_once),
					      YARDSTICK("xargs", "findutils", xargs_at_once)},
					     {.jobs = 500}},
	{"logs",             measure_script, {VIXCTL(vixctl_logs),
					      YARDSTICK("cat", "coreutils", cat_logs)},
					     {.jobs = 1000}},
	{"vixctl-start-up",  measure_script, {VIXCTL(vixctl_start_up),
					      YARDSTICK("true", "coreutils", true_start_up)},
					     {.jobs = 500}},
	{"backlog",          measure_backlog, {VIXD}, BACKLOG},
	{"chain",            measure_chain,   {VIXD}, {.jobs = 100000}},
	{"fan-in",           measure_fan_in,  {VIXD}, {.jobs = 10000}},
	{"idle",             measure_idle,    {VIXD}, {.duration = 2 * SECOND}},
	{0},
};
/* clang-format on */
