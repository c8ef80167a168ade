/*
 * The scheduler's data, which every layer above works on. The parts are only declared here, so a
 * file sees those whose headers it includes. All of it belongs to the loop.
 */
#ifndef JOBS_MODEL_MODEL_H
#define JOBS_MODEL_MODEL_H

#include <vix/async.h>

struct model {
	struct vix_context *context;
	const char *state_directory;
	const struct job_settings *settings; /* without its arrays */
	struct store *store;		     /* NULL during recovery */

	struct job_table *table;
	struct queues *queues;
	struct resources *resources;
	struct handler_table *handlers;
	struct history *history;
	struct ids *ids;
	struct metrics *metrics;
	const struct phase *phase;
	struct observer *observer; /* NULL unless events are being read */

	struct vix_deferred turn;
	vix_deferred_function *end_turn;
	bool pruning_due; /* records have come or gone */
	bool closed;	  /* being freed: nothing more may begin */
};

/* Has the scheduler look, as this turn ends, for what can start and for waits that are over. */
static inline void model_wake(struct model *model)
{
	if (!model->closed)
		vix_defer(model->context, &model->turn, model->end_turn);
}

/* The same, but after the replies that were made so far have been sent. */
static inline void model_wake_last(struct model *model)
{
	vix_deferred_cancel(&model->turn);
	model_wake(model);
}

#endif
