#include "client/vixctl/queues.h"
#include "client/vixctl/verb.h"

static const char *queue;

static int run(struct vixc_client *client, char **words UNUSED)
{
	return queues_set_paused(client, queue, false);
}

const struct verb verb_resume = {
	.name = "resume",
	.usage = "[NAME]",
	.summary = "Start the jobs of a paused queue again, or of all",
	.known_as = "unpause continue",
	.operand = &value_queue,
	.operand_target = &queue,
	.one_operand = true,
	.run = run,
};
