/* A request for events is sent again after each batch, from where that ended. */
#ifndef CLIENT_LIB_EVENTS_H
#define CLIENT_LIB_EVENTS_H

#include "client/lib/future.h"

/* Shows the batch, which may be NULL, and asks for the next; or else ends the future. */
void events_take_batch(struct vixc_future *future, const Vix__EventBatch *batch);

#endif
