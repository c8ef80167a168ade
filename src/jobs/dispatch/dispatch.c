#include "jobs/dispatch/dispatch.h"

#include "jobs/dispatch/admission.h"
#include "jobs/dispatch/claims.h"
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
	vix_timer_cancel(&dispatch->rate_timer);
	vix_timer_cancel(&dispatch->ahead.timer);
	vix_timer_cancel(&dispatch->paging.backoff);
	lending_release(&dispatch->lending);
}

static bool admit(struct dispatch *dispatch, struct job *job, const struct credit *credit)
{
	struct runs *runs = dispatch->lifecycle->runs;
	const struct crew *crew = job_crew(runs->model, job);
	const struct grant *of_worker = crew && !job->run ? crew_next_grant(crew) : NULL;
	struct grant *grant = NULL;

	if (job_needs_resources(job)) {
		if (!(grant = claims_choose(runs->model, job, credit)))
			return false;
		job_demand(job)->passed_over = false;
	}
	if (of_worker && !(grant = grant_add_workers(grant, of_worker)))
		return false;
	return run_admit(runs, job, grant, credit, dispatch->now);
}

/* With no obstacle, the job has left its lane or else has one at the next try. */
static enum obstacle try_to_start(struct dispatch *dispatch, struct job *job,
				  const struct credit *credit)
{
	struct runs *runs = dispatch->lifecycle->runs;
	const enum obstacle obstacle = admission_check(runs, job, credit);

	if (obstacle == OBSTACLE_INPUT)
		paging_read(&dispatch->paging, job);
	if (obstacle == OBSTACLE_WORKER_START || obstacle == OBSTACLE_WORKER_DOWN)
		crew_ask(job_crew(runs->model, job),
			 credit ? 1 : job_lane(runs->model, job)->length, job_is_durable(job),
			 credit);
	if (obstacle)
		return obstacle;
	if (job_is_overdue(job))
		job_place(dispatch->lifecycle, job);
	else if (!admit(dispatch, job, credit))
		shortage_note(&runs->shortage, SHORTAGE_FOR_ALL, "out of memory");
	return OBSTACLE_NONE;
}

/* Of `next`, which may be NULL, and the jobs in lanes that are not blocked: whose turn it is. */
static struct job *next_in_turn(const struct dispatch *dispatch, const struct queue *queue,
				struct job *next)
{
	const struct lane *lane;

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

static void block_all_lanes(const struct dispatch *dispatch, const struct queue *queue)
{
	struct lane *lane;

	LIST_FOREACH(lane, &queue->occupied, among_occupied)
		lane->blocked_in = dispatch->pass;
}

/* Starts the first job of a lane, or else blocks what has to wait behind it. */
static void take_turn(struct dispatch *dispatch, struct job *job)
{
	struct lane *lane = job_lane(dispatch->lifecycle->model, job);
	const enum obstacle obstacle = try_to_start(dispatch, job, NULL);

	if (!obstacle)
		return;
	lane->blocked_in = dispatch->pass;
	if (obstacle == OBSTACLE_SLOT || obstacle == OBSTACLE_RATE ||
	    obstacle == OBSTACLE_THREADS || obstacle == OBSTACLE_WORKER_BUSY)
		ahead_refill(&dispatch->ahead, lane, dispatch->now);
	/* A wide job holds up others only by its claim. */
	if ((obstacle == OBSTACLE_SLOT && job_slots(job) == 1) || obstacle == OBSTACLE_RATE ||
	    obstacle == OBSTACLE_PAUSE)
		block_all_lanes(dispatch, lane->queue);
	if (obstacle == OBSTACLE_INPUT || obstacle == OBSTACLE_CHANGE)
		block_lanes_behind_input(dispatch, lane->queue);
	if (obstacle == OBSTACLE_RESOURCE && queue_offers_turn(lane->queue))
		job_demand(job)->passed_over = true;
}

/* Queues whose jobs have demands share resources, so their jobs take turns as if in one queue. */
static void dispatch_rivals(struct dispatch *dispatch)
{
	const struct queues *queues = dispatch->lifecycle->model->queues;

	while (!LIST_EMPTY(&queues->rivals)) {
		struct job *next = NULL;

		for (size_t i = 0; i < queues->count; i++)
			if (queues->all[i]->rival_count > 0)
				next = next_in_turn(dispatch, queues->all[i], next);
		if (!next)
			return;
		take_turn(dispatch, next);
	}
}

static void dispatch_queue(struct dispatch *dispatch, const struct queue *queue)
{
	struct job *job;

	while ((job = next_in_turn(dispatch, queue, NULL)))
		take_turn(dispatch, job);
}

static bool start_borrower(void *data, struct job *job, const struct credit *credit)
{
	return try_to_start(data, job, credit) == OBSTACLE_NONE;
}

/* A job whose demand cannot be met is waiting, and so holds up no other. */
static void review_demands(struct lifecycle *lifecycle)
{
	struct resources *resources = lifecycle->model->resources;
	struct job_index *index = &lifecycle->model->table->index;
	size_t position = index_position(index, 0);
	struct job *job;

	resources->changed = false;
	while (resources->demanded && (job = index_next(index, &position)))
		if (job_demand(job) && !job_is_new(job) && job->state != STATE(RUNNING))
			job_place(lifecycle, job);
}

/* A job that was given a slot but has not begun must not begin in one that has been taken away. */
static void review_slots(struct runs *runs)
{
	const struct queues *queues = runs->model->queues;

	for (size_t i = 0; i < queues->count; i++)
		if (queues->all[i]->stock.taken > queue_capacity(queues->all[i]))
			runs_take_back(runs, queues->all[i]);
}

static void look_again(struct vix_timer *timer)
{
	model_wake(CONTAINER_OF(timer, struct dispatch, rate_timer)->lifecycle->model);
}

/*
 * Wakes the scheduler for the first turn of a rate that had not come as the pass began, and also a
 * little before that, to record the start ahead.
 */
static void await_turns(struct dispatch *dispatch, int64_t began)
{
	const struct model *model = dispatch->lifecycle->model;
	int64_t first = FOREVER;

	for (size_t i = 0; i < model->queues->count; i++) {
		const struct queue *queue = model->queues->all[i];

		if (!queue->rate.interval || LIST_EMPTY(&queue->occupied))
			continue;

		const int64_t turn = rate_next_turn(&queue->rate);

		if (turn > began && turn != FOREVER)
			first = MIN(first, turn - AHEAD_TIME > began ? turn - AHEAD_TIME : turn);
	}
	if (first != FOREVER)
		vix_timer_start_at_boottime(model->context, &dispatch->rate_timer, first,
					    look_again, NULL);
}

void dispatch_all(struct dispatch *dispatch)
{
	const struct model *model = dispatch->lifecycle->model;
	const struct queues *queues = model->queues;

	if (model->resources->changed) {
		review_slots(dispatch->lifecycle->runs);
		review_demands(dispatch->lifecycle);
	}
	if (model->table->in_state[STATE(QUEUED)] == 0)
		return;

	const int64_t began = clock_boottime();

	dispatch->pass++;
	dispatch->now = clock_wall();
	dispatch_rivals(dispatch);
	/* The queues take turns at being first, since they share the pool. */
	for (size_t i = 0, first = dispatch->pass % queues->count; i < queues->count; i++)
		dispatch_queue(dispatch, queues->all[(first + i) % queues->count]);
	lending_find_borrowers(&dispatch->lending, start_borrower, dispatch);
	await_turns(dispatch, began);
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
