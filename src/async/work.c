/*
 * CPU work. What is submitted in a turn goes to the pool in batches, one priority to a batch. The
 * first member to end posts the batch to the loop, which then collects all that have ended. Where a
 * program could observe the order of ending, batches are split, and each member posts itself.
 */
#include "async/work.h"

#include "async/op.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "pool/batch.h"
#include "pool/token.h"

#define SHORTEST_NAP (60 * MICROSECOND)
#define LONGEST_NAP (300 * MICROSECOND)

enum {
	DEEP_BACKLOG = 6 /* of tasks for each worker */
};

struct vix_work_batch {
	struct batch batch;
	struct vix_post post;
	struct vix_context *context;
	unsigned unfinished;
};

_Static_assert(sizeof(struct batch_member) <= sizeof((struct vix_work){0}.internal.member),
	       "struct vix_work has room for a member");

static void cancel_work(struct vix_op *op, enum vix_error reason);

static const struct vix_op_kind work_kind = {.cancel = cancel_work};

static struct batch_member *member_of(const struct vix_work *work)
{
	return (struct batch_member *)work->internal.member;
}

static struct vix_work *work_of(struct batch_member *member)
{
	return CONTAINER_OF(member, struct vix_work, internal.member);
}

/* ---- On the pool ---- */

/* The caller's token may be shared, so the work gets one of its own, which vix_op_cancel sets. */
static enum vix_error run_work(struct batch_member *member)
{
	struct vix_work *work = work_of(member);
	struct vix_subscription link;

	if (!member->token)
		return work->internal.run(work, &work->internal.token);
	vix_token_follow(&work->internal.token, member->token, &link);

	enum vix_error error = work->internal.run(work, &work->internal.token);

	vix_token_unsubscribe(&link);
	return error;
}

static void collect(struct vix_post *post);
static void collect_one(struct vix_post *post);

static void post_batch(struct batch *batch)
{
	struct vix_work_batch *work_batch = CONTAINER_OF(batch, struct vix_work_batch, batch);

	inbox_push(&work_batch->context->loop.inbox, &work_batch->post, collect);
}

static void post_member(struct batch_member *member)
{
	struct vix_op *op = &work_of(member)->op;

	inbox_push(&op->internal.context->loop.inbox, &op->internal.of.work.post, collect_one);
}

/* ---- Completion, on the loop ---- */

static void count_finished(struct vix_work_batch *work_batch, unsigned count)
{
	struct cpu *cpu = &work_batch->context->cpu;

	cpu->outstanding_count -= count;
	work_batch->unfinished -= count;
	if (work_batch->unfinished > 0)
		return;
	if (!work_batch->batch.is_submitted)
		cpu->gathering[VIX_PRIORITY_HIGHEST - work_batch->batch.priority] = NULL;
	cache_prefetch(work_batch, sizeof(*work_batch)); /* it is filled again soon */
	spares_give(&cpu->spare_batches, work_batch, sizeof(*work_batch));
}

static void learn_duration(struct cpu *cpu, const struct batch_member *member)
{
	if (!member->begun)
		return;

	const int64_t duration = MIN(member->finished_at - member->started_at, LONGEST_NAP);

	cpu->mean_duration += (duration - cpu->mean_duration) / 8;
	cpu->has_returned = true;
}

int64_t cpu_suggest_nap(struct cpu *cpu)
{
	const int64_t backlog = (int64_t)(cpu->outstanding_count / cpu->threads);
	const int64_t nap = MIN(backlog * cpu->mean_duration / 3, LONGEST_NAP);
	const bool progresses = cpu->has_returned;

	cpu->has_returned = false;
	return progresses && backlog >= DEEP_BACKLOG && nap >= SHORTEST_NAP ? nap : 0;
}

static void complete(struct cpu *cpu, struct batch_member *member)
{
	struct vix_op *op = &work_of(member)->op;

	OP_LIST_REMOVE(cpu->outstanding, op);
	op_finish_now(op, member->error);
}

static void collect_one(struct vix_post *post)
{
	struct vix_work *work = CONTAINER_OF(post, struct vix_work, op.internal.of.work.post);
	struct cpu *cpu = &work->op.internal.context->cpu;

	cpu->wall_offset = clock_wall_offset();
	count_finished(work->op.internal.of.work.work_batch, 1);
	complete(cpu, member_of(work));
}

static void collect(struct vix_post *post)
{
	struct vix_work_batch *work_batch = CONTAINER_OF(post, struct vix_work_batch, post);
	struct cpu *cpu = &work_batch->context->cpu;
	struct batch *batch = &work_batch->batch;
	member_set ended = batch_collect(batch);
	member_set to_prefetch = ended;
	unsigned count = 0;

	batch_prefetch(batch, &to_prefetch, BATCH_PREFETCH_DISTANCE);
	cpu->wall_offset = clock_wall_offset();
	for (; ended; count++) {
		struct batch_member *member = batch->members[members_take_first(&ended)];

		batch_prefetch(batch, &to_prefetch, 1);
		if (!ended)
			learn_duration(cpu, member);
		complete(cpu, member);
	}
	count_finished(work_batch, count);
}

void cpu_keep_order(struct cpu *cpu)
{
	batches_split(cpu->pool);
}

struct work_times work_times(const struct vix_work *work)
{
	const int64_t offset = work->op.internal.context->cpu.wall_offset;

	return (struct work_times){member_of(work)->started_at + offset,
				   member_of(work)->finished_at + offset};
}

static bool withdraw(struct vix_work *work, enum vix_error reason)
{
	struct vix_op *op = &work->op;
	struct vix_work_batch *work_batch = op->internal.of.work.work_batch;

	if (!batch_withdraw(&work_batch->batch, op->internal.of.work.place, reason))
		return false;
	OP_LIST_REMOVE(op->internal.context->cpu.outstanding, op);
	op_finish(op, reason);
	count_finished(work_batch, 1);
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
	if (work->op.internal.phase == OP_PENDING && work->op.internal.kind == &work_kind &&
	    withdraw(work, VIX_ERROR_CANCELLED))
		return true;
	return !vix_work_has_begun(work);
}

bool vix_work_has_begun(const struct vix_work *work)
{
	return atomic_load_explicit(&member_of(work)->begun, memory_order_relaxed);
}

/* ---- Submission ---- */

void vix_work_flush(struct vix_context *context)
{
	struct cpu *cpu = &context->cpu;

	for (size_t rank = 0; cpu->has_gathered && rank < ARRAY_LENGTH(cpu->gathering); rank++)
		if (cpu->gathering[rank])
			batch_submit(&TAKE(cpu->gathering[rank])->batch);
	cpu->has_gathered = false;
}

/* NULL if there is no memory. */
static struct vix_work_batch *gathering(struct vix_context *context, enum vix_priority priority)
{
	static const struct batch_owner owner = {run_work, post_batch, post_member};
	struct cpu *cpu = &context->cpu;
	struct vix_work_batch **work_batch = &cpu->gathering[VIX_PRIORITY_HIGHEST - priority];

	if (*work_batch || !(*work_batch = spares_take(&cpu->spare_batches, sizeof(**work_batch))))
		return *work_batch;
	batch_init(&(*work_batch)->batch, cpu->pool, priority, &owner);
	(*work_batch)->context = context;
	(*work_batch)->unfinished = 0;
	cpu->has_gathered = true;
	return *work_batch;
}

static void gather(struct vix_work_batch *work_batch, struct vix_work *work, vix_work_function *run,
		   struct vix_token *token)
{
	work->internal.run = run;
	work->internal.token = (struct vix_token){0};
	work->op.internal.of.work.work_batch = work_batch;
	work->op.internal.of.work.place = batch_add(&work_batch->batch, member_of(work), token);
	work_batch->unfinished++;
	work_batch->context->cpu.outstanding_count++;
	OP_LIST_APPEND(work_batch->context->cpu.outstanding, &work->op);
}

enum vix_error vix_work_submit(struct vix_context *context, struct vix_work *work,
			       vix_work_function *run, enum vix_priority priority,
			       struct vix_token *token, vix_done_function *done)
{
	enum vix_error error = op_check(context, &work->op, VIX_SERVICE_CPU);

	if (error)
		return error;
	if (!run || priority < VIX_PRIORITY_LOWEST || priority > VIX_PRIORITY_HIGHEST)
		return VIX_ERROR_INVALID_ARGUMENT;

	struct vix_work_batch *work_batch = gathering(context, priority);

	if (!work_batch)
		return VIX_ERROR_NO_MEMORY;
	op_begin_unwatched(context, &work->op, &work_kind, done);
	gather(work_batch, work, run, token);

	const bool is_full = work_batch->batch.size == BATCH_CAPACITY;

	if (token && (error = op_watch(&work->op, token)))
		withdraw(work, error);
	if (is_full)
		vix_work_flush(context);
	return VIX_OK;
}

/* The name in VIX_0.1, whose struct vix_work is no smaller. */
__typeof__(vix_work_submit) vix_work_submit_0_1 __asm__("vix_work_submit")
	__attribute__((alias("vix_work_submit_0_2")));

/* ---- Shutdown ---- */

void cpu_begin_shutdown(struct vix_context *context)
{
	vix_work_flush(context);
	vix_pool_shutdown(context->cpu.pool, VIX_SHUTDOWN_DRAIN, 0);
}

bool cpu_finish_shutdown(struct cpu *cpu, int64_t timeout)
{
	struct vix_op *op, *next;

	if (vix_pool_shutdown(cpu->pool, VIX_SHUTDOWN_DRAIN, cpu->outstanding ? 0 : timeout))
		return false;

	/* The program may have stopped the pool itself, with work kept in its queue. */
	DL_FOREACH_SAFE2(cpu->outstanding, op, next, internal.next)
		cancel_work(op, VIX_ERROR_STOPPED);
	return !cpu->outstanding;
}

void cpu_close(struct cpu *cpu)
{
	vix_pool_destroy(cpu->pool);
	spares_release(&cpu->spare_batches);
}

struct vix_pool *vix_context_pool(struct vix_context *context)
{
	return context->cpu.pool;
}
