/* Putting a request on the connection. */
#ifndef CLIENT_LIB_SENDING_H
#define CLIENT_LIB_SENDING_H

#include "client/lib/future.h"

/* Whether the connection is ready for it. */
bool sending_may_begin(const struct vixc_future *future);

/* Whether its request must be kept once it is sent, since it may have to be sent again. */
bool sending_may_repeat(const struct vixc_future *future);

/* These make the future SENT, or end it. The second sends the request that the future keeps. */
void sending_begin(struct vixc_future *future, Vix__Request *request);
void sending_repeat(struct vixc_future *future);

/* Sends the HELD requests in order, as far as the connection is ready for them. */
void sending_begin_held(struct vixc_client *client);

#endif
