/* One attempt inside a keeper, from its order to its result. */
#ifndef KEEPER_PROCESS_EXECUTION_H
#define KEEPER_PROCESS_EXECUTION_H

#include "keeper/process/capture.h"
#include "keeper/process/launch.h"
#include "keeper/process/usage.h"
#include "keeper/record.h"

/* What a keeper lends to each of its executions. */
struct execution_shared {
	const char *state_directory;
	struct boot_id boot;
	int record_file;
	struct launch_report *report; /* shared with a child until it calls exec */
};

enum execution_phase {
	EXECUTION_IDLE,
	EXECUTION_RUNNING,
	EXECUTION_SETTLING,
	EXECUTION_TERMINATING,
	EXECUTION_GRACE,
	EXECUTION_KILLING,
	EXECUTION_ENDED,     /* `result` is complete */
	EXECUTION_UNSTARTED, /* `error` says why */
};

struct execution {
	const struct execution_shared *shared;
	enum execution_phase phase;
	int64_t step_at; /* when the phase has something to do, or FOREVER */
	int64_t bound;	 /* the end of the grace, and then of killing */
	pid_t terminated_group;

	bool suspended;
	int64_t time_left;    /* of the timeout, meanwhile */
	size_t stopped_count; /* of the processes that the last search saw */

	int64_t timeout, kill_grace;
	bool attached, repeats, retries;

	struct tree tree;
	struct usage usage;
	struct capture capture;
	Vix__State imposed; /* by a limit or a request, in place of the command's own outcome */
	bool finished;	    /* the command has ended by itself, so no state can be imposed */

	char remark[REMARK_SIZE]; /* why it is still running, if its command is not */
	int64_t remark_at;	  /* when to bring that up to date, or FOREVER */

	Keeper__Record record;
	bool saved; /* the record holds the result */
	Vix__Attempt result;
	struct problem error;
	char note[1024];
	char socket[SOCKET_PATH_SIZE];
};

/*
 * `descriptors` are as many as the order says, and stay the caller's. The arena is scratch space.
 */
void execution_start(struct execution *execution, const struct execution_shared *shared,
		     const Keeper__Order *order, const int *descriptors, struct arena *arena);

/* What a worker has that a command has not. The two pointers are borrowed for good. */
struct worker_fittings {
	int socket; /* it stays the caller's; -1 if it could not be made */
	int number; /* that it gets in the worker */
	Keeper__Hosting *hosting;
	struct tail *printed;
};

void execution_start_worker(struct execution *execution, const struct execution_shared *shared,
			    const Keeper__Order *order, const struct worker_fittings *fittings,
			    struct arena *arena);

/* Once the capture's files are closed: puts its counts in a result, with a note that is lent. */
void execution_count_output(struct execution *execution, Vix__Attempt *result);

static inline bool execution_is_active(const struct execution *execution)
{
	return execution->phase >= EXECUTION_RUNNING && execution->phase <= EXECUTION_KILLING;
}

/* For an active execution: when to call execution_advance at the latest. */
int64_t execution_next_time(const struct execution *execution);

/* For an active execution, after each poll. `polls` are those of capture_prepare_poll. */
void execution_advance(struct execution *execution, const struct pollfd *polls, bool child_exited);

/* Begins to end an active execution, and does nothing to any other. */
void execution_end(struct execution *execution, Vix__State state, bool force);

/* Stops or continues every process of a running execution, and its timeout with them. */
void execution_suspend(struct execution *execution, bool suspended);

/* Tries again to write an ended execution's result to the record, if that has failed. */
bool execution_save(struct execution *execution);

#endif
