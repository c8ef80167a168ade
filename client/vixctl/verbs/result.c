#include "client/vixctl/reply.h"
#include "client/vixctl/verb.h"

static struct id_list jobs;

static int run(struct vixc_client *client, char **words UNUSED)
{
	uint64_t id;
	int code = single_id_or_newest(client, &jobs, &id);

	if (code != 0)
		return code;

	SCOPED_REPLY *reply = vixc_await(vixc_result(client, id), VIXC_FOREVER);

	return report_result(reply);
}

const struct verb verb_result = {
	.name = "result",
	.usage = "[ID]",
	.summary = "Wait for a call, and write the bytes that it returned",
	.example = "vixctl result $(vixctl handle --call resolve localhost)",
	.operand = &value_ids,
	.operand_target = &jobs,
	.run = run,
};
