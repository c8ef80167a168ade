/*
 * Which requests outlast a connection, and for how long. These are held for the next daemon:
 *
 *	- those that resume, such as a wait;
 *	- an unanswered post or handle, whose number lets the next daemon give it its one id;
 *	- with wait_for_daemon, any other that is known to have had no effect.
 *
 * Each is held for the client's patience. The rest end at once, with what is known of their effect.
 * So does a request that had no effect when the daemon ran out of memory, unless it resumes: sent
 * again, it could break every new connection too.
 */
#ifndef CLIENT_LIB_HOLDING_H
#define CLIENT_LIB_HOLDING_H

#include "base/problem.h"
#include "client/lib/future.h"

/* Why a connection ends. */
struct loss {
	enum vixc_code code;
	enum {
		LOSS_ABRUPT,	 /* what was written may have had its effect */
		LOSS_REFUSAL,	 /* nothing had, since the daemon refused our Hello */
		LOSS_OLD_DAEMON, /* the same, for our version: it speaks only the first */
		LOSS_EXIT,	 /* nothing unanswered had, as the daemon said on its way out */
		LOSS_FINAL,	 /* abrupt, and no other daemon is to be asked */
	} kind;
	struct problem problem;
};

/* Makes a NEW future HELD. */
void holding_begin(struct vixc_future *future);

/* Before the connection is closed: every future that has not ended becomes HELD, or ends. */
void holding_note_loss(struct vixc_client *client, const struct loss *loss);

/* Ends a HELD future, unless it may wait longer for a daemon. */
void holding_note_absence(struct vixc_future *future, const struct problem *failure_to_connect);

#endif
