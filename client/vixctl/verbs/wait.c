#include <inttypes.h>

#include "base/clock.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/verb.h"

static struct id_list jobs;
static bool any, idle;
static int64_t timeout;

/*
 * Of the jobs that did not complete, the one named first. An error overrides it and ends the wait.
 */
static struct {
	const uint64_t *id;
	int code;
	char *message;
	bool is_error;
} verdict;

static void set_verdict(const uint64_t *id, int code, char *message)
{
	free(verdict.message);
	verdict.id = id;
	verdict.code = code;
	verdict.message = message;
}

static void take_outcome(void *context, const struct vixc_reply *reply)
{
	const uint64_t *id = context;
	int code = vixc_exit_code(reply);

	report_note(reply);
	if (verdict.is_error || code == 0)
		return;
	if (reply->error.code != VIXC_OK) {
		verdict.is_error = true;
		set_verdict(id, code, string_format("%s", reply->error.message));
	} else if (!verdict.id || id < verdict.id) {
		CLEANUP(free_scoped) char *outcome = describe_outcome(reply->status);

		set_verdict(id, code, string_format("job %" PRIu64 " %s", *id, outcome));
	}
}

/* All at once, so that each record is held for us, and an unknown id shows without delay. */
static int wait_for_all(struct vixc_client *client)
{
	for (size_t index = 0; index < jobs.count && !verdict.is_error; index++)
		vixc_then(vixc_wait(client, &jobs.ids[index], 1, timeout), take_outcome,
			  &jobs.ids[index]);
	while (vixc_pending(client) > 0 && !verdict.is_error)
		vixc_process(client, VIXC_FOREVER);
	if (verdict.message)
		say("%s", verdict.message);
	return verdict.code;
}

static int wait_for_first(struct vixc_client *client, const uint64_t *ids, size_t count)
{
	SCOPED_REPLY *reply = vixc_await(vixc_wait(client, ids, count, timeout), VIXC_FOREVER);

	if (any && reply->error.code == VIXC_OK)
		printf("%" PRIu64 "\n", reply->id);
	return report_outcome(reply);
}

/* To find the job is part of the wait, so the timeout covers it. */
static int wait_for_newest(struct vixc_client *client)
{
	const int64_t deadline = clock_after(timeout);
	struct vixc_future *newest = vixc_show(client, 0);
	SCOPED_REPLY *reply = timeout ? vixc_await(newest, MAX(timeout, SECOND)) : ask(newest);

	if (reply->error.code != VIXC_OK)
		return report_error(reply);
	if (timeout)
		timeout = MAX(deadline - clock_monotonic(), 1);
	return wait_for_first(client, &reply->id, 1);
}

static int wait_until_idle(struct vixc_client *client)
{
	SCOPED_REPLY *reply = vixc_await(vixc_wait_idle(client, timeout), VIXC_FOREVER);

	return report_error(reply);
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (idle && (any || jobs.count > 0))
		return fail("--idle waits for every job; give it without ids or --any");
	if (any && jobs.count == 0)
		return fail("--any waits for one of several jobs; give their ids");
	if (idle)
		return wait_until_idle(client);
	if (any || jobs.count == 1)
		return wait_for_first(client, jobs.ids, jobs.count);
	return jobs.count > 1 ? wait_for_all(client) : wait_for_newest(client);
}

const struct verb verb_wait = {
	.name = "wait",
	.usage = "[--timeout DURATION] [ID]...\n"
		 "[--timeout DURATION] --any ID...\n"
		 "[--timeout DURATION] --idle",
	.summary = "Wait for jobs, or the newest, and exit as the first that failed",
	.example = "vixctl wait --timeout 10m 7 9-12",
	.known_as = "join",
	.options =
		(const struct verb_option[]){
			{"any", 0, NULL, &any, "wait for one of them, and print its id"},
			{"idle", 0, NULL, &idle, "wait until nothing runs or can start"},
			{"timeout", 't', &value_duration, &timeout,
			 "then exit with 120; jobs go on"},
			{0},
		},
	.operand = &value_ids,
	.operand_target = &jobs,
	.run = run,
};
