/* The latest events, shared by all readers. Each has a position, which counts from zero. */
#ifndef JOBS_REQUESTS_EVENT_RING_H
#define JOBS_REQUESTS_EVENT_RING_H

#include "jobs/requests/selection.h"

#define EVENT_KIND(name) VIX__EVENT_KIND__EVENT_KIND_##name

struct event {
	Vix__EventKind kind;
	int64_t time;
	struct job_facts job;
	uint32_t attempt;
	int64_t due_at;
	ProtobufCBinaryData text;  /* the progress, or the error */
	ProtobufCBinaryData ended; /* a packed Attempt */
};

/* It starts zeroed. */
struct event_ring {
	struct event **slots;
	uint64_t first; /* the oldest position that is kept */
	uint64_t end;
	size_t size; /* in bytes, of the events */
};

/* False if there is no memory. */
bool event_ring_open(struct event_ring *ring);

/* Leaves it zeroed. */
void event_ring_close(struct event_ring *ring);

/*
 * Copies the event, with `ended` packed from the attempt, which may be NULL. The oldest make room.
 * Without memory all are dropped, this one too, which readers see as any other loss.
 */
void event_ring_add(struct event_ring *ring, const struct event *event, const Vix__Attempt *ended);

/* For a position from `first` to before `end`. The event lasts until the next is added. */
const struct event *event_ring_get(const struct event_ring *ring, uint64_t position);

/* With its texts. */
size_t event_size(const struct event *event);

#endif
