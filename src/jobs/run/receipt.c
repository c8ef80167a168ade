#include "jobs/run/receipt.h"

#include "base/cleanup.h"
#include "jobs/model/queues.h"
#include "jobs/run/crew.h"
#include "jobs/run/run.h"

/* Adds the run's slot and place to the counts, or takes them out while the run changes. */
static void count_slot(const struct run *run, int sign)
{
	struct queue *queue = job_queue(run->runs->model, run->job);
	const bool lends = !TAILQ_EMPTY(&run->receipt.loans);

	if (!lends)
		queue->slots_busy += (uint64_t)sign;
	if (!lends || !run->receipt.borrower)
		queue->slots_taken += (uint64_t)sign;
	if (run->receipt.crew) {
		run->receipt.crew->places_taken += (size_t)sign;
		run->receipt.crew->places_lent += lends ? (size_t)sign : 0;
	}
}

static void set_borrower(struct run *lender, struct run *borrower)
{
	count_slot(lender, -1);
	if (lender->receipt.borrower)
		lender->receipt.borrower->receipt.lender = NULL;
	lender->receipt.borrower = borrower;
	if (borrower)
		borrower->receipt.lender = lender;
	count_slot(lender, 1);
}

void receipt_borrow(struct run *run, struct run *lender)
{
	set_borrower(lender, run);
}

void loan_open(struct loan *loan, struct run *lender, const uint64_t *ids, size_t id_count)
{
	struct holdings *holdings = &lender->runs->holdings;

	*loan = (struct loan){.lender = lender, .ids = ids, .id_count = id_count};
	count_slot(lender, -1);
	if (TAILQ_EMPTY(&lender->receipt.loans)) {
		LIST_INSERT_HEAD(&holdings->lenders, lender, receipt.among_lenders);
		holdings->lender_count++;
	}
	TAILQ_INSERT_TAIL(&lender->receipt.loans, loan, link);
	count_slot(lender, 1);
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
	count_slot(lender, -1);
	TAILQ_REMOVE(&lender->receipt.loans, loan, link);
	if (TAILQ_EMPTY(&lender->receipt.loans)) {
		LIST_REMOVE(lender, receipt.among_lenders);
		lender->runs->holdings.lender_count--;
	}
	count_slot(lender, 1);
}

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

void receipt_grant(struct run *run, struct run *lender)
{
	const struct model *model = run->runs->model;
	struct holdings *holdings = &run->runs->holdings;
	struct receipt *receipt = &run->receipt;

	receipt->granted = true;
	TAILQ_INIT(&receipt->loans);
	holdings->count++;
	receipt->crew = run->executor->uses_crew ? job_crew(model, run->job) : NULL;
	if (receipt->crew && !run->adopted && (receipt->member = crew_take(receipt->crew, receipt)))
		receipt->worker_id = receipt->member->id;
	count_slot(run, 1);
	if (lender && !lender->receipt.borrower &&
	    job_queue(model, lender->job) == job_queue(model, run->job))
		set_borrower(lender, run);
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
	if (receipt->borrower)
		set_borrower(run, NULL);
	if (receipt->lender)
		set_borrower(receipt->lender, NULL);
	count_slot(run, -1);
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
