/*
 * Keepers that host a worker. Each call to it is an assignment, for which the functions of
 * keepers.h serve as they do for a command. The worker takes its next call as soon as the last has
 * ended, though that is not yet released.
 *
 * A worker serves one daemon only. Its keeper ends it when the connection is lost, but not before
 * its call has ended, and keeper_adopt finds the calls that were not released.
 */
#ifndef KEEPER_DAEMON_HOSTS_H
#define KEEPER_DAEMON_HOSTS_H

#include "keeper/daemon/keepers.h"
#include "keeper/protocol.h"

struct keeper;

/* All that is passed is only lent. */
struct worker_events {
	void (*ready)(void *owner, pid_t pid);
	void (*printed)(void *owner, ProtobufCBinaryData text); /* outside its calls */
	/* It takes no other call: it has reached a limit, or is ending. It comes before `ended`. */
	void (*spent)(void *owner);
	/* The last. Only if its keeper was lost may some process, and a call, be left. */
	void (*gone)(void *owner, const char *cause);
};

/* Those of a call, besides the `keeper_events`. */
struct call_events {
	struct keeper_events attempt;
	/* After keeper_adopt_call, if it is the latest call of that worker. */
	void (*claimed)(void *owner, uint64_t worker_id);
	void (*progressed)(void *owner, ProtobufCBinaryData text);
	void (*returned)(void *owner, ProtobufCBinaryData result); /* just before `ended` */
};

/* Starts a worker. The order has a `hire`, and is borrowed. NULL if it could not begin to. */
struct keeper *keeper_hire(struct keepers *keepers, const Keeper__Order *order,
			   const struct worker_events *events, void *owner,
			   struct problem *problem);

/* Has the worker exit, after its call if it has one. `gone` follows. */
void keeper_retire(struct keeper *keeper);

/* False while it holds as many outcomes as it can, until some are released. */
bool keeper_has_room(const struct keeper *keeper);

/* For a worker that is ready, has no call and has room. NULL if there is no memory. */
struct assignment *keeper_call(struct keeper *keeper, const Keeper__Call *call,
			       const struct call_events *events, void *owner);

/* As keeper_adopt. */
struct assignment *keeper_adopt_call(struct keepers *keepers, uint64_t id, uint32_t attempt,
				     const struct call_events *events, void *owner);

#endif
