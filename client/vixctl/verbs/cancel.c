#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/verb.h"

static struct id_list jobs;
static bool force;

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (jobs.count == 0)
		return fail("give the ids of the jobs to cancel; 'vixctl clear' takes all that are "
			    "queued");
	return report_tally(vixc_cancel(client, jobs.ids, jobs.count, force), false);
}

const struct verb verb_cancel = {
	.name = "cancel",
	.usage = "[--force] ID...",
	.summary = "Cancel jobs, and end every process of those that run",
	.example = "vixctl cancel 7 9-12",
	.known_as = "kill abort",
	.options =
		(const struct verb_option[]){
			{"force", 'f', NULL, &force, "kill at once, without SIGTERM and its grace"},
			{0},
		},
	.operand = &value_unfinished_ids,
	.operand_target = &jobs,
	.run = run,
};
