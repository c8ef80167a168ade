#include "client/vixctl/drain.h"

static int run(struct vixc_client *client, char **words UNUSED)
{
	return drain_run(client, vixc_shutdown);
}

const struct verb verb_shutdown = {
	.name = "shutdown",
	.usage = DRAIN_USAGE,
	.summary = "Drain the daemon and make it exit",
	.example = "vixctl shutdown --drain finish --drain-timeout 5m",
	.known_as = "quit exit",
	.options = drain_options,
	.run = run,
};
