#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/selection.h"
#include "client/vixctl/verb.h"

static bool finished;

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (selection_has_options())
		return selection_report(vixc_forget_selected(client, selection_filter()),
					"finished job");
	if (selection.ids.count > 0)
		return report_tally(vixc_forget(client, selection.ids.ids, selection.ids.count),
				    false);
	return finished ? report_tally(vixc_forget_finished(client), true)
			: fail("say which jobs to forget: give ids, a selection such as --before "
			       "7d, or --finished");
}

const struct verb verb_forget = {
	.name = "forget",
	.usage = "SELECTION\n--finished",
	.summary = "Remove the records and logs of finished jobs",
	.example = "vixctl forget --state completed --before 7d",
	.known_as = "clean remove rm delete prune",
	.options =
		(const struct verb_option[]){
			{"finished", 0, NULL, &finished, "every finished job; print how many"},
			{0},
		},
	.selects = true,
	.operand = &value_final_ids,
	.operand_target = &selection.ids,
	.run = run,
};
