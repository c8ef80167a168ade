/*
 * What clients are told about a job, wherever it is kept. A status lives in the arena, apart from
 * names that last as long as the scheduler. Each function gives NULL if the arena ran out.
 */
#ifndef JOBS_REQUESTS_STATUS_H
#define JOBS_REQUESTS_STATUS_H

#include "jobs/model/history.h"
#include "jobs/model/job.h"
#include "proto/arena.h"
#include "store/database.h"

enum status_extent {
	LAST_ATTEMPT,
	ALL_ATTEMPTS,
};

/* A job whose run has not begun is still queued, as far as anybody can tell. */
Vix__State job_visible_state(const struct job *job);

Vix__Status *status_of_job(const struct jobs *jobs, const struct job *job,
			   enum status_extent extent, struct arena *arena);
Vix__Status *status_of_past_call(const struct jobs *jobs, const struct past_call *call,
				 struct arena *arena);

/* Any thread. */
Vix__Status *status_of_record(const struct stored_job *job, const struct stored_ending *ending,
			      enum status_extent extent, struct arena *arena);

/* The sentence for the job's cause. */
char *status_explain_cause(const struct job *job, struct arena *arena);

/* Empty if there is none, or the arena ran out. */
ProtobufCBinaryData status_label_of(ProtobufCBinaryData description, struct arena *arena);

#endif
