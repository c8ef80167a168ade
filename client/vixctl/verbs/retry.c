#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/verb.h"

static struct id_list jobs;
static bool failed;

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (failed == (jobs.count > 0))
		return fail("give either the ids of the jobs to retry, or --failed");
	if (failed)
		return report_tally(vixc_retry_failed(client), true);
	return report_tally(vixc_retry(client, jobs.ids, jobs.count), false);
}

const struct verb verb_retry = {
	.name = "retry",
	.usage = "ID...\n--failed",
	.summary = "Run finished jobs again, and those skipped because of them",
	.known_as = "restart rerun requeue kick",
	.options =
		(const struct verb_option[]){
			{"failed", 0, NULL, &failed,
			 "all that failed, timed out or were interrupted"},
			{0},
		},
	.operand = &value_final_ids,
	.operand_target = &jobs,
	.run = run,
};
