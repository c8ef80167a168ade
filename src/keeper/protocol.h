/* What both sides of a keeper's connection agree on, besides the messages. */
#ifndef KEEPER_PROTOCOL_H
#define KEEPER_PROTOCOL_H

#include "base/clock.h"
#include "src/keeper/keeper.pb-c.h"

enum {
	KEEPER_VERSION = 1,  /* raised only by a change that an older daemon would misread */
	KEEPER_LISTENER = 3, /* the descriptor that a keeper is started with */
	REMARK_SIZE = 320,
	SOCKET_PATH_SIZE = 1024,	  /* of VIX_SOCKET, as far as a record has it */
	KEEPER_UNPACK_BUDGET = 256 << 20, /* enough for a command of empty arguments */
	MAX_HELD_CALLS = 128,		  /* in one keeper, whose record has to name them all */
	OUTCOMES_BUDGET = 64 << 20,	  /* for unpacking all of those */
};

/* How long processes get to go after SIGKILL, before it is reported that they may survive. */
#define KILL_BOUND (10 * SECOND)

#endif
