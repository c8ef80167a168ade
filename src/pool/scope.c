/*
 * A scope lists its unfinished tasks, so that a waiting worker can find those that are still queued
 * and run them. The memory of a task that has ended serves the next spawn.
 */
#include <stdlib.h>

#include "pool/core.h"

struct member {
	struct pool_task task;
	struct vix_scope *scope;
	LIST_ENTRY(member) link;

	/* Used if the task has a token besides the scope's: this one follows both. */
	struct vix_token token;
	struct vix_subscription links[2];
};

LIST_HEAD(member_list, member);

struct vix_scope {
	struct vix_pool *pool;
	struct vix_token token;
	brief_lock lock;
	struct member_list untried; /* by any waiting worker */
	struct member_list tried;
	struct member_list spare;
	enum vix_error first_error;
	bool closed;
	unsigned waiters;
	unsigned waiting_workers;

	/* Written under the scope's lock, and read by waiters under the pool's. */
	atomic_size_t unfinished;
	_Atomic uint64_t spawned;
};

struct waiter {
	struct vix_scope *scope;
	struct worker *worker;
	uint64_t spawned; /* when it last looked */
	bool outlasts_stop;
};

enum vix_error vix_scope_create(struct vix_pool *pool, struct vix_scope **scope)
{
	*scope = calloc(1, sizeof(**scope));
	if (!*scope)
		return VIX_ERROR_NO_MEMORY;
	(*scope)->pool = pool_ref(pool);
	return VIX_OK;
}

static void wake_waiters(struct vix_scope *scope)
{
	lock_take(&scope->pool->lock);
	condition_broadcast(&scope->pool->changed);
	lock_drop(&scope->pool->lock);
}

static void leave_tokens(struct pool_task *task)
{
	struct member *member = CONTAINER_OF(task, struct member, task);

	for (size_t i = 0; i < ARRAY_LENGTH(member->links); i++)
		vix_token_unsubscribe(&member->links[i]);
}

static void move(struct member *member, struct member_list *list)
{
	LIST_REMOVE(member, link);
	LIST_INSERT_HEAD(list, member, link);
}

static void end_member(struct pool_task *task)
{
	struct member *member = CONTAINER_OF(task, struct member, task);
	struct vix_scope *scope = member->scope;

	lock_take(&scope->lock);
	if (!scope->first_error)
		scope->first_error = task->error;
	move(member, &scope->spare);
	if (--scope->unfinished == 0 && scope->waiters)
		wake_waiters(scope);
	lock_drop(&scope->lock);
}

/* It stays on the spare list until it is admitted. */
static struct member *spare_member(struct vix_scope *scope)
{
	struct member *member = LIST_FIRST(&scope->spare);

	if (!member && (member = malloc(sizeof(*member)))) {
		member->scope = scope;
		LIST_INSERT_HEAD(&scope->spare, member, link);
	}
	return member;
}

static struct vix_token *join_tokens(struct member *member, struct vix_token *own)
{
	if (!own)
		return &member->scope->token;
	member->task.leave_tokens = leave_tokens;
	member->token = (struct vix_token){0};
	vix_token_follow(&member->token, &member->scope->token, &member->links[0]);
	vix_token_follow(&member->token, own, &member->links[1]);
	return &member->token;
}

static enum vix_error admit(struct vix_scope *scope, struct member *member)
{
	member->task.ends_quickly = true;
	member->task.options.token = join_tokens(member, member->task.options.token);

	enum vix_error error = pool_admit(scope->pool, &member->task);

	if (error) {
		vix_token_unsubscribe(&member->task.subscription);
		if (member->task.leave_tokens)
			leave_tokens(&member->task);
		return error;
	}
	move(member, &scope->untried);
	scope->unfinished++;
	if (scope->waiting_workers) {
		scope->spawned++;
		wake_waiters(scope);
	}
	return VIX_OK;
}

enum vix_error vix_scope_spawn(struct vix_scope *scope, vix_task_function *function, void *argument,
			       const struct vix_task_options *options)
{
	lock_take(&scope->lock);

	enum vix_error error = scope->closed ? VIX_ERROR_REJECTED : VIX_ERROR_NO_MEMORY;
	struct member *member = scope->closed ? NULL : spare_member(scope);

	if (!member) {
		lock_drop(&scope->lock);
		return pool_refuse(scope->pool, argument, options, error);
	}
	pool_task_init(&member->task, function, argument, options, end_member);
	error = admit(scope, member);
	lock_drop(&scope->lock);
	if (error)
		options_release(options, argument);
	return error;
}

void vix_scope_close(struct vix_scope *scope)
{
	lock_take(&scope->lock);
	scope->closed = true;
	lock_drop(&scope->lock);
}

void vix_scope_cancel(struct vix_scope *scope)
{
	vix_token_cancel(&scope->token);
}

/* This and the functions that wait are entered and left with the scope's lock. */
static void run_queued_members(struct vix_scope *scope, struct worker *worker, int64_t deadline)
{
	while (!LIST_EMPTY(&scope->untried) && (deadline == FOREVER || vix_now() < deadline)) {
		struct member *member = LIST_FIRST(&scope->untried);

		move(member, &scope->tried);
		if (!pool_claim(&member->task))
			continue;
		lock_drop(&scope->lock);
		worker_run_claimed(worker, &member->task);
		lock_take(&scope->lock);
	}
}

static bool runs_any(const struct worker *worker, const struct member_list *list)
{
	const struct member *member;

	LIST_FOREACH(member, list, link)
		if (worker_is_running(worker, &member->task))
			return true;
	return false;
}

static bool is_halted(const struct waiter *waiter)
{
	return !waiter->outlasts_stop && waiter->scope->pool->state == POOL_STOPPED;
}

static bool should_wake(void *context)
{
	const struct waiter *waiter = context;

	return waiter->scope->unfinished == 0 || is_halted(waiter) ||
	       (waiter->worker && waiter->scope->spawned != waiter->spawned);
}

static enum vix_error await_change(struct waiter *waiter, int64_t deadline)
{
	struct vix_scope *scope = waiter->scope;
	enum vix_error error = VIX_ERROR_NOT_READY;

	waiter->spawned = scope->spawned;
	scope->waiters++;
	scope->waiting_workers += waiter->worker != NULL;
	lock_drop(&scope->lock);

	lock_take(&scope->pool->lock);
	if (pool_await(scope->pool, should_wake, waiter, deadline))
		error = is_halted(waiter) ? VIX_ERROR_STOPPED : VIX_OK;
	lock_drop(&scope->pool->lock);

	lock_take(&scope->lock);
	scope->waiters--;
	scope->waiting_workers -= waiter->worker != NULL;
	return error;
}

/* VIX_OK means that every task has ended. */
static enum vix_error await_members(struct vix_scope *scope, int64_t deadline, bool outlasts_stop)
{
	struct worker *worker = worker_current(scope->pool);
	struct waiter waiter = {.scope = scope, .worker = worker, .outlasts_stop = outlasts_stop};
	enum vix_error error = VIX_OK;

	if (worker && (runs_any(worker, &scope->untried) || runs_any(worker, &scope->tried)))
		return VIX_ERROR_WOULD_DEADLOCK;
	while (!error && scope->unfinished > 0) {
		if (worker)
			run_queued_members(scope, worker, deadline);
		error = await_change(&waiter, deadline);
	}
	return scope->unfinished > 0 ? error : VIX_OK;
}

enum vix_error vix_scope_wait(struct vix_scope *scope, int64_t timeout)
{
	lock_take(&scope->lock);

	enum vix_error error = await_members(scope, deadline_after(timeout), false);

	if (!error)
		error = scope->first_error;
	lock_drop(&scope->lock);
	return error;
}

void vix_scope_destroy(struct vix_scope *scope)
{
	if (!scope)
		return;
	lock_take(&scope->lock);
	scope->closed = true;
	if (await_members(scope, FOREVER, false) == VIX_ERROR_STOPPED) {
		lock_drop(&scope->lock);
		vix_scope_cancel(scope);
		lock_take(&scope->lock);
		await_members(scope, FOREVER, true);
	}
	lock_drop(&scope->lock);
	for (struct member *member = LIST_FIRST(&scope->spare), *next; member; member = next) {
		next = LIST_NEXT(member, link);
		free(member);
	}
	pool_unref(scope->pool);
	free(scope);
}
