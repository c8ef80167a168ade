/*
 * Finds the unfinished jobs that a selection takes, in order of id and in bounded steps.
 *
 * If its ids, key or label, or its queue and states, leave few candidates, only those are tested.
 * Otherwise all jobs are, among which the candidates are then common. A job is tested when its turn
 * comes, so the caller may act on it before the loop goes on.
 */
#ifndef JOBS_REQUESTS_SEARCH_H
#define JOBS_REQUESTS_SEARCH_H

#include "jobs/requests/selection.h"
#include "jobs/requests/service.h"

struct search_position {
	uint64_t id;   /* of the last job that was tested, or zero */
	size_t passed; /* of the candidates */
	bool at_end;
};

struct search {
	const struct service *service;
	const struct selection *selection;
	bool newest_first;
	struct search_position position; /* the caller may put an earlier one back */
	size_t tested;			 /* in this step */

	const uint64_t *candidates; /* rising; NULL if all jobs are tested */
	size_t candidate_count;
};

/* It borrows the selection. */
void search_begin(struct search *search, const struct service *service,
		  const struct selection *selection, struct arena *arena);

/* NULL at the end of the search, or of a step. After a step, let the loop serve others first. */
struct job *search_next(struct search *search);

#endif
