/* What each reply means for its future. */
#ifndef CLIENT_LIB_REPLIES_H
#define CLIENT_LIB_REPLIES_H

#include "client/lib/future.h"

/* A reply that another will follow: the job has been accepted. */
void reply_acknowledge(struct vixc_future *future, const Vix__Reply *reply);

/* The last reply to a request. The future ends, asks for more, or waits for the daemon to exit. */
void reply_conclude(struct vixc_future *future, const Vix__Reply *reply);

#endif
