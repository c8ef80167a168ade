#include "client/vixctl/selection.h"

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (selection_is_empty())
		return selection_refuse_empty("release");
	return selection_report(vixc_release(client, selection_filter()), "unfinished job");
}

const struct verb verb_release = {
	.name = "release",
	.usage = "SELECTION",
	.summary = "Let held jobs start, or go on",
	.example = "vixctl release --label 'sweep-*'",
	.known_as = "unhold continue thaw",
	.selects = true,
	.operand = &value_unfinished_ids,
	.operand_target = &selection.ids,
	.run = run,
};
