/*
 * Stopping, with or without exiting. Each stage has a bound:
 *
 *	waiting      for work to finish, as the policy says       drain-timeout
 *	ending       calls, `submit` jobs and perhaps commands    kill-grace, and a little more
 *	committing   their outcomes                               half a minute
 */
#ifndef JOBS_DRAIN_H
#define JOBS_DRAIN_H

#include "jobs/jobs.h"
#include "jobs/model/phase.h"
#include "jobs/requests/ticket.h"

struct drain {
	struct service *service;
	const struct jobs_events *events;

	struct phase phase;
	bool interrupting; /* durable commands too */
	int64_t wait_end;  /* these two are monotonic */
	int64_t stage_end;
	struct vix_timer timer;
	struct store_task barrier;
	bool barrier_pending;
	bool committed;
	LIST_HEAD(, watcher) tickets; /* of those who wait for the end, linked by their watchers */
};

/* See jobs_shut_down. */
void drain_shut_down(struct drain *drain, Vix__Policy policy);

/* Both take the ticket. */
void drain_request_stop(struct drain *drain, struct ticket *ticket, const Vix__Stop *request,
			bool exit);
void drain_request_start(struct drain *drain, struct ticket *ticket);

/* The monotonic time by which a stop is over, or FOREVER. */
int64_t drain_done_by(const struct drain *drain);

/* Called as each turn ends. */
void drain_advance(struct drain *drain);

#endif
