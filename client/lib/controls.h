#ifndef CLIENT_LIB_CONTROLS_H
#define CLIENT_LIB_CONTROLS_H

#include "client/lib/future.h"

/* The message is of the type that goes with the kind. */
struct vixc_future *send_control(struct vixc_client *client, unsigned traits,
				 Vix__Control__KindCase kind, void *message);

#endif
