#include "client/vixctl/reply.h"
#include "client/vixctl/verb.h"

static const char *queue;
static bool waiting;

static int run(struct vixc_client *client, char **words UNUSED)
{
	return report_tally(vixc_clear(client, queue, waiting), true);
}

const struct verb verb_clear = {
	.name = "clear",
	.usage = "[--queue NAME] [--waiting]",
	.summary = "Cancel the queued jobs, and print how many",
	.known_as = "reset flush",
	.options =
		(const struct verb_option[]){
			{"queue", 'q', &value_queue, &queue, "only in this queue"},
			{"waiting", 0, NULL, &waiting, "also those that wait for a time or a job"},
			{0},
		},
	.run = run,
};
