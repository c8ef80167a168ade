/* What an edit makes of a job's description and progress. Any thread may call these. */
#ifndef JOBS_REQUESTS_MERGE_H
#define JOBS_REQUESTS_MERGE_H

#include "jobs/model/progress.h"
#include "jobs/requests/refusal.h"

/* Whether the edit makes sense, as far as that can be told without a job. It has its options. */
bool merge_check(const Vix__Edit *edit, struct refusal *refusal);

/* Whether the edit unsets the option of that name, and whether it sets or unsets it. */
bool merge_unsets(const Vix__Edit *edit, const char *option);
bool merge_touches(const Vix__Edit *edit, const char *option);

/* A job being edited. Both messages lie in the arena; after a merge they point into the edit. */
struct draft {
	uint64_t id;
	Vix__Verb verb;
	Vix__Job *description;
	Vix__Progress *progress;
	struct arena *arena;
};

/* Afterwards the description has options. `now` is on the wall clock. */
bool merge_into(struct draft *draft, const Vix__Edit *edit, int64_t now, struct refusal *refusal);

#endif
