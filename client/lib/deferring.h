/*
 * Jobs that a daemon which is still there is to be given again: with wait_for_daemon, those that it
 * rejected while it drains; and those that a failed sync has left in doubt. Its metrics are polled
 * until they show that the cause has gone, for as long as the client's patience.
 */
#ifndef CLIENT_LIB_DEFERRING_H
#define CLIENT_LIB_DEFERRING_H

#include "client/lib/future.h"

/* Makes a SENT future DEFERRED if this refusal is such a one. False if it stands. */
bool deferring_takes_refusal(struct vixc_future *future, const Vix__Error *error);

/* Whether a new request would overtake jobs that are deferred for a drain. */
bool deferring_would_overtake(const struct vixc_future *future, const Vix__Request *request);

/* For a future that keeps its request. */
void deferring_begin(struct vixc_future *future);

void deferring_tick(struct vixc_client *client, int64_t now);

#endif
