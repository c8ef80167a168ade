/* Whether a job makes sense, as far as that can be told from the job alone. */
#ifndef JOBS_REQUESTS_VALIDATE_H
#define JOBS_REQUESTS_VALIDATE_H

#include "jobs/requests/refusal.h"

bool validate_job(Vix__Verb verb, const Vix__Job *job, struct refusal *refusal);

#endif
