/*
 * A connection's part in having a numbered post or handle take effect once. A resend waits until
 * no earlier sending can still reach the store, and until the store has been searched.
 */
#ifndef RPC_NUMBERED_H
#define RPC_NUMBERED_H

#include "rpc/state.h"

/* False if the request has to wait. Try it again after a pause. */
bool numbered_is_ready(struct connection *connection, const Vix__Request *message);

/* Gives the ticket its origin. True if it has been answered, and so is gone. */
bool numbered_answer(struct request *request, const Vix__Request *message);

/* For its first reply, after which a request no longer holds up a resend. */
void numbered_note_reply(struct request *request, const Vix__Reply *reply);

/* For a request whose connection has closed. */
void numbered_note_orphan(struct connections *connections, struct request *request);

/* Before the connections are freed, since an orphan may be answered later. */
void numbered_forget_orphans(struct connections *connections);

#endif
