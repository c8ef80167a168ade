#include "client/vixctl/reply.h"
#include "client/vixctl/selection.h"
#include "client/vixctl/verb.h"

static bool force;

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (selection_is_empty())
		return selection_refuse_empty("cancel");
	if (!selection_has_options())
		return report_tally(
			vixc_cancel(client, selection.ids.ids, selection.ids.count, force), false);
	return selection_report(vixc_cancel_selected(client, selection_filter(), force),
				"unfinished job");
}

const struct verb verb_cancel = {
	.name = "cancel",
	.usage = "[--force] SELECTION",
	.summary = "Cancel jobs, and end every process of those that run",
	.example = "vixctl cancel 7 9-12",
	.known_as = "kill abort",
	.options =
		(const struct verb_option[]){
			{"force", 'f', NULL, &force, "kill at once, without SIGTERM and its grace"},
			{0},
		},
	.selects = true,
	.operand = &value_unfinished_ids,
	.operand_target = &selection.ids,
	.run = run,
};
