#include "client/vixctl/reply.h"
#include "client/vixctl/verb.h"

static int run(struct vixc_client *client, char **words UNUSED)
{
	return report_request(vixc_start(client));
}

const struct verb verb_start = {
	.name = "start",
	.summary = "Have a stopped daemon accept and run jobs again",
	.run = run,
};
