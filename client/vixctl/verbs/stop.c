#include "client/vixctl/drain.h"

static int run(struct vixc_client *client, char **words UNUSED)
{
	return drain_run(client, vixc_stop);
}

const struct verb verb_stop = {
	.name = "stop",
	.usage = DRAIN_USAGE,
	.summary = "Drain the daemon, and have it reject jobs until 'start'",
	.example = "vixctl stop --drain-timeout none",
	.known_as = "drain",
	.options = drain_options,
	.run = run,
};
