/*
 * Where the queues' settings come from. The configuration makes queues. A client may make more,
 * pause one, or choose its slots or rate; that holds until the configuration gives a new value.
 */
#ifndef JOBS_MODEL_QUEUE_SETUP_H
#define JOBS_MODEL_QUEUE_SETUP_H

#include "jobs/model/queues.h"
#include "jobs/model/settings.h"
#include "store/store.h"

/* Changes nothing on failure. */
bool queues_configure(struct model *model, const struct job_settings *settings,
		      struct problem *problem);

/* At start-up: applies what clients chose, and then stores which of their choices have lapsed. */
bool queues_recover(struct queues *queues, struct database *database, struct problem *problem);
bool queues_store_lapses(const struct queues *queues, struct database *database,
			 struct problem *problem);

/* Applies a client's choice of a limit, as it was stored. It may have lapsed meanwhile. */
void queue_choose(struct queue *queue, const struct stored_queue *stored, enum queue_limit which);

/* Drops what clients chose, and of a retired queue what was configured too. */
void queue_drop_limits(struct queue *queue);

/* Writes one limit, or for QUEUE_LIMIT_COUNT the pause, and fills in the rest from the store. */
bool queue_store_change(struct database *database, struct stored_queue *stored,
			enum queue_limit which, struct problem *problem);

/* Whether it has accepted jobs that are unfinished, or an edit is bringing some. */
bool queue_is_in_use(const struct queue *queue);

/* The queue of a stored job. If that has gone it is made again, paused. NULL on failure. */
struct queue *queues_restore(struct queues *queues, ProtobufCBinaryData name,
			     struct problem *problem);

#endif
