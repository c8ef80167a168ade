/* What requests ask and tell about resources. */
#ifndef JOBS_REQUESTS_RESOURCES_H
#define JOBS_REQUESTS_RESOURCES_H

#include "jobs/model/model.h"
#include "jobs/requests/refusal.h"
#include "proto/arena.h"

struct queue;

/* Refuses a job whose slots, memory or needs can never be met. The queue may be NULL. */
bool check_demand(const struct model *model, const struct queue *queue, const Vix__Job *job,
		  struct refusal *refusal);

/* Those that are configured. NULL if the arena ran out. */
Vix__Resource **resources_describe(const struct model *model, struct arena *arena, size_t *count);

#endif
