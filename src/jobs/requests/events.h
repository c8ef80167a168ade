/*
 * `events`: each request gets the next batch from one shared ring, so a reader that falls behind
 * costs no more than that batch. Events are made only while some connection has asked for them.
 */
#ifndef JOBS_REQUESTS_EVENTS_H
#define JOBS_REQUESTS_EVENTS_H

#include "jobs/requests/event_source.h"

/* It starts zeroed. */
struct event_readers {
	struct event_source source;
	size_t connection_count;
	LIST_HEAD(, event_wait) waits;
	size_t wait_count;
};

/* Answers the requests that now have events. As each turn ends. */
void events_deliver(struct service *service);

#endif
