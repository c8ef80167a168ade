#include <signal.h>

#include "client/vixctl/output.h"
#include "client/vixctl/relay.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/times.h"
#include "client/vixctl/verb.h"

static struct id_list jobs;
static struct optional_count tail, attempt;
static bool follow, timestamps;

static void take_piece(void *relay, const struct vixc_reply *reply)
{
	CLEANUP(free_scoped) char *stamp = NULL;

	if (!reply->output)
		return;
	if (timestamps)
		stamp = string_format("%s ", reply->output->time
						     ? time_format_rfc3339(reply->output->time).text
						     : "-");
	relay_output(relay, reply->output, stamp);
}

static int copy_logs(struct vixc_client *client, const struct vixc_log_query *query)
{
	struct vixc_future *future = vixc_logs(client, query);
	struct relay relay = {0};

	vixc_on_progress(future, take_piece, &relay);
	while (!vixc_ready(future, 0) && relay_flush(&relay))
		vixc_process(client, VIXC_FOREVER);

	SCOPED_REPLY *reply = vixc_await(future, 0);

	if (!relay_flush(&relay))
		return fail("%s", relay.problem.text);
	return follow ? report_outcome(reply) : report_error(reply);
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	struct vixc_log_query query = {
		.attempt = (uint32_t)attempt.value,
		.follow = follow,
		.tail = tail.given,
		.lines = tail.value,
	};

	if (attempt.given && attempt.value == 0)
		return fail("there is no attempt 0; they count from 1");
	if (follow)
		signal(SIGPIPE, SIG_IGN); /* 141 would say that the job was killed by it */

	int code = single_id_or_newest(client, &jobs, &query.id);

	return code != 0 ? code : copy_logs(client, &query);
}

const struct verb verb_logs = {
	.name = "logs",
	.usage = "[--follow] [--tail N] [--attempt N] [--timestamps] [ID]",
	.summary = "Write the output of a command, or of the newest",
	.example = "vixctl logs --follow --tail 20 7",
	.known_as = "follow tail cat output",
	.options =
		(const struct verb_option[]){
			{"follow", 'f', NULL, &follow,
			 "go on until the job ends, and exit as it did"},
			{"tail", 'n', &value_count, &tail,
			 "begin with the last N lines of each stream"},
			{"attempt", 0, &value_count, &attempt, "of this attempt, not the last"},
			{"timestamps", 't', NULL, &timestamps,
			 "put before each line when it was written"},
			{0},
		},
	.operand = &value_ids,
	.operand_target = &jobs,
	.only_prints = true,
	.run = run,
};
