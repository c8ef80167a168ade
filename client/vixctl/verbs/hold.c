#include "client/vixctl/selection.h"

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (selection_is_empty())
		return selection_refuse_empty("hold");
	return selection_report(vixc_hold(client, selection_filter()), "unfinished job");
}

const struct verb verb_hold = {
	.name = "hold",
	.usage = "SELECTION",
	.summary = "Keep jobs from starting, and suspend the commands that run",
	.example = "vixctl hold --label 'sweep-*'",
	.known_as = "stash suspend freeze",
	.selects = true,
	.operand = &value_unfinished_ids,
	.operand_target = &selection.ids,
	.run = run,
};
