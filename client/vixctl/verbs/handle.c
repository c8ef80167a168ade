#include "client/vixctl/job.h"

static int run(struct vixc_client *client, char **words)
{
	return job_enqueue(client, words, vixc_handle);
}

const struct verb verb_handle = {
	.name = "handle",
	.usage = JOB_USAGE,
	.summary = "Queue a job, print its id, and keep its output and result",
	.example = "id=$(vixctl handle --retries 3 --shell 'make all'); vixctl logs -f $id",
	.options = (const struct verb_option[]){DRY_RUN_OPTION, {0}},
	.starts_jobs = true,
	.run = run,
};
