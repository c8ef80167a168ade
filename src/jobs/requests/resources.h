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

/*
 * Refuses a combination of resources that is one too many for the queue. Any thread may check a
 * copy of a queue: lanes are only added in front, and their keys never change.
 */
bool check_combination(const struct queue *queue, const Vix__Options *options,
		       struct refusal *refusal);

/* Those that are configured. NULL if the arena ran out. */
Vix__Resource **resources_describe(const struct model *model, struct arena *arena, size_t *count);

#endif
