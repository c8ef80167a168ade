/* The set of queues and of their lanes. Each has a number, which it keeps. */
#ifndef JOBS_MODEL_QUEUES_H
#define JOBS_MODEL_QUEUES_H

#include "base/problem.h"
#include "jobs/model/model.h"
#include "jobs/model/queue.h"

/* It starts zeroed. */
struct queues {
	struct queue **all;
	size_t count;
	struct lane **lanes;
	size_t lane_count;
	struct lane_list rivals; /* the occupied lanes whose jobs have demands */

	bool has_hooks;		  /* the daemon, or some queue */
	char **hooks[HOOK_COUNT]; /* the daemon's; each one allocation, or NULL */
	struct queue *of_hooks;	  /* NULL until there have been any */
};

/* Also a retired one. NULL if there is none. */
struct queue *queues_find(const struct queues *queues, ProtobufCBinaryData name);

/* One that it has to make is retired, until the caller says otherwise. NULL on failure. */
struct queue *queues_obtain(struct queues *queues, ProtobufCBinaryData name,
			    struct problem *problem);

/* Gives a job that stands in no lane the one of that queue which has the key. */
bool queues_assign(struct queues *queues, struct queue *queue, struct job *job, struct lane_key key,
		   struct problem *problem);

void queues_release(struct queues *queues);

/* The queue that a job names, or else its default. */
ProtobufCBinaryData queue_name_of(const Vix__Job *description);

static inline struct lane *job_lane(const struct model *model, const struct job *job)
{
	return model->queues->lanes[job->lane];
}

static inline struct queue *job_queue(const struct model *model, const struct job *job)
{
	return job_lane(model, job)->queue;
}

#endif
