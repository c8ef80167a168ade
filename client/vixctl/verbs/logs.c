#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "client/vixctl/describe.h"
#include "client/vixctl/output.h"
#include "client/vixctl/relay.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/selection.h"
#include "client/vixctl/times.h"
#include "client/vixctl/verb.h"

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

static int copy_logs(struct vixc_client *client, const struct vixc_log_query *query, bool *broken)
{
	struct vixc_future *future = vixc_logs(client, query);
	struct relay relay = {0};

	vixc_on_progress(future, take_piece, &relay);
	while (!vixc_ready(future, 0) && relay_flush(&relay))
		vixc_process(client, VIXC_FOREVER);

	SCOPED_REPLY *reply = vixc_await(future, 0);

	if (timestamps) { /* or the next job's first time would stand within a line */
		relay_end_line(&relay, STDOUT_FILENO);
		relay_end_line(&relay, STDERR_FILENO);
	}

	const bool written = relay_flush(&relay);

	*broken = !written || reply->error.code >= VIXC_ERROR_NO_DAEMON;
	if (!written)
		return fail("%s", relay.problem.text);
	return follow ? report_outcome(reply) : report_error(reply);
}

/* Several jobs, of which one that fails does not stop the rest. */
struct series {
	struct vixc_client *client;
	struct vixc_log_query query;
	size_t count;
	int code;	      /* of the first that failed */
	bool broken;	      /* no other would fare better */
	char *silent_handler; /* of the last job that had no logs; saves asking about each call */
};

static void copy_next(struct series *series, uint64_t id)
{
	series->query.id = id;
	if (isatty(STDOUT_FILENO)) {
		SCOPED_REPLY *reply = ask(vixc_show(series->client, id));
		CLEANUP(free_scoped)
		char *work = reply->status ? describe_work(reply->status) : NULL;
		CLEANUP(free_scoped) char *escaped = string_escape(work ?: "");

		printf("%s==> job %" PRIu64 ": %s <==\n", series->count > 0 ? "\n" : "", id,
		       escaped);
		fflush(stdout);
	}

	const int code = copy_logs(series->client, &series->query, &series->broken);

	series->code = series->code ?: code;
	series->count++;
}

/* Only the daemon knows whether a call is a worker's, or a submitted command kept its output. */
static bool has_logs(struct series *series, const struct vixc_status *job)
{
	if ((!*job->handler && job->verb != VIXC_VERB_SUBMIT) ||
	    (job->last_attempt && job->last_attempt->stored_bytes > 0))
		return true;
	if (*job->handler && series->silent_handler &&
	    !strcmp(job->handler, series->silent_handler))
		return false;

	const struct vixc_log_query nothing = {.id = job->id, .tail = true};
	SCOPED_REPLY *reply = ask(vixc_logs(series->client, &nothing));

	if (reply->error.code != VIXC_ERROR_WRONG_STATE)
		return true;
	free(series->silent_handler);
	series->silent_handler = must(strdup(job->handler));
	return false;
}

static int copy_selected(void *context, const struct vixc_page *page)
{
	struct series *series = context;

	for (size_t index = 0; index < page->count && !series->broken; index++)
		if (has_logs(series, &page->jobs[index]))
			copy_next(series, page->jobs[index].id);
	return series->broken ? series->code : 0;
}

static int copy_series(struct series *series)
{
	if (selection_has_options()) {
		const int code = selection_list(series->client, false, copy_selected, series);

		free(series->silent_handler);
		if (code == 0 && series->count == 0)
			return selection_refuse_unmatched("job that has logs");
		return series->code ?: code;
	}
	for (size_t index = 0; index < selection.ids.count && !series->broken; index++)
		copy_next(series, selection.ids.ids[index]);
	return series->code;
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	struct vixc_log_query query = {
		.attempt = (uint32_t)attempt.value,
		.follow = follow,
		.tail = tail.given,
		.lines = tail.value,
		.direct = true,
	};

	if (attempt.given && attempt.value == 0)
		return fail("there is no attempt 0; they count from 1");
	if (follow)
		signal(SIGPIPE, SIG_IGN); /* 141 would say that the job was killed by it */
	if (selection_has_options() || selection.ids.count > 1)
		return copy_series(&(struct series){.client = client, .query = query});

	int code = single_id_or_newest(client, &selection.ids, &query.id);

	return code != 0 ? code : copy_logs(client, &query, &(bool){false});
}

const struct verb verb_logs = {
	.name = "logs",
	.usage = "[OPTION]... [SELECTION]",
	.summary = "Write the output of commands, each in turn, or of the newest",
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
	.selects = true,
	.operand = &value_ids,
	.operand_target = &selection.ids,
	.only_prints = true,
	.run = run,
};
