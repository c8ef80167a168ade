/*
 * CPU work. What is submitted in a turn goes to the pool in batches, one priority to a batch. The
 * first member to end sends the batch's post, and the loop then takes all that have ended.
 * Where the order of ends could be seen, the batches are scattered, and each member sends its own.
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
	LONG_LINE = 6 /* of tasks for each worker */
};

struct vix_shipment {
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

static void tell_loop(struct batch *batch)
{
	struct vix_shipment *shipment = CONTAINER_OF(batch, struct vix_shipment, batch);

	inbox_push(&shipment->context->loop.inbox, &shipment->post, collect);
}

static void tell_loop_alone(struct batch_member *member)
{
	struct vix_op *op = &work_of(member)->op;

	inbox_push(&op->internal.context->loop.inbox, &op->internal.of.work.post, collect_one);
}

/* ---- The way back ---- */

static void count_finished(struct vix_shipment *shipment, unsigned count)
{
	struct cpu *cpu = &shipment->context->cpu;

	cpu->outstanding_count -= count;
	shipment->unfinished -= count;
	if (shipment->unfinished > 0)
		return;
	if (!shipment->batch.is_submitted)
		cpu->gathering[VIX_PRIORITY_HIGHEST - shipment->batch.priority] = NULL;
	cache_send_for(shipment, sizeof(*shipment)); /* it is filled again soon */
	spares_give(&cpu->shipments, shipment, sizeof(*shipment));
}

static void learn_duration(struct cpu *cpu, const struct batch_member *member)
{
	if (!member->begun)
		return;

	const int64_t duration = MIN(member->finished_at - member->started_at, LONGEST_NAP);

	cpu->usual_duration += (duration - cpu->usual_duration) / 8;
	cpu->has_returned = true;
}

int64_t cpu_suggest_nap(struct cpu *cpu)
{
	const int64_t line = (int64_t)(cpu->outstanding_count / cpu->threads);
	const int64_t nap = MIN(line * cpu->usual_duration / 3, LONGEST_NAP);
	const bool moves = cpu->has_returned;

	cpu->has_returned = false;
	return moves && line >= LONG_LINE && nap >= SHORTEST_NAP ? nap : 0;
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
	count_finished(work->op.internal.of.work.shipment, 1);
	complete(cpu, member_of(work));
}

static void collect(struct vix_post *post)
{
	struct vix_shipment *shipment = CONTAINER_OF(post, struct vix_shipment, post);
	struct cpu *cpu = &shipment->context->cpu;
	struct batch *batch = &shipment->batch;
	member_set ended = batch_collect(batch);
	member_set distant = ended;
	unsigned count = 0;

	batch_send_for(batch, &distant, BATCH_LOOKAHEAD);
	cpu->wall_offset = clock_wall_offset();
	for (; ended; count++) {
		struct batch_member *member = batch->members[members_take_first(&ended)];

		batch_send_for(batch, &distant, 1);
		if (!ended)
			learn_duration(cpu, member);
		complete(cpu, member);
	}
	count_finished(shipment, count);
}

void cpu_keep_order(struct cpu *cpu)
{
	batches_scatter(cpu->pool);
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
	struct vix_shipment *shipment = op->internal.of.work.shipment;

	if (!batch_withdraw(&shipment->batch, op->internal.of.work.place, reason))
		return false;
	OP_LIST_REMOVE(op->internal.context->cpu.outstanding, op);
	op_finish(op, reason);
	count_finished(shipment, 1);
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

/* ---- The way out ---- */

void vix_work_flush(struct vix_context *context)
{
	struct cpu *cpu = &context->cpu;

	for (size_t rank = 0; cpu->has_gathered && rank < ARRAY_LENGTH(cpu->gathering); rank++)
		if (cpu->gathering[rank])
			batch_submit(&TAKE(cpu->gathering[rank])->batch);
	cpu->has_gathered = false;
}

/* NULL if there is no memory. */
static struct vix_shipment *gathering(struct vix_context *context, enum vix_priority priority)
{
	static const struct batch_owner owner = {run_work, tell_loop, tell_loop_alone};
	struct cpu *cpu = &context->cpu;
	struct vix_shipment **shipment = &cpu->gathering[VIX_PRIORITY_HIGHEST - priority];

	if (*shipment || !(*shipment = spares_take(&cpu->shipments, sizeof(**shipment))))
		return *shipment;
	batch_init(&(*shipment)->batch, cpu->pool, priority, &owner);
	(*shipment)->context = context;
	(*shipment)->unfinished = 0;
	cpu->has_gathered = true;
	return *shipment;
}

static void gather(struct vix_shipment *shipment, struct vix_work *work, vix_work_function *run,
		   struct vix_token *token)
{
	work->internal.run = run;
	work->internal.token = (struct vix_token){0};
	work->op.internal.of.work.shipment = shipment;
	work->op.internal.of.work.place = batch_add(&shipment->batch, member_of(work), token);
	shipment->unfinished++;
	shipment->context->cpu.outstanding_count++;
	OP_LIST_APPEND(shipment->context->cpu.outstanding, &work->op);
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

	struct vix_shipment *shipment = gathering(context, priority);

	if (!shipment)
		return VIX_ERROR_NO_MEMORY;
	op_begin_unwatched(context, &work->op, &work_kind, done);
	gather(shipment, work, run, token);

	const bool is_full = shipment->batch.size == BATCH_CAPACITY;

	if (token && (error = op_watch(&work->op, token)))
		withdraw(work, error);
	if (is_full)
		vix_work_flush(context);
	return VIX_OK;
}

/* The name in VIX_0.1, whose struct vix_work is no smaller. */
__typeof__(vix_work_submit) vix_work_submit_0_1 __asm__("vix_work_submit")
	__attribute__((alias("vix_work_submit_0_2")));

/* ---- The service's end ---- */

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
	spares_release(&cpu->shipments);
}

struct vix_pool *vix_context_pool(struct vix_context *context)
{
	return context->cpu.pool;
}
