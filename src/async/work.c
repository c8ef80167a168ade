/*
 * CPU work. The pool watches the token, and ends each task exactly once, run or not. Each goes to
 * the inbox as it ends, so none waits for a slower one, and the loop takes all that have gathered.
 */
#include "async/work.h"

#include <string.h>

#include "async/op.h"
#include "base/macros.h"
#include "pool/token.h"

_Static_assert(sizeof(struct pool_task) <= sizeof((struct vix_work){0}.internal.task),
	       "struct vix_work has room for a task");

static struct pool_task *task_of(const struct vix_work *work)
{
	return (struct pool_task *)work->internal.task;
}

/* The caller's token may be shared, so the work gets one of its own, which vix_op_cancel sets. */
static enum vix_error run_work(void *argument, struct vix_token *callers)
{
	struct vix_work *work = argument;
	struct vix_subscription link;

	__atomic_store_n(&work->internal.begun, true, __ATOMIC_RELAXED);
	if (!task_of(work)->options.token)
		return work->internal.run(work, &work->internal.token);
	vix_token_follow(&work->internal.token, callers, &link);

	enum vix_error error = work->internal.run(work, &work->internal.token);

	vix_token_unsubscribe(&link);
	return error;
}

static void complete_work(struct vix_post *post)
{
	struct vix_work *work = CONTAINER_OF(post, struct vix_work, op.internal.post);
	struct cpu *cpu = &work->op.internal.context->cpu;

	OP_LIST_REMOVE(cpu->outstanding, &work->op);
	op_finish_now(&work->op, task_of(work)->error);
}

static void end_task(struct pool_task *task)
{
	struct vix_op *op = &CONTAINER_OF(task, struct vix_work, internal.task)->op;

	vix_post(op->internal.context, &op->internal.post, complete_work);
}

void vix_work_flush(struct vix_context *context)
{
	struct cpu *cpu = &context->cpu;
	size_t count = cpu->gathered_count;

	if (count == 0)
		return;
	cpu->gathered_count = 0;
	pool_submit_batch(cpu->pool, cpu->gathered, count);
}

static bool take_from_gathered(struct cpu *cpu, const struct pool_task *task)
{
	for (size_t i = 0; i < cpu->gathered_count; i++) {
		if (cpu->gathered[i] != task)
			continue;
		cpu->gathered_count--;
		memmove(&cpu->gathered[i], &cpu->gathered[i + 1],
			(cpu->gathered_count - i) * sizeof(struct pool_task *));
		return true;
	}
	return false;
}

static bool withdraw(struct vix_work *work, enum vix_error reason)
{
	struct cpu *cpu = &work->op.internal.context->cpu;

	if (!take_from_gathered(cpu, task_of(work)))
		return pool_withdraw(task_of(work), reason);
	OP_LIST_REMOVE(cpu->outstanding, &work->op);
	op_finish(&work->op, reason);
	return true;
}

static void cancel_work(struct vix_op *op, enum vix_error reason)
{
	struct vix_work *work = CONTAINER_OF(op, struct vix_work, op);

	if (!withdraw(work, reason))
		token_cancel_as(&work->internal.token, reason);
}

bool vix_work_withdraw(struct vix_work *work)
{
	if (work->op.internal.phase == OP_PENDING && withdraw(work, VIX_ERROR_CANCELLED))
		return true;
	return !vix_work_has_begun(work);
}

bool vix_work_has_begun(const struct vix_work *work)
{
	return pool_task_status(task_of(work)) == VIX_STATUS_RUNNING ||
	       __atomic_load_n(&work->internal.begun, __ATOMIC_RELAXED);
}

enum vix_error vix_work_submit(struct vix_context *context, struct vix_work *work,
			       vix_work_function *run, enum vix_priority priority,
			       struct vix_token *token, vix_done_function *done)
{
	static const struct vix_op_kind kind = {.cancel = cancel_work};
	const struct vix_task_options options = {.priority = priority, .token = token};
	struct pool_task *task = task_of(work);
	struct cpu *cpu = &context->cpu;
	enum vix_error error = op_check(context, &work->op, VIX_SERVICE_CPU);

	if (error)
		return error;
	if (!run || priority < VIX_PRIORITY_LOWEST || priority > VIX_PRIORITY_HIGHEST)
		return VIX_ERROR_INVALID_ARGUMENT;
	op_begin_unwatched(context, &work->op, &kind, done);
	work->internal.run = run;
	work->internal.begun = false;
	work->internal.token = (struct vix_token){0};
	pool_task_init(task, run_work, work, &options, end_task);
	task->ends_quickly = true;
	OP_LIST_APPEND(cpu->outstanding, &work->op);
	cpu->gathered[cpu->gathered_count++] = task;
	if (cpu->gathered_count == ARRAY_LENGTH(cpu->gathered))
		vix_work_flush(context);
	return VIX_OK;
}

void cpu_begin_shutdown(struct vix_context *context)
{
	vix_work_flush(context);
	vix_pool_shutdown(context->cpu.pool, VIX_SHUTDOWN_DRAIN, 0);
}

bool cpu_finish_shutdown(struct cpu *cpu, int64_t timeout)
{
	if (vix_pool_shutdown(cpu->pool, VIX_SHUTDOWN_DRAIN, cpu->outstanding ? 0 : timeout))
		return false;

	/* The program may have stopped the pool itself, with work kept in its queue. */
	for (struct vix_op *op = cpu->outstanding; op; op = op->internal.next)
		cancel_work(op, VIX_ERROR_STOPPED);
	return !cpu->outstanding;
}

struct vix_pool *vix_context_pool(struct vix_context *context)
{
	return context->cpu.pool;
}
