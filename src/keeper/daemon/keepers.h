/*
 * The daemon's side of the keepers: it starts them, reuses them, and adopts those that an earlier
 * daemon left. Everything here runs on the loop, and no event comes inside the call that caused it.
 */
#ifndef KEEPER_DAEMON_KEEPERS_H
#define KEEPER_DAEMON_KEEPERS_H

#include <vix/async.h>

#include "base/problem.h"
#include "proto/vix.pb-c.h"

struct keepers;

/* An attempt in the keepers' care, from keeper_run or keeper_adopt until keeper_release. */
struct assignment;

/* Exactly one of `ended` and `unstarted` comes for each attempt. */
struct keeper_events {
	/* The attempt is complete, with its number and final state. It is only lent. */
	void (*ended)(void *owner, const Vix__Attempt *attempt);
	/* The command provably never ran and may be tried again: something ran short, say. */
	void (*unstarted)(void *owner, const char *cause);
	/* There is more output, after keeper_watch_output. */
	void (*output)(void *owner);
};

/* Only borrowed, during keeper_run. */
struct keeper_order {
	uint64_t id;
	uint32_t attempt;
	const Vix__Job *job;	/* with its environment, payload and limits */
	char *const *launcher;	/* put before the arguments; ended by NULL, or NULL */
	const int *descriptors; /* as many as the command says; NULL to store the output */
	int64_t kill_grace;
	uint64_t max_log; /* of each stream; its last 1 MiB is kept besides */
	bool attached;	  /* the job is interrupted if the daemon goes away */
	bool repeats;	  /* it runs again whatever the outcome, so it may leave no process */
	bool retries;	  /* it runs again unless it completes */
};

/*
 * For main, once, before any thread starts: raises the process's soft limit on descriptors to the
 * hard one. Keepers still get the limit as it was before.
 */
void keepers_raise_descriptor_limit(void);

/* Reads what earlier daemons' keepers left. The socket's path becomes VIX_SOCKET in jobs. */
struct keepers *keepers_new(struct vix_context *context, const char *state_directory,
			    const char *socket_path, const struct keeper_events *events,
			    struct problem *problem);

/* Idle keepers exit; busy ones go on, for the next daemon. No event follows. Accepts NULL. */
void keepers_free(struct keepers *keepers);

/*
 * Takes over an attempt whose start an earlier daemon recorded. Its event says what became of it,
 * now or later: `unstarted` if it provably never reached a keeper, `ended` as interrupted if its
 * keeper or the machine went down, and also as unconfirmed if it may still be running somewhere.
 * NULL only if memory ran out.
 */
struct assignment *keeper_adopt(struct keepers *keepers, uint64_t id, uint32_t attempt,
				void *owner);

/*
 * Ends start-up: what was not adopted is ended and removed. Call it only when every start on record
 * has been offered to keeper_adopt. The events of adopted attempts come after it.
 */
void keepers_finish_adoption(struct keepers *keepers);

/* After that: whether something that an earlier daemon left may still run without being adopted. */
bool keepers_have_strays(const struct keepers *keepers);

/*
 * An idle keeper gets the order in this turn. Otherwise one is started in the background, and if
 * that fails, `unstarted` follows. NULL if descriptors or memory ran out; nothing has run then.
 */
struct assignment *keeper_run(struct keepers *keepers, const struct keeper_order *order,
			      void *owner, struct problem *problem);

/*
 * Ends every descendant; the attempt's state becomes `state`, cancelled or interrupted, unless it
 * had ended already. It may be repeated, to force.
 */
void keeper_end(struct assignment *assignment, Vix__State state, bool force);

/* Not once it has been asked to end, nor if its keeper has turned out to be too old. */
bool keeper_can_suspend(const struct assignment *assignment);

/* Stops or continues every descendant, and the timeout with them. The keeper itself runs on. */
void keeper_suspend(struct assignment *assignment, bool suspended);

/* The command's; zero if it has exited, or is not known. */
uint32_t keeper_process_id(const struct assignment *assignment);

/* The keeper's; zero while the attempt has none. */
pid_t keeper_own_process_id(const struct assignment *assignment);

/* Asks for one `output` event: at once if there has been output since the last one. */
void keeper_watch_output(struct assignment *assignment);

/*
 * Why the attempt is still running, where that is not plain, or NULL: its command may have exited
 * while another process holds the output open. It is valid until the loop's next turn.
 */
const char *keeper_remark(const struct assignment *assignment);

/* Fills in the times and the memory of a running command, as they were last measured. */
void keeper_describe_usage(const struct assignment *assignment, Vix__Attempt *attempt);

typedef void survivors_function(void *owner, void *data);

/*
 * After an attempt has ended as unconfirmed: calls `gone` once no process has its variables. If the
 * keepers are freed first, so is `data`. False if there is no memory.
 */
bool keepers_await_survivors(struct keepers *keepers, uint64_t id, uint32_t attempt,
			     survivors_function *gone, void *owner, void *data);

/* After the event, once what it said is on disk: the keeper forgets the attempt and is free. */
void keeper_release(struct assignment *assignment);

/*
 * The name under which the daemon's own program is a keeper, and its main function as one. The name
 * must not contain the daemon's, or `pkill vixd` would interrupt every command.
 */
#define KEEPER_PROGRAM_NAME "vix-keeper"
int keeper_main(int argc, char **argv);

#endif
