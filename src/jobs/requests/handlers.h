#ifndef JOBS_REQUESTS_HANDLERS_H
#define JOBS_REQUESTS_HANDLERS_H

#include "jobs/requests/service.h"
#include "proto/arena.h"
#include "proto/vix.pb-c.h"

/* Their figures alone, for the metrics. NULL if the arena ran out. */
Vix__Worker **workers_describe(const struct service *service, struct arena *arena, size_t *count);

#endif
