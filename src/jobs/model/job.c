#include "jobs/model/job.h"

#include <assert.h>

#include "base/cleanup.h"
#include "jobs/lifecycle/dependencies.h"
#include "jobs/model/keys.h"
#include "jobs/model/work.h"
#include "jobs/run/run.h"
#include "jobs/scheduler.h"

enum {
	ENDS_UNRUN = STATE_BIT(FAILED) | STATE_BIT(TIMED_OUT) | STATE_BIT(CANCELLED) |
		     STATE_BIT(SKIPPED) | STATE_BIT(INTERRUPTED),
};

static const unsigned legal_moves[STATE_COUNT] = {
	[STATE(UNSPECIFIED)] = UNFINISHED_STATES, /* straight to running if it was adopted */
	[STATE(WAITING)] = STATE_BIT(QUEUED) | ENDS_UNRUN,
	[STATE(QUEUED)] = STATE_BIT(RUNNING) | ENDS_UNRUN,
	[STATE(RUNNING)] = STATE_BIT(WAITING) | STATE_BIT(QUEUED) | FINAL_STATES,
};

void job_move(struct jobs *jobs, struct job *job, Vix__State state)
{
	struct queue *queue = job_queue(jobs, job);

	assert(legal_moves[job->state] & (1U << state));
	if (job->state == STATE(QUEUED) && !job->verdict)
		queue_withdraw(queue, job);
	if (state == STATE(QUEUED))
		queue_insert(queue, job, &jobs->index);

	if (job_is_new(job)) {
		jobs->metrics.submitted++;
	} else {
		jobs->metrics.in_state[job->state]--;
		queue->in_state[job->state]--;
	}
	jobs->metrics.in_state[state]++;
	queue->in_state[state]++;
	job->state = state & 0xf;
}

struct job *job_new(struct jobs *jobs, uint64_t id, Vix__Verb verb, int64_t submitted_at)
{
	struct job *job = assorted_take(&jobs->spares, sizeof(*job));

	if (!job || !index_add(&jobs->index, id, job)) {
		free(job);
		return NULL;
	}
	*job = (struct job){.id = id, .verb = verb & 3, .submitted_at = submitted_at};
	return job;
}

struct job_extra *job_extra(struct jobs *jobs, struct job *job)
{
	if (job->extra)
		return job->extra;
	job->extra = malloc(sizeof(*job->extra));
	if (job->extra)
		*job->extra = (struct job_extra){
			.jobs = jobs,
			.job = job,
			.queued_at = job->submitted_at,
			.descriptors = {-1, -1, -1},
		};
	return job->extra;
}

static void free_extra(struct jobs *jobs, struct job_extra *extra)
{
	vix_timer_cancel(&extra->due_timer);
	vix_timer_cancel(&extra->deadline_timer);
	dependencies_release(extra->job);
	keys_remove(&jobs->keys, extra->key);
	for (size_t i = 0; i < PASSED_DESCRIPTORS; i++)
		close_scoped(&extra->descriptors[i]);
	free(extra->progress.data);
	free(extra);
}

void job_free(struct jobs *jobs, struct job *job)
{
	index_remove(&jobs->index, job->id);
	if (job->extra)
		free_extra(jobs, job->extra);
	work_replace(jobs, job, NULL);
	assorted_give(&jobs->spares, job, sizeof(*job));
}

void job_discard(struct jobs *jobs, struct job *job)
{
	while (!LIST_EMPTY(&job->watchers))
		watcher_detach(LIST_FIRST(&job->watchers));
	if (job->run)
		job->run->keeper = NULL;
	run_free(job->run);
	job_free(jobs, job);
}

const struct handler *job_handler(const struct jobs *jobs, const struct job *job)
{
	if (!job_is_call(job) || job->handler == HANDLER_MISSING)
		return NULL;
	return jobs->handlers[job->handler].handler;
}

void job_set_handler(struct job *job, const struct handler *handler)
{
	job->handler = handler ? (uint16_t)handler->index : HANDLER_MISSING;
	if (handler && handler->pure_wait)
		job->kind = KIND_PURE_WAIT;
	else if (handler && handler->on_loop)
		job->kind = KIND_LOOP_CALL;
	else
		job->kind = KIND_POOL_CALL;
}

bool job_is_repeatable(const struct jobs *jobs, const struct job *job)
{
	const struct handler *handler = job_handler(jobs, job);

	return job_is_durable(job) &&
	       ((handler && handler->idempotent) || (job->extra && job->extra->retries > 0));
}

struct job *job_find(struct jobs *jobs, uint64_t id)
{
	struct job *job = index_find(&jobs->index, id);

	return job && !job_is_new(job) ? job : NULL;
}
