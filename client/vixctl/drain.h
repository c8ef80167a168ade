/* What shutdown and stop share. */
#ifndef VIXCTL_DRAIN_H
#define VIXCTL_DRAIN_H

#include "client/vixctl/verb.h"

#define DRAIN_USAGE "[--drain POLICY] [--drain-timeout DURATION] [--no-wait]"

extern const struct verb_option drain_options[];

/* Makes the request, vixc_shutdown or vixc_stop, and waits for it. Returns an exit code. */
int drain_run(struct vixc_client *client,
	      struct vixc_future *request(struct vixc_client *, const struct vixc_drain *));

#endif
