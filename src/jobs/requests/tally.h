/*
 * The answer to a request about several jobs: a count, and a refusal for each that was left alone.
 * Jobs that are named by their ids alone are its entries. Otherwise it has a selection, and a job
 * to which the request does not apply is not selected.
 */
#ifndef JOBS_REQUESTS_TALLY_H
#define JOBS_REQUESTS_TALLY_H

#include "jobs/requests/selection.h"
#include "jobs/requests/ticket.h"
#include "proto/arena.h"

enum {
	TALLY_STEP = 256 /* jobs that one store task deals with, so that others get their turn */
};

enum presence {
	ABSENT,
	UNFINISHED,
	FINISHED,
};

struct tally_entry {
	uint64_t id;
	enum presence stored;
	bool done;	       /* the request has had its effect on it */
	const char *objection; /* for the request's own use */
};

/* The records that one step deals with. */
struct record_ids {
	size_t count;
	uint64_t ids[TALLY_STEP];
};

/* A job_visitor that fills a struct record_ids. */
bool record_ids_add(void *data, const struct stored_job *job, const struct stored_ending *ending);

struct tally {
	struct store_task task; /* for the request's own use */
	struct ticket *ticket;
	struct arena arena;
	Vix__Tally message;
	bool selects;
	struct selection selection;  /* of no job that came after the request */
	struct tally_entry *entries; /* by rising id, each once */
	size_t entry_count;
	size_t step_start; /* the entries of the present step */
	size_t step_end;
	bool cut_short;	    /* by an exit, or for want of memory */
	uint64_t forgotten; /* a job for lack of which a step failed, or zero */
};

/*
 * Takes a request's ids, or its selection if that is not NULL. On failure the ticket has been
 * refused, and there is nothing to release.
 */
bool tally_init(struct tally *tally, struct ticket *ticket, const uint64_t *ids, size_t count,
		const Vix__Selection *selection);

/* False if the present step was the last. */
bool tally_next_step(struct tally *tally);

/* Finds out what the store holds of an entry. */
bool tally_look_up(struct tally_entry *entry, struct database *database, struct problem *problem);

/* The same for the store and the memory together, once the store has been asked. */
enum presence tally_presence(const struct tally *tally, const struct tally_entry *entry);

/* "job ID TEXT", or if the job is absent, why it is. At most once for each entry. */
void tally_refuse(struct tally *tally, const struct tally_entry *entry, const char *text);

/* Of a selection, only the first MAX_PAGE_LENGTH are kept. */
void tally_add_refusal(struct tally *tally, const struct refusal *refusal);

/* Sends the tally, or the failure if there is one, and releases the tally. */
void tally_answer(struct tally *tally, const struct store_failure *failure);

#endif
