#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/verb.h"

static const char *worker;

static int run(struct vixc_client *client, char **words UNUSED)
{
	SCOPED_REPLY *reply = ask(vixc_reload(client, worker));

	if (reply->error.code != VIXC_OK)
		return report_error(reply);
	for (const char *const *key = reply->needing_restart; key && *key; key++) {
		CLEANUP(free_scoped) char *name = string_escape(*key);

		printf("the change to '%s' needs a restart\n", name);
	}
	return 0;
}

const struct verb verb_reload = {
	.name = "reload",
	.usage = "[WORKER]",
	.summary = "Read the configuration again, and replace a worker's processes",
	.example = "git pull && vixctl reload thumbnail",
	.known_as = "reread deploy",
	.operand = &value_handler,
	.operand_target = &worker,
	.one_operand = true,
	.run = run,
};
