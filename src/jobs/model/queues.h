/*
 * The set of queues. The configuration makes them; a client may make more, and may pause one or
 * choose its slots, which holds until the configuration says something new about them.
 */
#ifndef JOBS_MODEL_QUEUES_H
#define JOBS_MODEL_QUEUES_H

#include "jobs/model/queue.h"
#include "jobs/model/settings.h"
#include "jobs/requests/refusal.h"
#include "proto/arena.h"

enum {
	COMMAND_QUEUE_NUMBER,
	CALL_QUEUE_NUMBER,
};

/* It starts zeroed. */
struct queues {
	struct queue *all[MAX_QUEUES];
	size_t count;
};

/* Changes nothing on failure. */
bool queues_configure(struct jobs *jobs, const struct job_settings *settings,
		      struct problem *problem);

/* Applies what clients chose, at start-up. */
bool queues_recover(struct jobs *jobs, struct problem *problem);

/* One that it has to make is retired, and so unseen, until the caller says otherwise. */
struct queue *queues_obtain(struct queues *queues, ProtobufCBinaryData name,
			    struct problem *problem);

/* The queue of a stored job. If that has gone it is made again, paused. NULL on failure. */
struct queue *queues_restore(struct queues *queues, ProtobufCBinaryData name,
			     struct problem *problem);

/* NULL, with a refusal that lists the queues, if there is none of that name. */
struct queue *queues_find(const struct queues *queues, ProtobufCBinaryData name,
			  struct refusal *refusal);

/* NULL if the arena ran out. */
Vix__Queue **queues_describe(const struct jobs *jobs, struct arena *arena, size_t *count);

void queues_release(struct queues *queues);

#endif
