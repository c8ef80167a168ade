/* Stands in for libvix, the clocks and store/store.c. */
#include <string.h>
#include <time.h>

#include "store/committer.h"
#include "tests/unit/jobs/model/model.h"

enum {
	MOST_PENDING = 4 * MOST_JOBS
};

#define WALL_OFFSET (1800000000 * SECOND)

/* ---- The clock and timers ---- */

bool clock_is_fake;
static int64_t now = SECOND;

static struct pending_timer {
	struct vix_timer *timer;
	vix_timer_function *fire;
	int64_t due;
} timers[MOST_PENDING];
static size_t timer_count;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses the names. */
int __real_clock_gettime(clockid_t clock, struct timespec *time);

/* Each reading is a nanosecond later than the last, so that times tell what came first. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	if (!clock_is_fake)
		return __real_clock_gettime(clock, time);
	*time = clock_timespec(++now + (clock == CLOCK_REALTIME ? WALL_OFFSET : 0));
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

void clock_advance(int64_t duration)
{
	now += duration;
}

bool vix_timer_cancel(struct vix_timer *timer)
{
	for (size_t i = 0; i < timer_count; i++) {
		if (timers[i].timer == timer) {
			timers[i] = timers[--timer_count];
			return true;
		}
	}
	return false;
}

enum vix_error vix_timer_start_at_boottime(struct vix_context *context UNUSED,
					   struct vix_timer *timer, int64_t boottime,
					   vix_timer_function *fire,
					   vix_timer_function *release UNUSED)
{
	vix_timer_cancel(timer);
	REQUIRE(NULL, timer_count < MOST_PENDING);
	timers[timer_count++] = (struct pending_timer){timer, fire, boottime};
	return VIX_OK;
}

enum vix_error vix_timer_start(struct vix_context *context, struct vix_timer *timer, int64_t delay,
			       vix_timer_function *fire, vix_timer_function *release)
{
	return vix_timer_start_at_boottime(context, timer, clock_add(now, delay), fire, release);
}

enum vix_error vix_timer_start_at(struct vix_context *context, struct vix_timer *timer,
				  int64_t wall_time, vix_timer_function *fire,
				  vix_timer_function *release)
{
	return vix_timer_start_at_boottime(context, timer, wall_time - WALL_OFFSET, fire, release);
}

static bool fire_timer(void)
{
	const struct pending_timer *first = NULL;

	for (size_t i = 0; i < timer_count; i++)
		if (timers[i].due <= now && (!first || timers[i].due < first->due))
			first = &timers[i];
	if (!first)
		return false;

	const struct pending_timer due = *first;

	vix_timer_cancel(due.timer);
	due.fire(due.timer);
	return true;
}

/* ---- The loop ---- */

static struct pending_call {
	struct vix_deferred *deferred;
	vix_deferred_function *run;
} calls[MOST_PENDING];
static size_t call_count;

static size_t find_call(const struct vix_deferred *deferred)
{
	size_t index = 0;

	while (index < call_count && calls[index].deferred != deferred)
		index++;
	return index;
}

void vix_defer(struct vix_context *context UNUSED, struct vix_deferred *deferred,
	       vix_deferred_function *run)
{
	if (find_call(deferred) == call_count)
		calls[call_count++] = (struct pending_call){deferred, run};
}

void vix_deferred_cancel(struct vix_deferred *deferred)
{
	const size_t index = find_call(deferred);

	if (index < call_count)
		memmove(&calls[index], &calls[index + 1], (--call_count - index) * sizeof(*calls));
}

bool step_loop(void)
{
	const struct pending_call due = calls[0];

	if (fire_timer())
		return true;
	if (call_count == 0)
		return false;
	vix_deferred_cancel(due.deferred);
	due.run(due.deferred);
	return true;
}

void vix_work_flush(struct vix_context *context UNUSED)
{
}

void vix_context_set_spin(struct vix_context *context UNUSED, int64_t spin UNUSED)
{
}

struct vix_pool *vix_context_pool(struct vix_context *context UNUSED)
{
	return NULL;
}

struct vix_pool_metrics vix_pool_get_metrics(struct vix_pool *pool UNUSED)
{
	return (struct vix_pool_metrics){.worker_count = THREADS};
}

/* ---- The store: committing, and telling the loop, are separate steps ---- */

static struct store {
	struct committer committer;
	const struct store_task *newest; /* unless a step has been taken since */
} the_store;

struct store *store_new(struct vix_context *context UNUSED, struct database *database,
			struct problem *problem UNUSED)
{
	committer_init(&the_store.committer, database);
	return &the_store;
}

void store_submit(struct store *store, struct store_task *task)
{
	task->failure = NULL;
	STAILQ_INSERT_TAIL(&store->committer.waiting, task, link);
	store->newest = task;
}

bool store_may_amend(const struct store *store, const struct store_task *task)
{
	return store->newest == task;
}

enum store_mode next_task_mode(void)
{
	return STAILQ_FIRST(&the_store.committer.waiting)->mode;
}

bool step_commit(void)
{
	the_store.newest = NULL;
	return committer_step(&the_store.committer, now);
}

bool step_deliver(void)
{
	struct task_list *finished = &the_store.committer.finished;
	struct store_task *task = STAILQ_FIRST(finished);

	if (!task)
		return false;
	STAILQ_REMOVE_HEAD(finished, link);
	task_complete(task);
	return true;
}

void store_free(struct store *store)
{
	while (store && (step_deliver() || step_commit()))
		continue;
}

const char *store_trouble(const struct store *store UNUSED)
{
	return NULL;
}

void store_hurry(struct store *store UNUSED)
{
}

void store_set_spinning(struct store *store UNUSED, bool spinning UNUSED)
{
}

void store_on_trouble(struct store *store UNUSED, void (*changed)(void *data), void *data UNUSED)
{
}

void store_abandon(struct store *store UNUSED)
{
}

static int64_t rested_at;

void come_to_rest(void)
{
	for (int steps = 0; step_deliver() || step_loop() || step_executors() || step_commit();)
		REQUIRE(NULL, ++steps < 1000 * MOST_JOBS);
	rested_at = now;
}

int64_t time_since_rest(void)
{
	return now - rested_at;
}
