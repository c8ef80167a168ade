/*
 * What admitted attempts hold. Each has a receipt for it, which is given back in one place.
 *
 * Slots of its queue, and a grant of resources. While a job waits for other jobs it lends them all
 * that: they may run with it, and what is lent then counts once. dispatch/lending.c chooses them.
 *
 * A place in a worker's crew, and a member to run it (run/crew.h). The place is lent as the slot
 * is, but to no borrower in particular.
 *
 * Its queue's turn, if that has a rate, until it starts.
 *
 * A share of the pool's window. That takes a call for each thread, and beyond this only about two
 * milliseconds of work a thread. So quick calls travel in batches, while slow ones stay in their
 * queues, where priority, `pause` and `clear` reach them.
 */
#ifndef JOBS_RUN_RECEIPT_H
#define JOBS_RUN_RECEIPT_H

#include "jobs/model/job.h"
#include "jobs/model/model.h"
#include "jobs/run/grant.h"

#define WINDOW_TIME (2 * MILLISECOND)

enum {
	WINDOW_LENGTH = 1024
};

struct run;
struct runs;

/* One request in which a running job waits for other jobs. It starts zeroed. */
struct loan {
	struct run *lender; /* NULL unless it is open */
	TAILQ_ENTRY(loan) link;
	struct holdings *unclaimed_in; /* while it waits for its lender to be found; or NULL */
	uint64_t worker_id;
	const uint64_t *ids; /* borrowed */
	size_t id_count;     /* zero if it waits for all jobs */
};

struct receipt {
	bool granted;
	bool plugin_call;  /* it counts among them */
	int64_t pool_time; /* in the window; zero if it is not there */

	struct crew *crew;     /* in which it has a place, or NULL */
	struct member *member; /* NULL if it is adopted, or its process has gone */
	uint64_t worker_id;    /* of that process, or zero */

	bool has_turn;
	struct hold slots;
	uint32_t slot_number; /* or zero */
	struct grant *grant;  /* or NULL; the run owns it, and it outlasts the receipt */

	LIST_HEAD(, debt) owed;	 /* to it */
	LIST_HEAD(, debt) owing; /* by it */
	TAILQ_HEAD(, loan) loans;
	LIST_ENTRY(run) among_lenders; /* while it has loans */
};

/* The lenders that wait for a job which is to start. */
struct credit {
	struct run *const *lenders;
	size_t count;
	bool of_all;	/* instead: suppose that every lender does */
	bool overtakes; /* nothing is set aside for earlier jobs, or reserved for workers */
};

struct window {
	size_t length;
	int64_t time;
};

struct holdings {
	size_t count; /* of receipts */
	LIST_HEAD(, run) lenders;
	size_t lender_count;
	TAILQ_HEAD(, loan) unclaimed_loans;

	size_t threads;
	struct window windows[2]; /* `submit` jobs have their own, which no slow disk holds up */
	size_t plugin_calls;
	bool trial; /* the one plugin call is a suspect */
};

/* How long the pool is expected to take for a call. */
int64_t job_pool_time(const struct model *model, const struct job *job);

/* Takes the job's slots and the run's grant. The credit may be NULL. */
void receipt_grant(struct run *run, const struct credit *credit);

/* For a run that has the turn, as it starts. */
void receipt_use_turn(struct run *run);

/* Takes that slot number, or with zero the lowest that is free. False if there is no memory. */
bool receipt_take_number(struct run *run, uint32_t number);

/* Harmless if none was granted. It closes the run's loans. */
void receipt_give_back(struct run *run);

/* The run no longer counts among the plugin calls, which ends its trial if it had one. */
void receipt_leave_plugin(struct run *run);

void loan_open(struct loan *loan, struct run *lender, const uint64_t *ids, size_t id_count);

/*
 * The same for a client that is part of a worker. If no attempt is known to run there, the loan
 * opens when receipt_note_worker says that an adopted one does.
 */
void loan_open_in_worker(struct loan *loan, struct runs *runs, uint64_t worker_id,
			 const uint64_t *ids, size_t id_count);
void receipt_note_worker(struct run *run, uint64_t worker_id);

/* Harmless if it is not open. */
void loan_close(struct loan *loan);

#endif
