#include "jobs/dispatch/lending.h"

#include "base/cleanup.h"
#include "jobs/dispatch/admission.h"
#include "jobs/dispatch/claims.h"
#include "jobs/lifecycle/dependencies.h"
#include "jobs/model/keys.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/run/crew.h"
#include "jobs/run/holds.h"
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
	struct credit credit;	  /* of that lender alone */
	const struct job *sought; /* if it only asks whether the lender waits for this one */

	struct job *queued;   /* the first in turn of those that could start with the credit */
	struct job *joint;    /* likewise, but only with that of other lenders too */
	struct run *running;  /* one that could borrow what it now holds by itself */
	struct job *unserved; /* one that could start but for a worker's process */
	bool found;
	bool failed;
};

static bool lacks_process(enum obstacle obstacle)
{
	return obstacle == OBSTACLE_WORKER_START || obstacle == OBSTACLE_WORKER_DOWN;
}

static bool lets_start(enum obstacle obstacle)
{
	return obstacle == OBSTACLE_NONE || obstacle == OBSTACLE_INPUT;
}

static bool may_gain(const struct search *search, const struct job *job)
{
	const struct model *model = search->lending->runs->model;
	const struct crew *crew = job_crew(model, job);

	return job_queue(model, job) == search->queue || job_demand(job) ||
	       search->credit.overtakes || (crew && (crew->places_lent > 0 || crew->reserved));
}

static bool could_start_with_all(const struct search *search, const struct job *job)
{
	const struct credit of_all = {.of_all = true, .overtakes = search->credit.overtakes};
	const enum obstacle obstacle = admission_check(search->lending->runs, job, &of_all);

	return lets_start(obstacle) || lacks_process(obstacle);
}

static void consider_queued(struct search *search, struct job *job)
{
	if (!may_gain(search, job) || (search->queued && job_comes_before(search->queued, job)))
		return;

	const enum obstacle obstacle = admission_check(search->lending->runs, job, &search->credit);

	if (lets_start(obstacle))
		search->queued = job;
	else if (lacks_process(obstacle))
		search->unserved = job;
	else if (job_demand(job) && (!search->joint || job_comes_before(job, search->joint)) &&
		 could_start_with_all(search, job))
		search->joint = job;
}

/* Only a newer job moves, or jobs that each wait for the one before would all come to be alive. */
static void consider(struct search *search, struct job *job)
{
	if (search->sought)
		search->found = job == search->sought;
	else if (job_is_in_lane(job))
		consider_queued(search, job);
	else if (job->run && job->run->receipt.granted && job->id > search->lender->id &&
		 receipt_can_borrow(job->run, search->lender))
		search->running = job->run;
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
		consider(search, job);
	}
	return !search->failed && !search->found &&
	       !(search->queued && lending->count >= SHORT_SEARCH);
}

/* Of all jobs, those that may have a use for what the lender holds. */
static bool follow_all(struct search *search)
{
	const struct lane *lane;

	LIST_FOREACH(lane, &search->queue->occupied, among_occupied)
		if (!reach(search, lane_next(lane, NULL)))
			return false;
	LIST_FOREACH(lane, &search->lending->runs->model->queues->rivals, among_rivals)
		if (!reach(search, lane_next(lane, NULL)))
			return false;
	return true;
}

static bool follow_loan(struct search *search, const struct loan *loan)
{
	if (loan->id_count == 0)
		return follow_all(search);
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

static bool follow_holders(struct search *search, const struct stock *stock)
{
	struct run *holder;

	LIST_FOREACH(holder, &search->lending->runs->holdings.lenders, receipt.among_lenders)
		if (receipt_find_hold(&holder->receipt, stock) && !reach(search, holder->job))
			return false;
	return true;
}

/* If lenders alone hold what a queued job lacks, then it waits for them. */
static bool follow_slots(struct search *search, const struct job *job)
{
	const struct queue *queue = job_queue(search->lending->runs->model, job);

	return queue->stock.busy > 0 ||
	       queue_free_slots(queue) + credit_in(&search->credit, &queue->stock) >=
		       job_slots(job) ||
	       follow_holders(search, &queue->stock);
}

/* Likewise. */
static bool follow_need(struct search *search, const struct need *need)
{
	const struct supply *supply = need->resource->supply;

	for (size_t i = 0; i < supply->count; i++)
		if (supply->offers[i].item->stock.busy > 0)
			return true;
	if (need_fits(need, &search->credit))
		return true;
	for (size_t i = 0; i < supply->count; i++)
		if (!follow_holders(search, &supply->offers[i].item->stock))
			return false;
	return true;
}

static bool follow_needs(struct search *search, const struct job *job)
{
	const struct demand *demand = job_demand(job);

	for (size_t i = 0; demand && i < demand->count; i++)
		if (!follow_need(search, &demand->needs[i]))
			return false;
	return true;
}

static bool follow(struct search *search, const struct job *job)
{
	if (job->state == STATE(RUNNING))
		return follow_loans(search, job->run);
	if (job->state == STATE(QUEUED))
		return follow_slots(search, job) && follow_needs(search, job);
	if (job_key(job) && !reach(search, key_owner(job_key(job))))
		return false;
	return !job->extra || follow_dependencies(search, job->extra);
}

/* The credit of the result points to `*lender`. */
static struct search search_from(struct lending *lending, struct run *const *lender,
				 const struct job *sought)
{
	const struct model *model = lending->runs->model;
	struct search search = {
		.lending = lending,
		.lender = *lender,
		.queue = job_queue(model, (*lender)->job),
		.credit = {lender, 1, .overtakes = claims_wait_for(model, *lender)},
		.sought = sought,
	};
	bool goes_on;

	lending->count = 0;
	goes_on = reach(&search, search.lender->job);
	for (size_t next = 0; goes_on && next < lending->count; next++)
		goes_on = follow(&search, lending->reached[next]);
	for (size_t i = 0; i < lending->count; i++)
		lending->reached[i]->reached = false;
	lending->looked_at += lending->count;
	return search;
}

static bool slots_are_wanted(const struct queue *queue)
{
	return !LIST_EMPTY(&queue->occupied) && !queue->paused &&
	       (queue_free_slots(queue) == 0 || queue->rival_count > 0) &&
	       queue->stock.busy < queue_capacity(queue);
}

static bool resource_is_wanted(const struct model *model, const struct resource *resource)
{
	const struct lane *lane;

	LIST_FOREACH(lane, &model->queues->rivals, among_rivals)
		if (demand_amount(lane->key.demand, resource) > 0)
			return true;
	return false;
}

static bool wants_borrower(const struct run *lender)
{
	const struct model *model = lender->runs->model;
	const struct receipt *receipt = &lender->receipt;

	for (size_t i = 0; receipt->grant && i < receipt->grant->count; i++) {
		const struct grant_part *part = &receipt->grant->parts[i];

		if (part->hold.lent < part->hold.amount &&
		    (part->item->reserved > 0 || resource_is_wanted(model, part->item->resource)))
			return true;
	}
	return receipt->crew || (receipt->slots.lent < receipt->slots.amount &&
				 slots_are_wanted(job_queue(model, lender->job)));
}

static void search_again(struct vix_timer *timer)
{
	model_wake(CONTAINER_OF(timer, struct lending, timer)->runs->model);
}

static bool lack_memory(struct lending *lending)
{
	shortage_note(&lending->runs->shortage, SHORTAGE_FOR_ALL, "out of memory");
	return false;
}

/* The credit of all lenders that wait for the job, listed in `lenders`. False without memory. */
static bool gather_credit(struct lending *lending, const struct job *job, struct run **lenders,
			  struct credit *credit)
{
	struct run *lender;

	*credit = (struct credit){.lenders = lenders};
	LIST_FOREACH(lender, &lending->runs->holdings.lenders, receipt.among_lenders) {
		if (!wants_borrower(lender))
			continue;

		const struct search search = search_from(lending, &lender, job);

		if (search.failed)
			return false;
		if (search.found) {
			lenders[credit->count++] = lender;
			credit->overtakes |= search.credit.overtakes;
		}
	}
	return true;
}

static bool lend_together(struct lending *lending, struct job *job, borrower_function *start,
			  void *data)
{
	struct run **lenders = calloc(lending->runs->holdings.lender_count, sizeof(struct run *));
	struct credit credit;
	const bool started = lenders && gather_credit(lending, job, lenders, &credit)
				     ? start(data, job, &credit)
				     : lack_memory(lending);

	free(lenders);
	return started;
}

/* Returns whether it found a borrower. */
static bool lend(struct lending *lending, struct run *lender, borrower_function *start, void *data)
{
	const struct search search = search_from(lending, &lender, NULL);

	if (search.queued)
		return start(data, search.queued, &search.credit);
	if (search.unserved)
		start(data, search.unserved, &search.credit);
	if (search.running) {
		model_wake(lending->runs->model);
		return receipt_borrow(search.running, lender) || lack_memory(lending);
	}
	if (search.joint)
		return lend_together(lending, search.joint, start, data);
	return search.failed && lack_memory(lending);
}

void lending_find_borrowers(struct lending *lending, borrower_function *start, void *data)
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
	LIST_FOREACH(lender, &holdings->lenders, receipt.among_lenders) {
		do
			lending->looked_at = 0;
		while (wants_borrower(lender) && lend(lending, lender, start, data));
		in_vain += lending->looked_at;
	}
	if (in_vain > SHORT_SEARCH)
		lending->next_search = clock_after((int64_t)in_vain * PAUSE_FOR_EACH_JOB);
}

void lending_release(struct lending *lending)
{
	vix_timer_cancel(&lending->timer);
	free(TAKE(lending->reached));
}
