/*
 * The store's side of `retry`: records become unfinished jobs again, and so do the jobs that were
 * skipped because of them.
 *
 * It goes in bounded steps and by rising id, so that a job comes back after all that it needs, and
 * only once. One that an edit has made need a newer job may be skipped anew, and come back again.
 * The dependents that are still to come back are listed in the store, so the next daemon
 * can finish what a crash has cut short.
 */
#ifndef JOBS_REQUESTS_REVIVAL_H
#define JOBS_REQUESTS_REVIVAL_H

#include "jobs/requests/amendment.h"
#include "jobs/requests/tally.h"

struct revival_position {
	size_t named; /* the next of those */
	struct record_position selected;
};

struct revival {
	uint64_t first_list; /* the numbers of its lists in the store; it adds to the last */
	uint64_t last_list;
	struct tally_entry *named; /* each gets `done`, or an objection */
	size_t named_count;
	const struct record_filter *filter; /* instead: the records that it selects; or NULL */
	uint64_t room;			    /* for more unfinished jobs */
	struct amendment *amendment;	    /* of the named or selected jobs; or NULL */
	struct revival_position position;

	/* What a step has come to. Each try of its transaction makes this afresh. */
	struct revival_step {
		struct revival_position position;
		bool last;
		bool left_out; /* some job, for want of room */
		size_t cost;
		size_t count;
		struct stored_job jobs[TALLY_STEP];
		size_t refusal_count; /* of the amendment; those entries are `done` */
		struct refusal *refusals[TALLY_STEP];

		struct selected_records {
			struct record_ids found;
			size_t next;
			struct record_position end; /* of the search that found them */
		} selected;
	} step;
	struct arena arena; /* of those jobs */
};

/* On the store thread, within a transaction. */
bool revival_take_step(struct revival *revival, struct database *database, struct problem *problem);

#endif
