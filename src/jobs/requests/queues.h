#ifndef JOBS_REQUESTS_QUEUES_H
#define JOBS_REQUESTS_QUEUES_H

#include "jobs/requests/service.h"
#include "proto/arena.h"
#include "proto/vix.pb-c.h"

/* What clients see of the queues. NULL if the arena ran out. */
Vix__Queue **queues_describe(const struct service *service, struct arena *arena, size_t *count);

#endif
