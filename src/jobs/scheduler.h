/* The scheduler's state. Each part belongs to the file of the same name. */
#ifndef JOBS_SCHEDULER_H
#define JOBS_SCHEDULER_H

#include <string.h>

#include "base/cleanup.h"
#include "base/spares.h"
#include "jobs/dispatch/dispatch.h"
#include "jobs/drain.h"
#include "jobs/jobs.h"
#include "jobs/lifecycle/ending.h"
#include "jobs/model/history.h"
#include "jobs/model/ids.h"
#include "jobs/model/metrics.h"
#include "jobs/model/queues.h"
#include "jobs/model/work.h"
#include "jobs/requests/logs.h"
#include "jobs/retention.h"
#include "jobs/strays.h"
#include "proto/arena.h"

/* An arena until the end of the scope, for messages that the daemon made itself. */
#define SCRATCH(name)                             \
	CLEANUP(arena_release) struct arena name; \
	arena_init(&(name), SIZE_MAX)

struct handler_use {
	const struct handler *handler;
	ProtobufCBinaryData description; /* of every call to it that has no options */
	int64_t cost;			 /* how long a call is expected to take */
};

struct jobs {
	struct vix_context *context;
	const struct registry *registry;
	const char *state_directory;
	struct jobs_events events;
	struct job_settings settings; /* without the queues */

	struct database *database; /* the store thread's, after start-up */
	uint64_t store_identity;
	struct store *store;
	struct keepers *keepers;
	struct handler_use *handlers;
	size_t handler_count;

	struct assorted_spares spares; /* for what each job allocates */
	struct job_index index;
	struct key *keys;
	struct ids ids;
	struct queues queues;
	struct paging paging;
	struct dispatch dispatch;
	struct endings endings;
	struct history history;
	struct pruning pruning;
	struct strays strays;
	struct reads reads;
	struct drain drain;
	struct metrics metrics;
	LIST_HEAD(, wait) idle_waits;

	uint64_t unsettled; /* jobs whose acceptance or end is on its way to the disk */
	struct vix_deferred turn;
	struct vix_timer trim;
	bool closed; /* being freed: nothing more may begin */
};

/* Has the scheduler look, as this turn ends, for what can start and for waits that are over. */
void scheduler_wake(struct jobs *jobs);

/* The same, but after the replies that were made so far have been sent. */
void scheduler_wake_last(struct jobs *jobs);

/* Whether there may be one more unfinished job. */
bool jobs_have_room(const struct jobs *jobs, struct refusal *refusal);

static inline struct queue *job_queue(const struct jobs *jobs, const struct job *job)
{
	return jobs->queues.all[job->queue];
}

#endif
