#include "jobs/dispatch/lending.h"

#include "base/cleanup.h"
#include "jobs/dispatch/admission.h"
#include "jobs/lifecycle/dependencies.h"
#include "jobs/model/keys.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/run/crew.h"
#include "jobs/run/run.h"

#define PAUSE_FOR_EACH_JOB MICROSECOND /* of a search that finds nothing */

enum {
	SHORT_SEARCH = 256 /* jobs; it needs no pause, and ends with the best that it has found */
};

/* A breadth-first walk from one lender along what waits for what. */
struct search {
	struct lending *lending;
	struct run *lender;
	const struct queue *queue;
	struct job *queued;   /* the first in turn of those that could start in the slot */
	struct run *running;  /* one that could move there from a slot of its own */
	struct job *unserved; /* one that could start but for a worker's process */
	bool for_slot;	      /* otherwise only for places in crews */
	bool failed;
};

static bool could_start(struct search *search, struct job *job)
{
	const enum obstacle obstacle = admission_check(search->lending->runs, job, search->lender);

	if (obstacle == OBSTACLE_WORKER_START || obstacle == OBSTACLE_WORKER_DOWN)
		search->unserved = job;
	return obstacle == OBSTACLE_NONE || obstacle == OBSTACLE_INPUT;
}

/* Only a newer job moves, or jobs that each wait for the one before would all come to be alive. */
static void consider(struct search *search, struct job *job)
{
	if (job_is_in_lane(job)) {
		if ((!search->queued || job_comes_before(job, search->queued)) &&
		    could_start(search, job))
			search->queued = job;
	} else if (job->run && job->run->receipt.granted && !job->run->receipt.lender &&
		   job->id > search->lender->id) {
		search->running = job->run;
	}
}

static bool may_use_lent_place(const struct model *model, const struct job *job)
{
	const struct crew *crew = job_crew(model, job);

	return crew && crew->places_lent > 0 && job_is_in_lane(job);
}

static bool make_room(struct lending *lending)
{
	if (lending->count < lending->capacity)
		return true;

	const size_t capacity = MAX(2 * lending->capacity, (size_t)SHORT_SEARCH);
	struct job **reached = reallocarray(lending->reached, capacity, sizeof(struct job *));

	if (!reached)
		return false;
	lending->reached = reached;
	lending->capacity = capacity;
	return true;
}

/* Takes NULL for a job that has finished. Returns whether the search goes on. */
static bool reach(struct search *search, struct job *job)
{
	struct lending *lending = search->lending;

	if (job && !job->reached && !job->verdict && !(search->failed = !make_room(lending))) {
		job->reached = true;
		lending->reached[lending->count++] = job;
		if ((search->for_slot && job_queue(lending->runs->model, job) == search->queue) ||
		    may_use_lent_place(lending->runs->model, job))
			consider(search, job);
	}
	return !search->failed && !(search->queued && lending->count >= SHORT_SEARCH);
}

static bool follow_loan(struct search *search, const struct loan *loan)
{
	const struct lane *lane;

	if (loan->id_count == 0)
		LIST_FOREACH(lane, &search->queue->occupied, among_occupied)
			if (!reach(search, lane_next(lane, NULL)))
				return false;
	for (size_t i = 0; i < loan->id_count; i++)
		if (!reach(search, job_find(search->lending->runs->model, loan->ids[i])))
			return false;
	return true;
}

static bool follow_loans(struct search *search, const struct run *run)
{
	const struct loan *loan;

	TAILQ_FOREACH(loan, &run->receipt.loans, link)
		if (!follow_loan(search, loan))
			return false;
	return true;
}

static bool follow_dependencies(struct search *search, const struct job_extra *extra)
{
	for (uint32_t i = 0; extra->unmet_count > 0 && i < extra->dependency_count; i++)
		if (!reach(search, dependency_needed_job(&extra->dependencies[i])))
			return false;
	return true;
}

static bool follow_slots(struct search *search, const struct queue *queue)
{
	const struct runs *runs = search->lending->runs;
	const struct run *holder;

	if (queue == search->queue || queue->slots_busy > 0 ||
	    queue_has_room(queue, queue->slots_taken))
		return true;
	LIST_FOREACH(holder, &runs->holdings.lenders, receipt.among_lenders)
		if (job_queue(runs->model, holder->job) == queue && !reach(search, holder->job))
			return false;
	return true;
}

static bool follow(struct search *search, const struct job *job)
{
	if (job->state == STATE(RUNNING))
		return follow_loans(search, job->run);
	if (job->state == STATE(QUEUED))
		return follow_slots(search, job_queue(search->lending->runs->model, job));
	if (job_key(job) && !reach(search, key_owner(job_key(job))))
		return false;
	return !job->extra || follow_dependencies(search, job->extra);
}

static bool wants_borrower(const struct run *lender);

static struct search search_from(struct lending *lending, struct run *lender)
{
	struct search search = {
		.lending = lending,
		.lender = lender,
		.queue = job_queue(lending->runs->model, lender->job),
		.for_slot = wants_borrower(lender),
	};
	bool goes_on;

	lending->count = 0;
	goes_on = reach(&search, lender->job);
	for (size_t next = 0; goes_on && next < lending->count; next++)
		goes_on = follow(&search, lending->reached[next]);
	for (size_t i = 0; i < lending->count; i++)
		lending->reached[i]->reached = false;
	return search;
}

static bool wants_borrower(const struct run *lender)
{
	const struct queue *queue = job_queue(lender->runs->model, lender->job);

	return !lender->receipt.borrower && !LIST_EMPTY(&queue->occupied) && !queue->paused &&
	       !queue_has_room(queue, queue->slots_taken) &&
	       queue_has_room(queue, queue->slots_busy);
}

static void search_again(struct vix_timer *timer)
{
	model_wake(CONTAINER_OF(timer, struct lending, timer)->runs->model);
}

/* Returns how many jobs it looked at in vain. */
static size_t fill_slot(struct lending *lending, struct run *lender, borrower_function *start,
			void *data)
{
	const struct search search = search_from(lending, lender);

	if (search.unserved && !search.queued)
		start(data, search.unserved, lender);
	if (search.queued) {
		start(data, search.queued, lender);
	} else if (search.running) {
		receipt_borrow(search.running, lender);
		model_wake(lending->runs->model);
	} else if (search.failed) {
		shortage_note(&lending->runs->shortage, SHORTAGE_FOR_ALL, "out of memory");
	}
	return search.queued || search.running ? 0 : lending->count;
}

void lending_fill_slots(struct lending *lending, borrower_function *start, void *data)
{
	const struct holdings *holdings = &lending->runs->holdings;
	struct run *lender;
	size_t in_vain = 0;

	if (holdings->lender_count == 0)
		return;

	const int64_t pause = lending->next_search - clock_monotonic();

	if (pause > 0) {
		vix_timer_start(lending->runs->model->context, &lending->timer, pause, search_again,
				NULL);
		return;
	}
	LIST_FOREACH(lender, &holdings->lenders, receipt.among_lenders)
		if (wants_borrower(lender) || lender->receipt.crew)
			in_vain += fill_slot(lending, lender, start, data);
	if (in_vain > SHORT_SEARCH)
		lending->next_search = clock_after((int64_t)in_vain * PAUSE_FOR_EACH_JOB);
}

void lending_release(struct lending *lending)
{
	vix_timer_cancel(&lending->timer);
	free(TAKE(lending->reached));
}
