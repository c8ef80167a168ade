/* The unfinished jobs. States and verdicts change only here, which keeps lanes and counts right. */
#ifndef JOBS_MODEL_TABLE_H
#define JOBS_MODEL_TABLE_H

#include "base/spares.h"
#include "jobs/model/index.h"
#include "jobs/model/job.h"
#include "jobs/model/model.h"

struct job_table {
	struct job_index index;
	struct key *keys;
	void *labels;
	uint64_t in_state[STATE_COUNT]; /* for a final state, since the process began */
	uint64_t unsettled;		/* jobs that are new, have a verdict or are changing */

	/* Jobs whose verdict has yet to be carried out. */
	struct job_list concluded;
	struct job_list concluded_in_bulk;

	struct assorted_spares spares; /* for what each job allocates */
	size_t held_bytes;	       /* of all work and dependencies in memory */
	size_t input_bytes;	       /* of that, what could be paged out */
	size_t peak_bytes;	       /* the most held since the heap was last trimmed */
};

void table_init(struct job_table *table);

/* Every job has been removed. */
void table_release(struct job_table *table);

/* A new job, with no work and no lane yet. NULL if there is no memory. */
struct job *table_add(struct job_table *table, uint64_t id, Vix__Verb verb, int64_t submitted_at);

/* Frees a job that is in no list, and that holds nothing but its extra and its key. */
void table_remove(struct job_table *table, struct job *job);

/* An accepted job, or NULL. */
struct job *job_find(const struct model *model, uint64_t id);

/* Between these two an accepted job may be given another lane or rank. */
void job_leave_queue(struct model *model, struct job *job);
void job_enter_queue(struct model *model, struct job *job);

/* The only way in which a state changes. */
void job_move(struct model *model, struct job *job, Vix__State state);

/*
 * Gives the job a final state as its verdict, or after a run `waiting` or `queued`. Only one of
 * those two can be replaced. It is carried out as the turn ends, if not before.
 */
void job_conclude(struct model *model, struct job *job, Vix__State verdict, enum job_cause cause);

/* For one of perhaps a million: it is carried out in steps, between which others are served. */
void job_conclude_in_bulk(struct model *model, struct job *job, Vix__State verdict,
			  enum job_cause cause);

/* Ends a verdict that is not final. The job has left its list. */
void job_clear_verdict(struct model *model, struct job *job);

#endif
