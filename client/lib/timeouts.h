/*
 * The daemon keeps a request's timeout, and so does the client, in case the daemon hangs.
 *
 * A wait simply ends. A submitted job or a drain may rightly go on past its timeout, for a time
 * that only the daemon knows. So from then on the daemon is probed, and must answer within our
 * patience.
 */
#ifndef CLIENT_LIB_TIMEOUTS_H
#define CLIENT_LIB_TIMEOUTS_H

#include "client/lib/future.h"

void timeout_start_wait(struct vixc_future *future, int64_t timeout);

/* Does nothing unless the request is a submitted job or a drain, and has a timeout. */
void timeout_start_work(struct vixc_future *future, const Vix__Request *request);

/* Ends a wait whose time is up. */
void timeout_expire(struct vixc_future *future);

/* Acts on the timeouts that have passed, and sets the client's `timeouts_due_at`. */
void timeouts_check(struct vixc_client *client, int64_t now);

#endif
