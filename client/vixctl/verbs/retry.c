#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/selection.h"
#include "client/vixctl/verb.h"

static bool failed;

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (selection_is_empty())
		return failed ? report_tally(vixc_retry_failed(client), true)
			      : selection_refuse_empty("retry");
	if (failed && selection.options.states)
		return fail("--failed and --state each choose states; give one");
	if (failed)
		selection.options.states = STATE_BIT(VIXC_STATE_FAILED) |
					   STATE_BIT(VIXC_STATE_TIMED_OUT) |
					   STATE_BIT(VIXC_STATE_INTERRUPTED);
	if (!selection_has_options())
		return report_tally(vixc_retry(client, selection.ids.ids, selection.ids.count),
				    false);
	return selection_report(vixc_retry_selected(client, selection_filter()),
				"job that can be retried");
}

const struct verb verb_retry = {
	.name = "retry",
	.usage = "SELECTION\n--failed [SELECTION]",
	.summary = "Run finished jobs again, and those skipped because of them",
	.example = "vixctl retry --failed --label 'sweep-*'",
	.known_as = "restart rerun requeue kick",
	.options =
		(const struct verb_option[]){
			{"failed", 0, NULL, &failed,
			 "those that failed, timed out or were interrupted"},
			{0},
		},
	.selects = true,
	.operand = &value_final_ids,
	.operand_target = &selection.ids,
	.run = run,
};
