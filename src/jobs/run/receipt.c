#include "jobs/run/receipt.h"

#include <string.h>

#include "base/cleanup.h"
#include "jobs/model/demand.h"
#include "jobs/model/queues.h"
#include "jobs/run/crew.h"
#include "jobs/run/holds.h"
#include "jobs/run/run.h"

static void count_holds(struct receipt *receipt, int sign)
{
	hold_count(receipt, &receipt->slots, sign);
	for (size_t i = 0; receipt->grant && i < receipt->grant->count; i++)
		hold_count(receipt, &receipt->grant->parts[i].hold, sign);
	if (receipt->crew) {
		receipt->crew->places_taken += (size_t)sign;
		receipt->crew->places_lent += TAILQ_EMPTY(&receipt->loans) ? 0 : (size_t)sign;
	}
}

/* ---- Lending ---- */

void loan_open(struct loan *loan, struct run *lender, const uint64_t *ids, size_t id_count)
{
	struct holdings *holdings = &lender->runs->holdings;

	*loan = (struct loan){.lender = lender, .ids = ids, .id_count = id_count};
	count_holds(&lender->receipt, -1);
	if (TAILQ_EMPTY(&lender->receipt.loans)) {
		LIST_INSERT_HEAD(&holdings->lenders, lender, receipt.among_lenders);
		holdings->lender_count++;
	}
	TAILQ_INSERT_TAIL(&lender->receipt.loans, loan, link);
	count_holds(&lender->receipt, 1);
	model_wake(lender->runs->model);
}

void loan_open_in_worker(struct loan *loan, struct runs *runs, uint64_t worker_id,
			 const uint64_t *ids, size_t id_count)
{
	struct run *run;

	LIST_FOREACH(run, &runs->all, link)
		if (run->receipt.worker_id == worker_id && run->stage == RUN_STARTED)
			break;
	if (run) {
		loan_open(loan, run, ids, id_count);
		return;
	}
	*loan = (struct loan){.unclaimed_in = &runs->holdings,
			      .worker_id = worker_id,
			      .ids = ids,
			      .id_count = id_count};
	TAILQ_INSERT_TAIL(&runs->holdings.unclaimed_loans, loan, link);
}

void receipt_note_worker(struct run *run, uint64_t worker_id)
{
	struct loan *next;

	run->receipt.worker_id = worker_id;
	for (struct loan *loan = TAILQ_FIRST(&run->runs->holdings.unclaimed_loans); loan;
	     loan = next) {
		next = TAILQ_NEXT(loan, link);
		if (loan->worker_id == worker_id) {
			loan_close(loan);
			loan_open(loan, run, loan->ids, loan->id_count);
		}
	}
}

void loan_close(struct loan *loan)
{
	struct run *lender = loan->lender;
	struct holdings *unclaimed_in = TAKE(loan->unclaimed_in);

	if (unclaimed_in)
		TAILQ_REMOVE(&unclaimed_in->unclaimed_loans, loan, link);
	if (!lender)
		return;
	loan->lender = NULL;
	count_holds(&lender->receipt, -1);
	TAILQ_REMOVE(&lender->receipt.loans, loan, link);
	if (TAILQ_EMPTY(&lender->receipt.loans)) {
		LIST_REMOVE(lender, receipt.among_lenders);
		lender->runs->holdings.lender_count--;
	}
	count_holds(&lender->receipt, 1);
}

/* ---- Taking and giving back ---- */

int64_t job_pool_time(const struct model *model, const struct job *job)
{
	const int64_t pace =
		job_handler(model, job) ? model->handlers->entries[job->handler].pace : 0;

	return pace ?: WINDOW_TIME;
}

static struct window *window_of(const struct run *run)
{
	return &run->runs->holdings.windows[job_is_durable(run->job)];
}

void receipt_grant(struct run *run, const struct credit *credit)
{
	const struct model *model = run->runs->model;
	struct holdings *holdings = &run->runs->holdings;
	struct receipt *receipt = &run->receipt;
	struct queue *queue = job_queue(model, run->job);

	receipt->granted = true;
	TAILQ_INIT(&receipt->loans);
	holdings->count++;
	receipt->crew = run->executor->uses_crew ? job_crew(model, run->job) : NULL;
	if (receipt->crew && !run->adopted && (receipt->member = crew_take(receipt->crew, receipt)))
		receipt->worker_id = receipt->member->id;
	receipt->slots = (struct hold){&queue->stock, .amount = job_slots(run->job)};
	count_holds(receipt, 1);
	if (queue->rate.interval && !run->adopted)
		receipt->has_turn = queue->rate.turn_taken = true;
	for (size_t i = 0; credit && i < credit->count; i++)
		receipt_borrow(run, credit->lenders[i]);
	if (run->executor->uses_pool) {
		receipt->pool_time = job_pool_time(model, run->job);
		window_of(run)->time += receipt->pool_time;
		window_of(run)->length++;
	}
	receipt->plugin_call = !run->executor->outlives_daemon && job_runs_plugin(model, run->job);
	if (receipt->plugin_call) {
		holdings->plugin_calls++;
		holdings->trial = run->job->suspect;
	}
}

static void give_back_turn(struct run *run)
{
	run->receipt.has_turn = job_queue(run->runs->model, run->job)->rate.turn_taken = false;
	model_wake(run->runs->model);
}

void receipt_use_turn(struct run *run)
{
	rate_note_start(&job_queue(run->runs->model, run->job)->rate, 0);
	give_back_turn(run);
}

static uint32_t lowest_free_number(const struct queue *queue)
{
	const bool *found = queue->slot_numbers
				    ? memchr(queue->slot_is_used, false, queue->slot_numbers)
				    : NULL;

	return (uint32_t)(found ? (size_t)(found - queue->slot_is_used) : queue->slot_numbers) + 1;
}

bool receipt_take_number(struct run *run, uint32_t number)
{
	struct queue *queue = job_queue(run->runs->model, run->job);

	number = number ?: lowest_free_number(queue);
	if (number > queue->slot_numbers) {
		const size_t count = 2 * (size_t)number;
		bool *longer = reallocarray(queue->slot_is_used, count, sizeof(bool));

		if (!longer)
			return false;
		memset(longer + queue->slot_numbers, false, count - queue->slot_numbers);
		queue->slot_is_used = longer;
		queue->slot_numbers = count;
	}
	queue->slot_is_used[number - 1] = true;
	run->receipt.slot_number = number;
	return true;
}

void receipt_leave_plugin(struct run *run)
{
	struct holdings *holdings = &run->runs->holdings;

	if (!run->receipt.plugin_call)
		return;
	run->receipt.plugin_call = false;
	holdings->plugin_calls--;
	holdings->trial = false;
	model_wake(run->runs->model);
}

void receipt_give_back(struct run *run)
{
	struct receipt *receipt = &run->receipt;

	if (!receipt->granted)
		return;
	while (!TAILQ_EMPTY(&receipt->loans))
		loan_close(TAILQ_FIRST(&receipt->loans));
	if (receipt->has_turn)
		give_back_turn(run);
	receipt_settle_debts(receipt);
	count_holds(receipt, -1);
	if (receipt->slot_number)
		job_queue(run->runs->model, run->job)->slot_is_used[receipt->slot_number - 1] =
			false;
	receipt->slot_number = 0;
	if (receipt->crew)
		crew_give_back(TAKE(receipt->crew), TAKE(receipt->member));
	receipt->worker_id = 0;
	if (receipt->pool_time) {
		window_of(run)->time -= receipt->pool_time;
		window_of(run)->length--;
	}
	receipt_leave_plugin(run);
	receipt->pool_time = 0;
	receipt->granted = false;
	run->runs->holdings.count--;
}
