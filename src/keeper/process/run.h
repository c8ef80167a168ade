/* One attempt inside a keeper, from its order to its result. */
#ifndef KEEPER_PROCESS_RUN_H
#define KEEPER_PROCESS_RUN_H

#include "keeper/process/capture.h"
#include "keeper/process/family.h"
#include "keeper/process/launch.h"
#include "keeper/slot.h"

/* What a keeper lends to each of its runs. */
struct workplace {
	const char *state_directory;
	struct boot_id boot;
	int slot_file;
	struct launch_report *report; /* shared with a child until it calls exec */
};

enum run_phase {
	RUN_IDLE,
	RUN_RUNNING,
	RUN_SETTLING,
	RUN_TERMINATING,
	RUN_GRACE,
	RUN_KILLING,
	RUN_ENDED,     /* `result` is complete */
	RUN_UNSTARTED, /* `error` says why */
};

struct run {
	const struct workplace *workplace;
	enum run_phase phase;
	int64_t step_at; /* when the phase has something to do, or FOREVER */
	int64_t bound;	 /* the end of the grace, and then of killing */
	pid_t terminated_group;

	int64_t timeout, kill_grace;
	bool attached, repeats, retries;

	struct family family;
	struct capture capture;
	Vix__State imposed; /* by a timeout or a request, in place of the command's own outcome */
	bool finished;	    /* the command has ended by itself, so no state can be imposed */

	Keeper__Slot slot;
	bool saved; /* the slot holds the result */
	Vix__Attempt result;
	struct problem error;
	char note[1024];
	char socket[1024];
};

/*
 * `descriptors` are as many as the order says, and stay the caller's. The arena is scratch space.
 */
void run_start(struct run *run, const struct workplace *workplace, const Keeper__Order *order,
	       const int *descriptors, struct arena *arena);

static inline bool run_is_active(const struct run *run)
{
	return run->phase >= RUN_RUNNING && run->phase <= RUN_KILLING;
}

/* For an active run: when to call run_advance at the latest. */
int64_t run_next_time(const struct run *run);

/* For an active run, after each poll. `polls` are those of capture_prepare_poll. */
void run_advance(struct run *run, const struct pollfd *polls, bool child_exited);

/* Begins to end an active run, and does nothing to any other. */
void run_end(struct run *run, Vix__State state, bool force);

/* Tries again to write an ended run's result to the slot, if that has failed. */
bool run_save(struct run *run);

#endif
