#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/id_word.h"
#include "client/vixctl/options.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/selection.h"
#include "client/vixctl/verb.h"
#include "proto/limits.h"

enum {
	LISTED_ID_BYTES = 400
};

static struct id_list jobs;    /* that are waited for */
static size_t completed_count; /* of those that were selected, and need no wait */
static bool any, idle;
static int64_t timeout;

/* The first named job that did not complete. An error overrides it and ends the wait. */
static struct {
	const uint64_t *id;
	int code;
	char *message;
	bool is_error;
} verdict;

static struct {
	struct id_list jobs;
	size_t in_state[VIXC_STATE_INTERRUPTED + 1];
} failures;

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
		return;
	}
	id_list_add(&failures.jobs, *id);
	failures.in_state[reply->state]++;
	if (!verdict.id || id < verdict.id) {
		CLEANUP(free_scoped) char *outcome = describe_outcome(reply->status);

		set_verdict(id, code, string_format("job %" PRIu64 " %s", *id, outcome));
	}
}

static char *describe_failed_states(void)
{
	struct string_builder builder;
	FILE *stream = string_begin(&builder);
	const char *separator = "";

	for (enum vixc_state state = VIXC_STATE_FAILED; state <= VIXC_STATE_INTERRUPTED; state++) {
		if (failures.in_state[state] == 0)
			continue;
		fprintf(stream, "%s%zu %s", separator, failures.in_state[state],
			vixc_state_name(state).text);
		separator = ", ";
	}
	return string_end(&builder);
}

static void sum_up(void)
{
	CLEANUP(free_scoped) char *states = describe_failed_states();

	id_list_sort(&failures.jobs);

	CLEANUP(free_scoped) char *ids = id_word_of(failures.jobs.ids, failures.jobs.count);
	const bool fits = strlen(ids) <= LISTED_ID_BYTES;

	say("%s; in all, %zu of %zu jobs did not complete (%s)%s%s", verdict.message,
	    failures.jobs.count, jobs.count + completed_count, states, fits ? ": " : "",
	    fits ? ids : "");
}

/* All at once, so that each record is held for us, and an unknown id shows without delay. */
static int wait_for_all(struct vixc_client *client)
{
	for (size_t index = 0; index < jobs.count && !verdict.is_error; index++) {
		vixc_then(vixc_wait(client, &jobs.ids[index], 1, timeout), take_outcome,
			  &jobs.ids[index]);
		while (vixc_pending(client) >= MAX_REQUESTS_IN_FLIGHT / 2 && !verdict.is_error)
			vixc_process(client, VIXC_FOREVER);
	}
	while (vixc_pending(client) > 0 && !verdict.is_error)
		vixc_process(client, VIXC_FOREVER);
	if (failures.jobs.count > 1 && !verdict.is_error)
		sum_up();
	else if (verdict.message)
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

/* To find the jobs is part of the wait, so only the rest of the timeout is left for them. */
static void shorten_timeout(int64_t deadline)
{
	if (timeout)
		timeout = MAX(deadline - clock_monotonic(), 1);
}

static int wait_for_newest(struct vixc_client *client)
{
	const int64_t deadline = clock_after(timeout);
	struct vixc_future *newest = vixc_show(client, 0);
	SCOPED_REPLY *reply = timeout ? vixc_await(newest, MAX(timeout, SECOND)) : ask(newest);

	if (reply->error.code != VIXC_OK)
		return report_error(reply);
	shorten_timeout(deadline);
	return wait_for_first(client, &reply->id, 1);
}

static int wait_until_idle(struct vixc_client *client)
{
	SCOPED_REPLY *reply = vixc_await(vixc_wait_idle(client, timeout), VIXC_FOREVER);

	return report_error(reply);
}

/* Zero unless vixctl is part of a job of this daemon. */
static uint64_t own_job(void)
{
	const char *text = getenv("VIX_JOB_ID");
	uint64_t id;

	if (!text || common_options.config.socket || common_options.config.system ||
	    !count_parse(text, 1, INT64_MAX, &id, &(struct problem){0}))
		return 0;
	return id;
}

static int take_selected(void *own_id, const struct vixc_page *page)
{
	for (const struct vixc_status *job = page->jobs; job < page->jobs + page->count; job++) {
		if (job->state == VIXC_STATE_COMPLETED && !any)
			completed_count++;
		else if (job->id != *(uint64_t *)own_id)
			id_list_add(&jobs, job->id);
	}
	return 0;
}

static int wait_for_selected(struct vixc_client *client)
{
	const int64_t deadline = clock_after(timeout);
	const int code = selection_list(client, true, take_selected, &(uint64_t){own_job()});

	if (code != 0)
		return code;
	if (jobs.count + completed_count == 0)
		return selection_refuse_unmatched("job");
	shorten_timeout(deadline);
	return any ? wait_for_first(client, jobs.ids, jobs.count) : wait_for_all(client);
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (idle && (any || !selection_is_empty()))
		return fail("--idle waits for every job; give it without a selection or --any");
	if (any && selection_is_empty())
		return fail("--any waits for one of several jobs; give their ids");
	if (idle)
		return wait_until_idle(client);
	if (selection_has_options())
		return wait_for_selected(client);
	jobs = selection.ids;
	if (any || jobs.count == 1)
		return wait_for_first(client, jobs.ids, jobs.count);
	return jobs.count > 1 ? wait_for_all(client) : wait_for_newest(client);
}

const struct verb verb_wait = {
	.name = "wait",
	.usage = "[--timeout DURATION] [SELECTION]\n"
		 "[--timeout DURATION] --any SELECTION\n"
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
	.selects = true,
	.operand = &value_ids,
	.operand_target = &selection.ids,
	.run = run,
};
