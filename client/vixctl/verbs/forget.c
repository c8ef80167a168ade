#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/verb.h"

static struct id_list jobs;
static bool finished;

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (finished == (jobs.count > 0))
		return fail("give either the ids of the jobs to forget, or --finished");
	if (finished)
		return report_tally(vixc_forget_finished(client), true);
	return report_tally(vixc_forget(client, jobs.ids, jobs.count), false);
}

const struct verb verb_forget = {
	.name = "forget",
	.usage = "ID...\n--finished",
	.summary = "Remove the records and logs of finished jobs",
	.known_as = "clean remove rm delete prune",
	.options =
		(const struct verb_option[]){
			{"finished", 0, NULL, &finished, "every finished job; print how many"},
			{0},
		},
	.operand = &value_final_ids,
	.operand_target = &jobs,
	.run = run,
};
