#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "client/vixctl/events.h"
#include "client/vixctl/job.h"
#include "client/vixctl/output.h"
#include "client/vixctl/relay.h"
#include "client/vixctl/reply.h"

struct submission {
	uint64_t id;
	struct relay relay;
};

/* A call is always queued for a moment, which is only worth a word in a queue with slots. */
static void note_delay(const struct vixc_reply *reply)
{
	bool has_slots = !job_request.handler || job_request.options.queue;

	if (reply->state == VIXC_STATE_QUEUED && has_slots && isatty(STDERR_FILENO))
		say("job %" PRIu64 " is waiting for a slot", reply->id);
	else if (reply->state == VIXC_STATE_WAITING && isatty(STDERR_FILENO))
		say("job %" PRIu64 " is waiting for %s", reply->id,
		    job_request.after.count > 0 ? "other jobs" : "its time");
}

static void take_progress(void *context, const struct vixc_reply *reply)
{
	struct submission *submission = context;

	if (submission->id == 0)
		note_delay(reply);
	submission->id = reply->id;
	if (reply->output)
		relay_output(&submission->relay, reply->output, NULL);
	relay_flush(&submission->relay);
}

/* False if the user would rather leave than wait for the end. */
static bool await_end(struct events *events, struct vixc_future *future, const uint64_t *id)
{
	enum urgency sent = URGENCY_NONE;

	while (!vixc_ready(future, 0)) {
		if (events->urgency == URGENCY_LEAVE)
			return false;
		if (events->urgency > sent && *id != 0) {
			sent = events->urgency;
			vixc_discard(vixc_cancel(events->client, id, 1, sent == URGENCY_KILL));
		}
		events_wait(events, -1, FOREVER);
	}
	return true;
}

static int run_job(struct events *events, const struct vixc_job *job)
{
	struct submission submission = {0};
	struct vixc_future *future = vixc_submit(events->client, job);

	vixc_on_progress(future, take_progress, &submission);

	bool ended = await_end(events, future, &submission.id);
	SCOPED_REPLY *reply = vixc_await(future, 0);

	if (!ended) {
		say("left without seeing the job end; the daemon cancels it");
		return VIXC_EXIT_OUTCOME_UNKNOWN;
	}
	return submission.relay.failed ? fail("%s", submission.relay.problem.text)
				       : report_result(reply);
}

static int run(struct vixc_client *client, char **words)
{
	struct problem problem;
	struct events events;
	struct vixc_job job;

	job_request.shares_descriptors = !job_request.handler && !job_request.reads_input;
	if (job_request.options.every || job_request.options.cron || job_request.options.key)
		return fail("--every, --cron and --key are for jobs that outlast vixctl; use post "
			    "or handle");
	if (job_request.shares_descriptors && job_request.retries.value > 0)
		return fail("a retry cannot read the same input again; add --stdin, or use handle");
	if (!job_build(&job, words, &problem) || !events_open(&events, client, &problem))
		return fail("%s", problem.text);
	job_request.options.report = true;
	events_catch(SIGINT);
	events_catch(SIGTERM);
	return run_job(&events, &job);
}

const struct verb verb_submit = {
	.name = "submit",
	.usage = JOB_USAGE,
	.summary = "Run a job when it gets a slot, with our input, output and exit code",
	.example = "seq 100000 | vixctl submit -- gzip -9 > numbers.gz",
	.known_as = "run exec call",
	.starts_jobs = true,
	.run = run,
};
