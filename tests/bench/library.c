#include "tests/bench/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <vix/async.h>

#include "tests/bench/process.h"
#include "tests/bench/trial.h"

/* Each thread adds up the numbers of its tasks in a cache line of its own: a check, not a load. */
struct tally {
	uint64_t sum;
} __attribute__((aligned(128)));

static struct tally tallies[64];
static const struct shape *current;
static task_function *function;

static void add_up(void *number)
{
	static _Atomic size_t claimed;
	static _Thread_local struct tally *own;

	if (!own)
		own = &tallies[claimed++ % ARRAY_LENGTH(tallies)];
	own->sum += (uintptr_t)number;
	compute(current->task);
}

static const struct pool_driver *load_driver(const char *module)
{
	void *library = dlopen(module, RTLD_NOW);
	const struct pool_driver *driver = library ? dlsym(library, "pool_driver") : NULL;

	if (!driver)
		errx(EXIT_FAILURE, "%s", dlerror());
	return driver;
}

void measure_pool(const struct system *system, const struct shape *shape)
{
	const struct pool_driver *driver = system->pool ?: load_driver(system->program);
	uint64_t sum = 0;

	if (shape->clients > 1 && driver != &libvix_posts)
		errx(EXIT_FAILURE, "this driver has only one producer");
	current = shape;

	struct stopwatch stopwatch = stopwatch_start();

	driver->run(add_up, shape->jobs);
	stopwatch_record(stopwatch, shape->jobs);
	for (size_t i = 0; i < ARRAY_LENGTH(tallies); i++)
		sum += tallies[i].sum;
	expect_count("the sum of the tasks", sum, shape->jobs * (shape->jobs + 1) / 2);
}

static void expect_ok(enum vix_error error)
{
	if (error != VIX_OK)
		errx(EXIT_FAILURE, "libvix: %s", vix_error_text(error));
}

static enum vix_error call(void *number, UNUSED struct vix_token *token)
{
	function(number);
	return VIX_OK;
}

static struct vix_pool *make_pool(task_function *task)
{
	struct vix_pool *pool;

	function = task;
	expect_ok(vix_pool_create(&(struct vix_pool_config){.threads = POOL_THREADS}, &pool));
	return pool;
}

struct producer {
	pthread_t thread;
	struct vix_pool *pool;
	uintptr_t first;
	uintptr_t last;
};

static void *produce(void *argument)
{
	const struct producer share = *(struct producer *)argument;

	for (uintptr_t number = share.first; number <= share.last; number++)
		expect_ok(vix_pool_post(share.pool, call, (void *)number, NULL));
	return NULL;
}

/* The calling thread is the first producer. */
static void run_posts(task_function *task, uintptr_t tasks)
{
	size_t count = current->clients;
	struct producer *producers = allocate(count, sizeof(*producers));
	struct vix_pool *pool = make_pool(task);

	for (size_t i = 0; i < count; i++) {
		producers[i] = (struct producer){.pool = pool,
						 .first = tasks * i / count + 1,
						 .last = tasks * (i + 1) / count};
		if (i > 0 && pthread_create(&producers[i].thread, NULL, produce, &producers[i]))
			errx(EXIT_FAILURE, "cannot start a producer");
	}
	produce(&producers[0]);
	for (size_t i = 1; i < count; i++)
		pthread_join(producers[i].thread, NULL);
	expect_ok(vix_pool_wait_idle(pool, VIX_FOREVER));
	vix_pool_destroy(pool);
	free(producers);
}

/* The oldest future of a window is awaited before the next task is submitted. */
static void run_futures(task_function *task, uintptr_t tasks)
{
	size_t window = current->window;
	struct vix_future **futures = allocate(window, sizeof(struct vix_future *));
	struct vix_pool *pool = make_pool(task);

	for (uintptr_t number = 1; number <= tasks + window; number++) {
		struct vix_future **place = &futures[number % window];

		if (*place)
			expect_ok(vix_future_wait(*place, VIX_FOREVER));
		vix_future_destroy(*place);
		*place = number <= tasks ? vix_pool_submit(pool, call, (void *)number, NULL) : NULL;
	}
	vix_pool_destroy(pool);
	free(futures);
}

static void run_scope(task_function *task, uintptr_t tasks)
{
	struct vix_pool *pool = make_pool(task);
	struct vix_scope *scope;

	expect_ok(vix_scope_create(pool, &scope));
	for (uintptr_t number = 1; number <= tasks; number++)
		expect_ok(vix_scope_spawn(scope, call, (void *)number, NULL));
	expect_ok(vix_scope_wait(scope, VIX_FOREVER));
	vix_scope_destroy(scope);
	vix_pool_destroy(pool);
}

const struct pool_driver libvix_posts = {run_posts};
const struct pool_driver libvix_futures = {run_futures};
const struct pool_driver libvix_scope = {run_scope};

static struct vix_context *context;
static uint64_t fired;

static void on_timer(UNUSED struct vix_timer *timer)
{
	if (++fired == current->jobs)
		vix_context_stop(context);
}

/* All are pending at once, and their delays, of up to a millisecond, are in no order. */
void measure_timers(UNUSED const struct system *system, const struct shape *shape)
{
	struct vix_timer *timers = allocate(shape->jobs, sizeof(*timers));

	current = shape;
	expect_ok(vix_context_create(NULL, &context));

	struct stopwatch stopwatch = stopwatch_start();

	for (uint64_t i = 0; i < shape->jobs; i++)
		expect_ok(vix_timer_start(context, &timers[i], (int64_t)(i * 618033) % MILLISECOND,
					  on_timer, NULL));
	expect_ok(vix_context_run(context));
	stopwatch_record(stopwatch, shape->jobs);
	expect_count("timers that fired", fired, shape->jobs);
}
