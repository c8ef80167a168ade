/* Each test has one pool, which is destroyed after it, and tasks that record what befalls them. */
#ifndef TESTS_UNIT_POOL_SUPPORT_H
#define TESTS_UNIT_POOL_SUPPORT_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <vix/pool.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/runner.h"

#define assert_error(expression, name) ck_assert_int_eq(expression, VIX_ERROR_##name)
#define assert_ok(expression) ck_assert_int_eq(expression, VIX_OK)
#define OPTIONS(...) (&(struct vix_task_options){.release = release_probe, __VA_ARGS__})

extern struct vix_pool *pool;

void make_pool(unsigned threads);
void make_pool_with(struct vix_pool_config config);
void destroy_pool(void);
void shut_down(void);

/* What submitted_tasks should be. */
uint64_t accounted_for(const struct vix_pool_metrics *counts);

/* Also asserts that the counts add up. */
struct vix_pool_metrics metrics(void);

struct probe {
	enum vix_error result; /* what the task returns */
	atomic_int runs;
	atomic_int releases;
	int place; /* among the probes that have run, from 1 */
	pid_t thread;
	bool is_gate; /* the task waits to be let go */
	sem_t started, may_end;
};

/* These last until the test is over. */
struct probe *new_probe(void);
struct probe *new_gate(void);

enum vix_error run_probe(void *argument, struct vix_token *token);
enum vix_error run_until_cancelled(void *probe, struct vix_token *token);
void release_probe(void *probe);

void post(struct probe *probe);
struct vix_future *submit(struct probe *probe);
void await_start(struct probe *probe);
void let_go(struct probe *gate);

/* Returns a gate that is running. */
struct probe *hold_worker(void);

/* Stops a pool whose only worker the gate holds, and keeps its queue. */
void stop_without_draining(struct probe *gate);

void assert_ran_once(const struct probe *probe);
void assert_released_unrun(const struct probe *probe);

/* Asserts that the future is ready with this outcome, and destroys it. */
void assert_ended(struct vix_future *future, enum vix_status status, enum vix_error error);

/* Waits for the future, destroys it and returns the outcome. */
enum vix_error outcome_of(struct vix_future *future);

/* Submits a task without options, and returns its outcome. */
enum vix_error run_on_pool(vix_task_function *function, void *argument);

/* A call on another thread. begin_blocking_call returns once that thread sleeps. */
struct call {
	enum vix_error (*function)(void *argument);
	void *argument;
	pthread_t thread;
	enum vix_error result;
	_Atomic pid_t id;
};

void begin_blocking_call(struct call *call, enum vix_error (*function)(void *), void *argument);
enum vix_error finish_call(struct call *call);

bool is_asleep(pid_t thread);
void await_sleep(pid_t thread);

#endif
