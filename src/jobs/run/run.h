/*
 * One attempt of a job, from leaving its queue until its outcome is on disk.
 *
 * Where a second start would do harm, the start is recorded first. Until the command or handler has
 * begun, the job can be taken back; the run then lingers without it, until its callback has come.
 */
#ifndef JOBS_RUN_RUN_H
#define JOBS_RUN_RUN_H

#include "handlers/call.h"
#include "jobs/model/queue.h"
#include "keeper/daemon/keepers.h"
#include "store/store.h"

enum run_stage {
	RUN_RECORDING,
	RUN_RECORDED, /* ahead of a slot */
	RUN_ACTIVE,
	RUN_OVER,
};

struct run {
	struct jobs *jobs;
	struct job *job;
	LIST_ENTRY(run) link; /* among those of its kind, until it is over */
	enum run_stage stage;
	bool has_slot;
	uint32_t loans; /* of its slot */
	int64_t cost;	/* in the pool's window */
	bool in_plugin; /* it counts among the plugin calls */
	Vix__Attempt attempt;
	char *error; /* these two back the attempt's texts */
	char *note;

	struct store_task record;
	uint64_t id;
	ProtobufCBinaryData progress; /* what is recorded */

	struct assignment *keeper;
	struct vix_call call;
};

extern const struct keeper_events run_keeper_events;

bool run_needs_record(const struct jobs *jobs, const struct job *job);

/*
 * Starts a queued job whose input is in memory, ahead of a slot if need be. False without memory.
 */
bool run_begin(struct jobs *jobs, struct job *job);

/* Goes on with a run whose start is recorded, now that it has a slot. */
void run_launch(struct run *run);

/* Takes up an attempt that was running when the last daemon ended. False if there is no memory. */
bool run_recover(struct jobs *jobs, struct job *job, const Vix__Attempt *attempt);

/* Ends a call that was taken up so, and must follow before the loop runs. */
void run_cut_off(struct run *run);

bool run_has_begun(const struct run *run);

/* If the run has not begun it never will, and its job has the verdict `queued`. */
bool run_take_back(struct run *run);

/* The same for each run in a queue, or in any if that is NULL. `taken` may be NULL too. */
void runs_take_back(struct jobs *jobs, const struct queue *queue,
		    void (*taken)(void *data, struct job *job), void *data);

/* Asks a run that has begun to end, as cancelled or interrupted. */
void run_ask_to_end(struct run *run, Vix__State state, bool force);

/* Frees its keeper for other work, if it has one. Accepts NULL. */
void run_free(struct run *run);

#endif
