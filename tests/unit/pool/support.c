#include "tests/unit/pool/support.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct vix_pool *pool;

static struct probe probes[1024];
static atomic_size_t probe_count;
static atomic_int last_place;

void make_pool_with(struct vix_pool_config config)
{
	assert_ok(vix_pool_create(&config, &pool));
}

void make_pool(unsigned threads)
{
	make_pool_with((struct vix_pool_config){.threads = threads});
}

void destroy_pool(void)
{
	vix_pool_destroy(pool);
	pool = NULL;
}

void test_teardown(void)
{
	destroy_pool();
}

void shut_down(void)
{
	assert_ok(vix_pool_shutdown(pool, VIX_SHUTDOWN_DEFAULT, VIX_FOREVER));
}

uint64_t accounted_for(const struct vix_pool_metrics *counts)
{
	return counts->pending_tasks + counts->active_tasks + counts->completed_tasks +
	       counts->failed_tasks + counts->cancelled_tasks + counts->timed_out_tasks +
	       counts->rejected_tasks;
}

struct vix_pool_metrics metrics(void)
{
	struct vix_pool_metrics now = vix_pool_get_metrics(pool);

	ck_assert_uint_eq(now.submitted_tasks, accounted_for(&now));
	ck_assert_uint_le(now.busy_workers, now.worker_count);
	ck_assert_uint_eq(now.idle_workers, now.worker_count - now.busy_workers);
	return now;
}

struct probe *new_probe(void)
{
	size_t index = probe_count++;

	ck_assert_uint_lt(index, ARRAY_LENGTH(probes));
	sem_init(&probes[index].started, 0, 0);
	sem_init(&probes[index].may_end, 0, 0);
	return &probes[index];
}

struct probe *new_gate(void)
{
	struct probe *gate = new_probe();

	gate->is_gate = true;
	return gate;
}

enum vix_error run_probe(void *argument, struct vix_token *token UNUSED)
{
	struct probe *probe = argument;

	probe->place = ++last_place;
	probe->thread = gettid();
	probe->runs++;
	sem_post(&probe->started);
	if (probe->is_gate)
		sem_wait(&probe->may_end);
	return probe->result;
}

enum vix_error run_until_cancelled(void *probe, struct vix_token *token)
{
	run_probe(probe, token);
	return vix_token_sleep(token, VIX_FOREVER);
}

void release_probe(void *probe)
{
	((struct probe *)probe)->releases++;
}

void post(struct probe *probe)
{
	assert_ok(vix_pool_post(pool, run_probe, probe, OPTIONS()));
}

struct vix_future *submit(struct probe *probe)
{
	return vix_pool_submit(pool, run_probe, probe, OPTIONS());
}

void await_start(struct probe *probe)
{
	sem_wait(&probe->started);
}

void let_go(struct probe *gate)
{
	sem_post(&gate->may_end);
}

struct probe *hold_worker(void)
{
	struct probe *gate = new_gate();

	post(gate);
	await_start(gate);
	return gate;
}

void stop_without_draining(struct probe *gate)
{
	assert_error(vix_pool_shutdown(pool, VIX_SHUTDOWN_KEEP, 0), NOT_READY);
	let_go(gate);
	shut_down();
}

void assert_ran_once(const struct probe *probe)
{
	ck_assert_int_eq(probe->runs, 1);
	ck_assert_int_eq(probe->releases, 1);
}

void assert_released_unrun(const struct probe *probe)
{
	ck_assert_int_eq(probe->runs, 0);
	ck_assert_int_eq(probe->releases, 1);
}

void assert_ended(struct vix_future *future, enum vix_status status, enum vix_error error)
{
	ck_assert(vix_future_ready(future));
	ck_assert_int_eq(vix_future_status(future), status);
	ck_assert_int_eq(vix_future_error(future), error);
	ck_assert_int_eq(outcome_of(future), error);
}

enum vix_error outcome_of(struct vix_future *future)
{
	enum vix_error outcome = vix_future_wait(future, VIX_FOREVER);

	vix_future_destroy(future);
	return outcome;
}

enum vix_error run_on_pool(vix_task_function *function, void *argument)
{
	return outcome_of(vix_pool_submit(pool, function, argument, NULL));
}

bool is_asleep(pid_t thread)
{
	char path[64], line[512];

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread);

	FILE *file = fopen(path, "re");

	ck_assert_ptr_nonnull(file);
	ck_assert_ptr_nonnull(fgets(line, sizeof(line), file));
	fclose(file);
	return strstr(line, ") S ") != NULL;
}

void await_sleep(pid_t thread)
{
	while (!is_asleep(thread))
		sched_yield();
}

static void *make_call(void *argument)
{
	struct call *call = argument;

	call->id = gettid();
	call->result = call->function(call->argument);
	return NULL;
}

void begin_blocking_call(struct call *call, enum vix_error (*function)(void *), void *argument)
{
	*call = (struct call){.function = function, .argument = argument};
	ck_assert_int_eq(pthread_create(&call->thread, NULL, make_call, call), 0);
	while (!call->id)
		sched_yield();
	await_sleep(call->id);
}

enum vix_error finish_call(struct call *call)
{
	pthread_join(call->thread, NULL);
	return call->result;
}
