#include "client/vixctl/job.h"

static int run(struct vixc_client *client, char **words)
{
	return job_enqueue(client, words, vixc_post);
}

const struct verb verb_post = {
	.name = "post",
	.usage = JOB_USAGE,
	.summary = "Queue a job and print its id",
	.example = "vixctl post --at 17:30 --label backup -- tar -czf work.tar.gz work",
	.known_as = "add enqueue put",
	.options = (const struct verb_option[]){DRY_RUN_OPTION, {0}},
	.starts_jobs = true,
	.run = run,
};
