/* The scheduler as the daemon sees it: its start, its stop and its end. It lives on the loop. */
#ifndef JOBS_JOBS_H
#define JOBS_JOBS_H

#include <vix/async.h>

#include "handlers/registry.h"
#include "jobs/model/settings.h"

struct jobs;
struct ticket;

enum {
	MOST_RESTART_KEYS = 64
};

struct jobs_events {
	/* The phase or the health of the store has changed, or a shutdown began or escalated. */
	void (*changed)(void *data);
	/*
	 * A shutdown is over, and its outcomes are committed. If it was not `clean`, a handler that
	 * ignores its token is still running, or an outcome could not be written; the log says
	 * which.
	 */
	void (*finished)(void *data, bool clean);
	/*
	 * Reads the configuration again, and gives it to jobs_reload. It lists the keys that need a
	 * restart, as static texts, in an array of MOST_RESTART_KEYS that starts zeroed.
	 */
	bool (*reload)(void *data, const char **keys, struct problem *problem);
	void *data;
};

/* Only the settings and the events are copied; the rest must outlive the scheduler. */
struct jobs_setup {
	struct vix_context *context;
	const struct registry *registry;
	const char *state_directory; /* absolute, and locked by the caller */
	const char *socket_path;
	const struct job_settings *settings;
	struct jobs_events events;
};

/* Opens the store and recovers what it holds. Jobs start once the loop runs. */
struct jobs *jobs_new(const struct jobs_setup *setup, struct problem *problem);

/* Joins the store thread. Not while a handler runs: exit without it then. Accepts NULL. */
void jobs_free(struct jobs *jobs);

/* Takes new queues, workers and limits. On failure nothing has changed. */
bool jobs_reload(struct jobs *jobs, const struct job_settings *settings, struct problem *problem);

/* Begins a shutdown, by the configured policy if none is given, or escalates to a harsher one. */
void jobs_shut_down(struct jobs *jobs, Vix__Policy policy);

/* What tickets are made for, and the requests that requests/requests.h leaves to this level. */
struct service *jobs_service(struct jobs *jobs);
void jobs_stop(struct ticket *ticket, const Vix__Stop *request, bool exit);
void jobs_start(struct ticket *ticket);
void jobs_request_reload(struct ticket *ticket, const Vix__Reload *request);

struct jobs_summary {
	Vix__Phase phase;
	bool exiting;	 /* a shutdown, which cannot be undone, and not a stop */
	int64_t done_by; /* the monotonic time by which a shutdown is over, or FOREVER */
	uint64_t waiting;
	uint64_t queued;
	uint64_t running;
	const char *storage_trouble; /* or NULL; lasts until the loop's next turn */
};

struct jobs_summary jobs_summarize(const struct jobs *jobs);

#endif
