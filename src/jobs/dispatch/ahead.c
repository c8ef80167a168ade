#include "jobs/dispatch/ahead.h"

#include "jobs/run/run.h"
#include "jobs/scheduler.h"

#define QUICK_COMMAND (5 * MILLISECOND)
#define PATIENCE (2 * QUICK_COMMAND)

static void take_all_back(struct lookahead *lookahead)
{
	while (lookahead->count > 0)
		run_take_back(lookahead->runs[0]);
}

static void lose_patience(struct vix_timer *timer)
{
	struct lookahead *lookahead = CONTAINER_OF(timer, struct lookahead, patience);

	lookahead->quick = false;
	take_all_back(lookahead);
}

bool lookahead_wants(const struct queue *queue, const struct job *job)
{
	return queue->lookahead.quick && queue->lookahead.count < LOOKAHEAD_LENGTH &&
	       job_lane(job) == DURABLE_LANE(KIND_COMMAND);
}

void lookahead_add(struct lookahead *lookahead, struct run *run)
{
	lookahead->runs[lookahead->count++] = run;
	vix_timer_start(run->jobs->context, &lookahead->patience, PATIENCE, lose_patience, NULL);
}

void lookahead_remove(struct lookahead *lookahead, const struct run *run)
{
	size_t kept = 0;

	for (size_t i = 0; i < lookahead->count; i++)
		if (lookahead->runs[i] != run)
			lookahead->runs[kept++] = lookahead->runs[i];
	lookahead->count = kept;
	if (kept == 0)
		vix_timer_cancel(&lookahead->patience);
}

static bool comes_before(const struct job *one, const struct job *other)
{
	return one->rank != other->rank ? one->rank < other->rank : one->id < other->id;
}

bool lookahead_keeps_order(struct queue *queue, unsigned lanes)
{
	struct lookahead *lookahead = &queue->lookahead;

	if (lookahead->count == 0)
		return true;

	const struct job *rival = queue_first(queue, lanes);
	const struct job *last = lookahead->runs[lookahead->count - 1]->job;

	if ((lanes & job_lane(last)) && !(rival && comes_before(rival, last)))
		return true;
	take_all_back(lookahead);
	return false;
}

void lookahead_learn(struct lookahead *lookahead, const Vix__Attempt *attempt)
{
	lookahead->quick = attempt->finished_at - attempt->started_at < QUICK_COMMAND;
}
