#include "jobs/model/table.h"

#include <assert.h>

#include "jobs/model/keys.h"
#include "jobs/model/metrics.h"
#include "jobs/model/observer.h"
#include "jobs/model/queues.h"

enum {
	ENDS_UNRUN = STATE_BIT(FAILED) | STATE_BIT(TIMED_OUT) | STATE_BIT(CANCELLED) |
		     STATE_BIT(SKIPPED) | STATE_BIT(INTERRUPTED),
};

static const unsigned legal_moves[STATE_COUNT] = {
	[STATE(UNSPECIFIED)] = UNFINISHED_STATES, /* straight to running if it was adopted */
	[STATE(WAITING)] = STATE_BIT(QUEUED) | ENDS_UNRUN,
	[STATE(QUEUED)] = STATE_BIT(WAITING) | STATE_BIT(RUNNING) | ENDS_UNRUN,
	[STATE(RUNNING)] = STATE_BIT(WAITING) | STATE_BIT(QUEUED) | FINAL_STATES,
};

void table_init(struct job_table *table)
{
	*table = (struct job_table){0};
	TAILQ_INIT(&table->concluded);
	TAILQ_INIT(&table->concluded_in_bulk);
}

void table_release(struct job_table *table)
{
	index_release(&table->index);
	assorted_release(&table->spares);
}

struct job *table_add(struct job_table *table, uint64_t id, Vix__Verb verb, int64_t submitted_at)
{
	struct job *job = assorted_take(&table->spares, sizeof(*job));

	if (!job || !index_add(&table->index, id, job)) {
		free(job);
		return NULL;
	}
	*job = (struct job){
		.id = id,
		.verb = verb & 3,
		.submitted_at = submitted_at,
		.handler = NO_HANDLER,
	};
	table->unsettled++;
	return job;
}

void table_remove(struct job_table *table, struct job *job)
{
	table->unsettled -= job_is_new(job) || job->verdict;
	index_remove(&table->index, job->id);
	keys_remove(&table->keys, job);
	job_extra_free(job->extra);
	assorted_give(&table->spares, job, sizeof(*job));
}

struct job *job_find(const struct model *model, uint64_t id)
{
	struct job *job = index_find(&model->table->index, id);

	return job && !job_is_new(job) ? job : NULL;
}

/* Into the list of its queue that goes with its state, if there is one, and out of it. */
static void link_job(struct model *model, struct job *job)
{
	if (job->state == STATE(QUEUED))
		lane_insert(job_lane(model, job), job, &model->table->index);
	else if (job->state == STATE(WAITING))
		TAILQ_INSERT_TAIL(&job_queue(model, job)->waiting, job, link);
}

static void unlink_job(struct model *model, struct job *job)
{
	if (job_is_in_lane(job))
		lane_remove(job_lane(model, job), job);
	else if (job->state == STATE(WAITING) && !job->verdict)
		TAILQ_REMOVE(&job_queue(model, job)->waiting, job, link);
}

void job_leave_queue(struct model *model, struct job *job)
{
	unlink_job(model, job);
	job_queue(model, job)->in_state[job->state]--;
}

void job_enter_queue(struct model *model, struct job *job)
{
	job_queue(model, job)->in_state[job->state]++;
	if (!job->verdict)
		link_job(model, job);
}

void job_move(struct model *model, struct job *job, Vix__State state)
{
	struct job_table *table = model->table;
	struct lane *lane = job_lane(model, job);

	assert(legal_moves[job->state] & (1U << state));
	OBSERVE(model, moving, job, state);
	unlink_job(model, job);
	if (job_is_new(job)) {
		model->metrics->submitted++;
		table->unsettled--;
	} else {
		table->in_state[job->state]--;
		lane->queue->in_state[job->state]--;
	}
	table->in_state[state]++;
	lane->queue->in_state[state]++;
	job->state = state & 0xf;
	link_job(model, job);
}

static void conclude(struct model *model, struct job_list *list, struct job *job,
		     Vix__State verdict, enum job_cause cause)
{
	if (state_is_final(job->verdict))
		return;
	unlink_job(model, job);
	if (!job->verdict) {
		TAILQ_INSERT_TAIL(list, job, link);
		model->table->unsettled++;
	}
	job->verdict = verdict & 0xf;
	job->cause = cause;
	model_wake(model);
}

void job_conclude(struct model *model, struct job *job, Vix__State verdict, enum job_cause cause)
{
	conclude(model, &model->table->concluded, job, verdict, cause);
}

void job_conclude_in_bulk(struct model *model, struct job *job, Vix__State verdict,
			  enum job_cause cause)
{
	conclude(model, &model->table->concluded_in_bulk, job, verdict, cause);
}

void job_clear_verdict(struct model *model, struct job *job)
{
	job->verdict = STATE(UNSPECIFIED);
	link_job(model, job);
	model->table->unsettled--;
}
