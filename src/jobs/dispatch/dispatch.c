#include "jobs/dispatch/dispatch.h"

#include "jobs/dispatch/admission.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/run/crew.h"
#include "jobs/run/run.h"

void dispatch_init(struct dispatch *dispatch, struct lifecycle *lifecycle)
{
	*dispatch = (struct dispatch){
		.lifecycle = lifecycle,
		.ahead = {.runs = lifecycle->runs},
		.lending = {.runs = lifecycle->runs},
		.paging = {.model = lifecycle->model},
	};
}

void dispatch_release(struct dispatch *dispatch)
{
	vix_timer_cancel(&dispatch->ahead.timer);
	vix_timer_cancel(&dispatch->paging.backoff);
	lending_release(&dispatch->lending);
}

/* With no obstacle, the job has left its lane or else has one at the next try. */
static enum obstacle try_to_start(struct dispatch *dispatch, struct job *job, struct run *lender)
{
	struct runs *runs = dispatch->lifecycle->runs;
	const enum obstacle obstacle = admission_check(runs, job, lender);

	if (obstacle == OBSTACLE_INPUT)
		paging_read(&dispatch->paging, job);
	if (obstacle == OBSTACLE_WORKER_START || obstacle == OBSTACLE_WORKER_DOWN)
		crew_ask(job_crew(runs->model, job),
			 lender ? 1 : job_lane(runs->model, job)->length, job_is_durable(job),
			 lender);
	if (obstacle)
		return obstacle;
	if (job_is_overdue(job))
		job_place(dispatch->lifecycle, job);
	else if (!run_admit(runs, job, lender, dispatch->now))
		shortage_note(&runs->shortage, SHORTAGE_FOR_ALL, "out of memory");
	return OBSTACLE_NONE;
}

/* The job whose turn it is in the lanes that are not blocked, or NULL. */
static struct job *next_in_turn(const struct dispatch *dispatch, const struct queue *queue)
{
	const struct lane *lane;
	struct job *next = NULL;

	LIST_FOREACH(lane, &queue->occupied, among_occupied) {
		struct job *first =
			lane->blocked_in != dispatch->pass ? lane_next(lane, NULL) : NULL;

		if (first && (!next || job_comes_before(first, next)))
			next = first;
	}
	return next;
}

/* Nothing overtakes a job that waits for the disk, but `submit` calls, which need no disk. */
static void block_lanes_behind_input(const struct dispatch *dispatch, const struct queue *queue)
{
	struct lane *lane;

	LIST_FOREACH(lane, &queue->occupied, among_occupied)
		if (lane->key.durable ||
		    dispatch->lifecycle->runs->executors[lane->key.kind]->outlives_daemon)
			lane->blocked_in = dispatch->pass;
}

static void dispatch_queue(struct dispatch *dispatch, const struct queue *queue)
{
	struct job *job;

	while ((job = next_in_turn(dispatch, queue))) {
		struct lane *lane = job_lane(dispatch->lifecycle->model, job);
		const enum obstacle obstacle = try_to_start(dispatch, job, NULL);

		if (obstacle == OBSTACLE_SLOT || obstacle == OBSTACLE_THREADS ||
		    obstacle == OBSTACLE_WORKER_BUSY)
			ahead_refill(&dispatch->ahead, lane, dispatch->now);
		if (obstacle == OBSTACLE_SLOT || obstacle == OBSTACLE_PAUSE)
			return;
		if (obstacle == OBSTACLE_INPUT || obstacle == OBSTACLE_CHANGE)
			block_lanes_behind_input(dispatch, queue);
		if (obstacle)
			lane->blocked_in = dispatch->pass;
	}
}

static void start_borrower(void *data, struct job *job, struct run *lender)
{
	try_to_start(data, job, lender);
}

void dispatch_all(struct dispatch *dispatch)
{
	const struct model *model = dispatch->lifecycle->model;
	const struct queues *queues = model->queues;

	if (model->table->in_state[STATE(QUEUED)] == 0)
		return;
	dispatch->pass++;
	dispatch->now = clock_wall();
	/* The queues take turns at being first, since they share the pool. */
	for (size_t i = 0, first = (size_t)dispatch->pass % queues->count; i < queues->count; i++)
		dispatch_queue(dispatch, queues->all[(first + i) % queues->count]);
	lending_fill_slots(&dispatch->lending, start_borrower, dispatch);
}

bool dispatch_has_backlog(const struct dispatch *dispatch, unsigned ignored)
{
	const struct queues *queues = dispatch->lifecycle->model->queues;
	const struct lane *lane;

	for (size_t i = 0; i < queues->count; i++)
		LIST_FOREACH(lane, &queues->all[i]->occupied, among_occupied)
			if (!(ignored & 1U << admission_check(dispatch->lifecycle->runs,
							      lane_next(lane, NULL), NULL)))
				return true;
	return false;
}
