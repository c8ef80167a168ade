/*
 * In each round several threads make seeded random calls on one pool. Afterwards a ledger of what
 * each task went through must match its future and the metrics. VIX_TEST_ROUNDS sets the number of
 * rounds and VIX_TEST_SEED the seed of the first; a failure names the seed of its round.
 */
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "tests/unit/pool/support.h"

enum {
	ACTORS = 3,
	STEPS = 40,
};

/* Check records each assertion that passes, which would make the threads take turns. */
#define require(condition) \
	((condition) ? (void)0 : ck_abort_msg("seed %" PRIu64 ": not %s", round_seed, #condition))

struct record {
	enum vix_error result;
	bool yields;
	struct record *child; /* which the task submits and waits for */
	atomic_int runs, releases, callbacks;
	enum vix_error refusal;
	struct vix_handle *handle;
	struct vix_future *future;
	bool has_callback;
	enum vix_error called_with;
	enum vix_status last_status;
	struct vix_token token;
};

struct actor {
	uint64_t seed;
	pthread_t thread;
	size_t count;
	struct record records[STEPS];
	struct record children[STEPS];
};

static uint64_t round_seed;
static struct actor actors[ACTORS];
static struct vix_scope *scope;
static pthread_barrier_t starting_line;
static atomic_size_t cleared;

static void release(void *argument)
{
	((struct record *)argument)->releases++;
}

static enum vix_error run(void *argument, struct vix_token *token UNUSED)
{
	struct record *record = argument;

	require(record->releases == 0);
	record->runs++;
	if (record->yields)
		sched_yield();
	if (record->child) {
		record->child->future = vix_pool_submit(
			pool, run, record->child,
			&(struct vix_task_options){.release = release, .allow_after_stop = true});
		vix_future_wait(record->child->future, VIX_FOREVER);
		require(vix_future_ready(record->child->future));
	}
	return record->result;
}

static void note_callback(void *argument, enum vix_error outcome)
{
	struct record *record = argument;

	require(record->releases == 1);
	record->called_with = outcome;
	record->callbacks++;
}

static bool one_in(struct actor *actor, uint64_t odds)
{
	return test_random(&actor->seed, odds) == 0;
}

static struct record *new_record(struct actor *actor, struct vix_task_options *options)
{
	struct record *record = &actor->records[actor->count];

	record->result = one_in(actor, 5) ? VIX_ERROR_FAILED : VIX_OK;
	record->yields = one_in(actor, 4);
	record->child = one_in(actor, 6) ? &actor->children[actor->count] : NULL;
	*options = (struct vix_task_options){.release = release};
	options->priority = VIX_PRIORITY_LOWEST + (int)test_random(&actor->seed, 5);
	options->allow_after_stop = one_in(actor, 4);
	options->timeout = one_in(actor, 8) ? HOUR : 0;
	options->deadline = one_in(actor, 8) ? vix_now() + 20 * MICROSECOND : 0;
	options->token =
		one_in(actor, 2)
			? &actors[test_random(&actor->seed, ACTORS)].records[actor->count].token
			: NULL;
	actor->count++;
	return record;
}

static void add_task(struct actor *actor)
{
	struct vix_task_options options;
	struct record *record = new_record(actor, &options);

	switch (test_random(&actor->seed, 4)) {
	case 0:
		record->refusal = vix_pool_post(pool, run, record, &options);
		return;
	case 1:
		record->refusal = vix_scope_spawn(scope, run, record, &options);
		return;
	case 2:
		record->future = vix_pool_submit(pool, run, record, &options);
		break;
	default:
		record->handle = vix_pool_handle(pool, run, record, &options);
		record->future = vix_handle_future(record->handle);
	}
	record->has_callback = one_in(actor, 2);
	if (record->has_callback)
		require(vix_future_on_ready(record->future, note_callback, record) == VIX_OK);
}

static struct record *recent_record(struct actor *actor)
{
	size_t age = 1 + test_random(&actor->seed, 3);

	return &actor->records[actor->count - MIN(actor->count, age)];
}

static void cancel(struct actor *actor)
{
	struct record *record = recent_record(actor);

	if (record->handle)
		vix_handle_cancel(record->handle);
	else if (one_in(actor, 30))
		vix_scope_cancel(scope);
	else
		vix_token_cancel(&record->token);
}

static void watch_future(struct actor *actor)
{
	struct record *record = recent_record(actor);

	if (!record->future)
		return;
	if (one_in(actor, 2))
		require(vix_future_wait(record->future, VIX_FOREVER) != VIX_ERROR_NOT_READY);

	enum vix_status status = vix_future_status(record->future);

	require(status == record->last_status ||
		(status > record->last_status && record->last_status <= VIX_STATUS_RUNNING));
	require(status <= VIX_STATUS_RUNNING || record->releases == 1);
	record->last_status = status;
}

static void clear(struct actor *actor UNUSED)
{
	cleared += vix_pool_clear(pool);
}

static void stop(struct actor *actor)
{
	enum vix_shutdown mode = test_random(&actor->seed, 3);

	if (one_in(actor, 2))
		require(vix_pool_shutdown(pool, mode, VIX_FOREVER) == VIX_OK);
	else
		vix_pool_shutdown(pool, mode, 0);
}

static void start(struct actor *actor UNUSED)
{
	enum vix_error error = vix_pool_start(pool);

	require(error == VIX_OK || error == VIX_ERROR_BUSY);
}

static void wait_for_all(struct actor *actor)
{
	if (one_in(actor, 2))
		require(vix_pool_wait_idle(pool, VIX_FOREVER) != VIX_ERROR_NOT_READY);
	else
		require(vix_scope_wait(scope, VIX_FOREVER) != VIX_ERROR_NOT_READY);
}

static void add_up(struct actor *actor UNUSED)
{
	struct vix_pool_metrics now = vix_pool_get_metrics(pool);

	require(now.submitted_tasks == accounted_for(&now));
	require(now.busy_workers <= now.worker_count);
}

static const struct {
	void (*take)(struct actor *actor);
	uint64_t percent;
} steps[] = {
	{add_task, 52}, {cancel, 12}, {watch_future, 10}, {clear, 3},
	{stop, 3},	{start, 14},  {wait_for_all, 2},  {add_up, 4},
};

static void *act(void *argument)
{
	struct actor *actor = argument;

	pthread_barrier_wait(&starting_line);
	for (int i = 0; i < STEPS; i++) {
		uint64_t draw = test_random(&actor->seed, 100);
		size_t step = 0;

		while (draw >= steps[step].percent)
			draw -= steps[step++].percent;
		steps[step].take(actor);
		if (one_in(actor, 8))
			sched_yield();
	}
	return NULL;
}

static bool is_rejection(enum vix_error error)
{
	return error == VIX_ERROR_REJECTED || error == VIX_ERROR_QUEUE_FULL;
}

/* The pool is gone by now. */
static void settle_future(struct record *record)
{
	enum vix_error outcome = vix_future_error(record->future);

	require(vix_future_ready(record->future));
	require(record->runs ? outcome == record->result : outcome && outcome != VIX_ERROR_FAILED);
	require(is_rejection(outcome) ==
		(vix_future_status(record->future) == VIX_STATUS_REJECTED));
	require(record->callbacks == record->has_callback);
	require(!record->has_callback || record->called_with == outcome);
	record->refusal = is_rejection(outcome) ? outcome : VIX_OK;
	if (record->handle)
		vix_handle_destroy(record->handle);
	else
		vix_future_destroy(record->future);
}

static void settle(struct record *record, struct vix_pool_metrics *ledger)
{
	if (record->future)
		settle_future(record);
	require(record->releases == 1);
	require(record->runs <= (record->refusal ? 0 : 1));
	ledger->submitted_tasks++;
	ledger->rejected_tasks += is_rejection(record->refusal);
	ledger->completed_tasks += record->runs && !record->result;
	ledger->failed_tasks += record->runs && record->result;
}

static void audit(struct vix_pool_metrics last)
{
	struct vix_pool_metrics ledger = {0};

	for (struct actor *actor = actors; actor < actors + ACTORS; actor++) {
		for (size_t i = 0; i < actor->count; i++) {
			settle(&actor->records[i], &ledger);
			if (actor->children[i].future)
				settle(&actor->children[i], &ledger);
		}
	}
	require(last.submitted_tasks == accounted_for(&last));
	require(last.submitted_tasks == ledger.submitted_tasks);
	require(last.rejected_tasks == ledger.rejected_tasks);
	require(last.completed_tasks == ledger.completed_tasks);
	require(last.failed_tasks == ledger.failed_tasks);
	require(last.cancelled_tasks >= cleared);
	require(last.active_tasks == 0 && last.busy_workers == 0);
}

static void race(uint64_t *seed)
{
	cleared = 0;
	for (int i = 0; i < ACTORS; i++)
		actors[i] = (struct actor){.seed = test_random(seed, UINT64_MAX)};
	for (int i = 0; i < ACTORS; i++)
		require(pthread_create(&actors[i].thread, NULL, act, &actors[i]) == 0);
	for (int i = 0; i < ACTORS; i++)
		pthread_join(actors[i].thread, NULL);
}

static void play_round(uint64_t seed)
{
	struct vix_pool_config config;

	round_seed = seed;
	config.threads = 1 + test_random(&seed, 3);
	config.capacity = test_random(&seed, 3) * 4;
	config.shutdown = test_random(&seed, 3);
	require(vix_pool_create(&config, &pool) == VIX_OK);
	require(vix_scope_create(pool, &scope) == VIX_OK);
	race(&seed);

	bool drains = vix_pool_running(pool) && test_random(&seed, 2);

	require(!vix_pool_shutdown(pool, drains ? VIX_SHUTDOWN_DRAIN : VIX_SHUTDOWN_KEEP,
				   VIX_FOREVER));

	struct vix_pool_metrics last = vix_pool_get_metrics(pool);

	require(!drains || last.pending_tasks == 0);
	destroy_pool();
	vix_scope_destroy(scope);
	audit(last);
}

static void report_hang(int signal UNUSED)
{
	ck_abort_msg("seed %" PRIu64 ": the round hangs", round_seed);
}

/* The limit is for a long run. A round that hangs is ended by the alarm. */
TEST(racing_calls_leave_every_task_run_once_or_ended_unrun, .seconds = 7200)
{
	uint64_t first = test_seed();
	uint64_t rounds = test_rounds(300);

	sigaction(SIGALRM, &(struct sigaction){.sa_handler = report_hang}, NULL);
	pthread_barrier_init(&starting_line, NULL, ACTORS);
	for (uint64_t round = 0; round < rounds; round++) {
		alarm(60);
		play_round(first + round);
	}
	alarm(0);
}
