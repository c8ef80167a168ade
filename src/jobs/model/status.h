/*
 * What clients are told about a job. A status lives in the arena, apart from names that last as
 * long as the scheduler. Each function gives NULL if the arena ran out.
 */
#ifndef JOBS_MODEL_STATUS_H
#define JOBS_MODEL_STATUS_H

#include "jobs/model/history.h"
#include "jobs/model/model.h"
#include "jobs/model/progress.h"
#include "store/database.h"

enum status_extent {
	LAST_ATTEMPT,
	ALL_ATTEMPTS,
};

/* What unfinished and finished jobs have in common. The progress may be NULL. */
Vix__Status *status_new(const struct stored_job *job, const Vix__Progress *progress,
			enum status_extent extent, struct arena *arena);

Vix__Status *status_of_past_call(const struct model *model, const struct past_call *call,
				 struct arena *arena);

/* Any thread. */
Vix__Status *status_of_record(const struct stored_job *job, const struct stored_ending *ending,
			      enum status_extent extent, struct arena *arena);

/* A sentence for a status. */
char *status_say(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* The sentence for the job's cause. */
char *status_explain_cause(const struct job *job, struct arena *arena);

#endif
