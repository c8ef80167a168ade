/* How a request or a dependent job learns what becomes of a job. */
#ifndef JOBS_MODEL_WATCHER_H
#define JOBS_MODEL_WATCHER_H

#include <stdbool.h>
#include <sys/queue.h>

#include "proto/vix.pb-c.h"

enum job_event {
	JOB_ACCEPTED,
	JOB_CHANGED, /* an attempt began, ended or wrote output */
	JOB_DOOMED,  /* it will not complete, though that is not on disk yet */

	/* A watcher is let go before it hears one of these, and the job is freed after. */
	JOB_REFUSED,
	JOB_REDUNDANT, /* it was new, and a completed job has its key */
	JOB_FINISHED,
};

/* All of it lasts only as long as the call. */
struct job_news {
	enum job_event event;
	struct job *job;
	Vix__Status *status; /* if finished; only the outcome, if all went well and nobody asked */
	ProtobufCBinaryData result; /* if finished */
	Vix__Error *refusal;
	uint64_t completed_id; /* if redundant; and whether that job had other work or options */
	bool differs;
};

struct watcher;

/* It may let go of its own watcher, and on a last event of any other. */
typedef void watcher_function(struct watcher *watcher, const struct job_news *news);

struct watcher {
	LIST_ENTRY(watcher) link;
	struct job *job; /* NULL while it watches none */
	watcher_function *notify;
	bool wants_status;
};

void watcher_attach(struct watcher *watcher, struct job *job, watcher_function *notify);

/* Harmless if it watches none. */
void watcher_detach(struct watcher *watcher);

void watchers_tell(const struct job_news *news);
bool watchers_want_status(const struct job *job);

#endif
