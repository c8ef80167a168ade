#include "client/vixctl/queues.h"
#include "client/vixctl/verb.h"

static const char *queue;

static int run(struct vixc_client *client, char **words UNUSED)
{
	return queues_set_paused(client, queue, true);
}

const struct verb verb_pause = {
	.name = "pause",
	.usage = "[NAME]",
	.summary = "Start no more jobs of a queue, or of any",
	.known_as = "hold suspend",
	.operand = &value_queue,
	.operand_target = &queue,
	.one_operand = true,
	.run = run,
};
