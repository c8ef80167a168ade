/*
 * The calls that a keeper has begun, and that the daemon has not released. A worker goes on to its
 * next call while the outcomes of the last are on their way to the store, so there are several.
 */
#ifndef KEEPER_WORKER_LEDGER_H
#define KEEPER_WORKER_LEDGER_H

#include <stdbool.h>

#include "keeper/protocol.h"

/* It points to itself, so it stays where ledger_init found it. */
struct ledger {
	Keeper__Hosting names;	/* for the record and the hello */
	Keeper__Outcomes ended; /* of the same calls, but for a last one that is running */
	uint64_t ids[MAX_HELD_CALLS];
	uint32_t attempts[MAX_HELD_CALLS];
	Keeper__Outcome *outcomes[MAX_HELD_CALLS];
};

void ledger_init(struct ledger *ledger, uint64_t worker_id);

/* False if it is full. */
bool ledger_open(struct ledger *ledger, uint64_t id, uint32_t attempt);

/* These two are for the last call. The second copies the outcome, and is false without memory. */
void ledger_cancel(struct ledger *ledger);
bool ledger_close(struct ledger *ledger, const Keeper__Outcome *outcome);

/* Harmless for a call that it lacks. */
void ledger_release(struct ledger *ledger, uint64_t id, uint32_t attempt);

#endif
