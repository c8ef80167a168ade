#include "tests/bench/scale.h"

#include <inttypes.h>

#include "tests/bench/load.h"
#include "tests/bench/process.h"
#include "tests/bench/statistics.h"
#include "tests/bench/trial.h"
#include "tests/bench/vixd.h"

enum {
	REPEATS = 9, /* of a command that leaves the backlog as it is */
};

static void record_since(const char *name, int64_t start)
{
	record(name, UNIT_NANOSECONDS, (double)(clock_monotonic() - start));
}

static void rest(int64_t duration)
{
	struct timespec time = clock_timespec(duration);

	nanosleep(&time, NULL);
}

static void record_stop(pid_t daemon)
{
	int64_t start = clock_monotonic();

	vixd_stop(daemon);
	record_since("sigterm", start);
}

static pid_t record_start(const char *name)
{
	int64_t start = clock_monotonic();
	pid_t daemon = vixd_start(NULL);

	record_since(name, start);
	return daemon;
}

void measure_idle(UNUSED const struct system *system, const struct shape *shape)
{
	pid_t daemon = record_start("start");

	rest(100 * MILLISECOND); /* until every thread has gone to sleep */

	uint64_t sleeps = process_sleeps(daemon);

	rest(shape->duration);
	record("wake-ups", UNIT_RATE,
	       (double)(process_sleeps(daemon) - sleeps) * SECOND / (double)shape->duration);
	record("memory", UNIT_BYTES, (double)process_resident_bytes(daemon));
	record_stop(daemon);
}

/* The median time from vixctl's start to its exit, under that name. */
static void record_named(const char *name, size_t repeats, const char *const *arguments)
{
	double times[REPEATS];

	for (size_t i = 0; i < repeats; i++) {
		int64_t start = clock_monotonic();

		process_finish(process_start(arguments));
		times[i] = (double)(clock_monotonic() - start);
	}
	record(name, UNIT_NANOSECONDS, percentile(times, repeats, 50));
}

static void record_vixctl(size_t repeats, const char *const *arguments)
{
	record_named(arguments[1], repeats, arguments);
}

static uint64_t queued_id(void)
{
	struct vixc_filter filter = {.states = 1U << VIXC_STATE_QUEUED, .limit = 1};
	const struct vixc_page *page = vixd_await(vixc_list(vixd_control(), &filter))->page;

	expect_count("jobs on a page of one", page->count, 1);
	return page->jobs[0].id;
}

void measure_backlog(const struct system *system, const struct shape *shape)
{
	record_stop(load_backlog(system->protocol, shape));
	record_start("restart");
	expect_count("recovered jobs", vixd_metrics()->pending_tasks, shape->jobs);

	const char *id = formatted("%" PRIu64, queued_id() + shape->jobs / 2);

	record_vixctl(REPEATS, ARGUMENTS("vixctl", "list"));
	record_vixctl(REPEATS, ARGUMENTS("vixctl", "show", id));
	record_vixctl(REPEATS, ARGUMENTS("vixctl", "metrics"));
	record_vixctl(REPEATS, ARGUMENTS("vixctl", "post", "-l", "few", "--call", "echo", "text"));
	record_named("by-label", REPEATS, ARGUMENTS("vixctl", "list", "--ids", "-l", "f*"));
	record_named("by-state", REPEATS, ARGUMENTS("vixctl", "list", "--ids", "-s", "waiting"));
	record_vixctl(1, ARGUMENTS("vixctl", "cancel", id));
	record_vixctl(1, ARGUMENTS("vixctl", "clear"));
	expect_count("cancelled jobs", vixd_metrics()->cancelled_tasks, shape->jobs + REPEATS);
	record_named("finished-by-label", REPEATS,
		     ARGUMENTS("vixctl", "list", "--ids", "-l", "f*"));
}

static struct vixc_future *post_after(const uint64_t *ids, size_t count)
{
	struct vixc_options options = {.after = ids, .after_count = count};

	return vixc_post(vixd_control(), &(struct vixc_job){"echo", .options = &options});
}

static void start_paused(void)
{
	vixd_start(NULL);
	vixd_await(vixc_set_paused(vixd_control(), "calls", true));
}

static void record_run(uint64_t jobs)
{
	struct stopwatch stopwatch = stopwatch_start();

	vixd_await(vixc_set_paused(vixd_control(), "calls", false));
	vixd_settle(jobs);
	stopwatch_record(stopwatch, jobs);
}

/* A job can name only an id that has been given out, so each link waits for its own sync. */
void measure_chain(UNUSED const struct system *system, const struct shape *shape)
{
	uint64_t previous = 0;

	start_paused();

	int64_t start = clock_monotonic();

	for (uint64_t i = 0; i < shape->jobs; i++) {
		struct vixc_reply *reply = vixd_await(post_after(&previous, i > 0));

		previous = reply->id;
		vixc_reply_free(reply);
	}
	record_since("post-all", start);
	expect_count("waiting jobs", vixd_metrics()->waiting_tasks, shape->jobs - 1);
	record_run(shape->jobs);
}

static void keep_id(void *id, const struct vixc_reply *reply)
{
	vixd_expect_success(NULL, reply);
	*(uint64_t *)id = reply->id;
}

void measure_fan_in(UNUSED const struct system *system, const struct shape *shape)
{
	uint64_t *ids = allocate(shape->jobs, sizeof(*ids));

	start_paused();
	for (size_t i = 0; i < shape->jobs; i++)
		vixc_then(post_after(NULL, 0), keep_id, &ids[i]);
	while (vixc_pending(vixd_control()) > 0)
		vixc_process(vixd_control(), VIXC_FOREVER);

	int64_t start = clock_monotonic();

	vixd_await(post_after(ids, shape->jobs));
	record_since("post-last", start);
	expect_count("waiting jobs", vixd_metrics()->waiting_tasks, 1);
	record_run(shape->jobs + 1);
}
