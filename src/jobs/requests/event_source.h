/*
 * Turns what the scheduler does into events, while it is open. They tell what `show` would:
 *
 *  - A job is `running` once its run has begun. A thread of the pool tells nobody of that, so runs
 *    that have been started are polled until they begin.
 *  - What is told of a durable job is on disk. Only the outcome of an attempt after which the job
 *    goes on is acted on sooner, so its event, and all later ones, are held back until then.
 */
#ifndef JOBS_REQUESTS_EVENT_SOURCE_H
#define JOBS_REQUESTS_EVENT_SOURCE_H

#include "jobs/model/observer.h"
#include "jobs/requests/event_ring.h"
#include "jobs/requests/service.h"
#include "store/store.h"

/* It starts zeroed, and outlives the store. */
struct event_source {
	struct event_ring ring;
	uint64_t stream; /* differs each time that it is opened; zero while it is closed */

	/* The rest is private. */
	struct observer observer;
	struct model *model;
	uint64_t attempted_id; /* of the job whose attempt has just been told, until it moves */

	uint64_t *starting; /* the ids of jobs whose runs may not have begun */
	size_t starting_count, starting_capacity;
	size_t polled_count; /* of those, at the front: they wait for the timer */
	struct vix_timer poll;

	/* Each is the position of the first event that is held back for it, or UINT64_MAX. */
	uint64_t held_for_barrier, held_for_next_barrier;
	struct store_task barrier;
	bool barrier_submitted;
};

/* False if there is no memory. */
bool event_source_open(struct event_source *source, const struct service *service);

/* Harmless if it is closed. */
void event_source_close(struct event_source *source);

/* As each turn ends, while it is open. A new event wakes the model. */
void event_source_flush(struct event_source *source);

/* Events before this position may be told. It can be less than the ring's first. */
uint64_t event_source_end(const struct event_source *source);

#endif
