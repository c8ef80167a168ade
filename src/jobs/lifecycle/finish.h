/* The last step of a job with a final verdict: its state changes, its watchers hear, it goes. */
#ifndef JOBS_LIFECYCLE_FINISH_H
#define JOBS_LIFECYCLE_FINISH_H

#include "jobs/lifecycle/lifecycle.h"
#include "jobs/model/job.h"
#include "store/database.h"

/* What its run has come to: NULL, nothing and the present time if it has none. */
const Vix__Attempt *job_attempt(const struct job *job);
ProtobufCBinaryData job_result(const struct job *job);
int64_t job_finish_time(const struct job *job);

/* Both free the job. The first is told what its record holds. */
void finish_with_record(struct lifecycle *lifecycle, struct job *job, ProtobufCBinaryData progress,
			const struct stored_ending *ending);
void finish_into_history(struct lifecycle *lifecycle, struct job *job);

#endif
