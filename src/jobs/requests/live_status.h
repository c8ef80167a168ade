/* What clients are told about an unfinished job. */
#ifndef JOBS_REQUESTS_LIVE_STATUS_H
#define JOBS_REQUESTS_LIVE_STATUS_H

#include "jobs/model/status.h"
#include "jobs/requests/service.h"

/* A job whose run has not begun is still queued, as far as anybody can tell. */
Vix__State job_visible_state(const struct job *job);

/* NULL if the arena ran out. */
Vix__Status *status_of_job(const struct service *service, const struct job *job,
			   enum status_extent extent, struct arena *arena);

#endif
