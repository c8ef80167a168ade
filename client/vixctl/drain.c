#include "client/vixctl/drain.h"

#include "base/clock.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"

static struct vixc_drain drain;

const struct verb_option drain_options[] = {
	{"drain", 0, &value_policy, &drain.policy, "drain, finish, detach or interrupt"},
	{"drain-timeout", 0, &value_drain_bound, &drain, "wait so long for jobs; 'none' for ever"},
	{"no-wait", 0, NULL, &drain.no_wait, "return at once, not when it is done"},
	{0},
};

int drain_run(struct vixc_client *client,
	      struct vixc_future *request(struct vixc_client *, const struct vixc_drain *))
{
	struct vixc_future *future = request(client, &drain);

	if (isatty(STDERR_FILENO) && !vixc_ready(future, SECOND))
		say("waiting for jobs to end; the daemon carries on with that if you press Ctrl-C");

	SCOPED_REPLY *reply = vixc_await(future, VIXC_FOREVER);

	return report_error(reply);
}
