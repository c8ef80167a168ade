#include "client/vixctl/map/batch.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/output.h"
#include "client/vixctl/values.h"
#include "proto/limits.h"

enum {
	MOST_NAMED_RANGES = 20
};

/* Freed by its last callback, which the closing of the client runs at the latest. */
struct batch_job {
	struct batch *batch;
	struct printout *printout;
	uint64_t position;
	uint64_t id;
	enum urgency cancelled;
	bool joined;
	bool withdrawn;
	LIST_ENTRY(batch_job) link;
};

static size_t listed_failures(const struct batch *batch)
{
	return (size_t)MIN(batch->failed, LISTED_FAILURES);
}

static char *describe_failure(const struct vixc_status *status)
{
	CLEANUP(free_scoped) char *outcome = describe_outcome(status);
	CLEANUP(free_scoped) char *work = describe_work(status);

	return string_format("%s: %.500s", outcome, work);
}

static void record_failure(struct batch *batch, uint64_t position, const struct vixc_reply *reply)
{
	struct batch_failure *failures = batch->failures;
	size_t place = listed_failures(batch);

	batch->failed++;
	id_set_add(&batch->failed_ids, reply->id);
	while (place > 0 && failures[place - 1].position > position)
		place--;
	if (place == LISTED_FAILURES)
		return;
	free(failures[LISTED_FAILURES - 1].description);
	memmove(&failures[place + 1], &failures[place],
		(LISTED_FAILURES - 1 - place) * sizeof(*failures));
	failures[place] = (struct batch_failure){reply->id, position, vixc_exit_code(reply),
						 describe_failure(reply->status)};
}

/* That something is unknown matters more than that something else was refused. */
static void record_error(struct batch *batch, uint64_t position, const struct vixc_reply *reply)
{
	int code = vixc_exit_code(reply);

	if (batch->error && (code != VIXC_EXIT_OUTCOME_UNKNOWN || code == batch->error_code))
		return;
	free(batch->error);
	batch->error =
		position > 1 ? string_format("item %" PRIu64 ": %s", position, reply->error.message)
			     : string_format("%s", reply->error.message);
	batch->error_code = code;
}

static void take_acceptance(void *context, const struct vixc_reply *reply)
{
	struct batch_job *job = context;
	struct batch *batch = job->batch;

	if (job->id != 0 || reply->id == 0)
		return;
	job->id = reply->id;
	job->joined = reply->existing && !id_set_has(&batch->made_ids, job->id);
	batch->accepted++;
	batch->unanswered--;
	batch->joined += job->joined;
	id_set_add(&batch->ids, job->id);
	if (reply->differs && batch->differing.id == 0) {
		batch->differing.id = job->id;
		batch->differing.position = job->position;
	}
	if (!reply->existing)
		id_set_add(&batch->made_ids, job->id);
}

static void take_end(void *context, const struct vixc_reply *reply)
{
	CLEANUP(free_scoped) struct batch_job *job = context;
	struct batch *batch = job->batch;

	take_acceptance(job, reply);
	LIST_REMOVE(job, link);
	batch->ended++;
	batch->unanswered -= job->id == 0;
	batch->joined -= job->joined;
	if (job->printout)
		printer_take_outcome(job->printout, reply);
	if (reply->error.code != VIXC_OK)
		record_error(batch, job->position, reply);
	else if (batch->prints_ids)
		printf("%" PRIu64 "\n", reply->id);
	else if (reply->state == VIXC_STATE_COMPLETED)
		batch->completed++;
	else if (reply->state == VIXC_STATE_CANCELLED && (job->cancelled || job->withdrawn))
		batch->cancelled++;
	else
		record_failure(batch, job->position, reply);
}

void batch_add(struct batch *batch, struct vixc_future *future, struct printout *printout)
{
	struct batch_job *job = must(malloc(sizeof(*job)));

	*job = (struct batch_job){batch, printout, .position = ++batch->posted};
	batch->unanswered++;
	LIST_INSERT_HEAD(&batch->outstanding, job, link);
	vixc_on_progress(future, take_acceptance, job);
	vixc_then(future, take_end, job);
}

/* An array with room for the ids of all outstanding jobs, for the caller to free. */
static uint64_t *allocate_ids(const struct batch *batch)
{
	return must(calloc((size_t)batch_outstanding(batch) + 1, sizeof(uint64_t)));
}

/* The newest come first, so that no slot is freed for a job that is about to be cancelled. */
void batch_cancel(struct batch *batch, struct vixc_client *client, enum urgency urgency)
{
	CLEANUP(free_scoped) uint64_t *ids = allocate_ids(batch);
	struct batch_job *job;
	size_t count = 0;

	LIST_FOREACH(job, &batch->outstanding, link)
		if (job->id != 0 && !job->joined && job->cancelled < urgency) {
			job->cancelled = urgency;
			ids[count++] = job->id;
		}
	if (count > 0)
		vixc_discard(vixc_cancel(client, ids, count, urgency == URGENCY_KILL));
}

void batch_withdraw(struct batch *batch, struct vixc_client *client)
{
	CLEANUP(free_scoped) uint64_t *ids = allocate_ids(batch);
	struct vixc_filter filter = {
		.states = STATE_BIT(VIXC_STATE_WAITING) | STATE_BIT(VIXC_STATE_QUEUED),
		.ids = ids,
	};
	struct batch_job *job;

	LIST_FOREACH(job, &batch->outstanding, link)
		if (job->id != 0 && !job->joined && !job->withdrawn) {
			job->withdrawn = true;
			ids[filter.id_count++] = job->id;
		}
	if (filter.id_count > 0)
		vixc_discard(vixc_cancel_selected(client, &filter, false));
}

static char *name_jobs(const struct id_set *set)
{
	if (set->count == 0)
		return string_format("no job");

	const uint64_t first = set->ranges[0].first, last = set->ranges[set->count - 1].last;

	if (set->count > MOST_NAMED_RANGES)
		return string_format("jobs among %" PRIu64 "-%" PRIu64, first, last);

	CLEANUP(free_scoped) char *ids = id_set_format(set, ',');

	return string_format("job%s %s", first == last ? "" : "s", ids);
}

char *batch_name_jobs(const struct batch *batch)
{
	return name_jobs(&batch->ids);
}

char *batch_name_outstanding(const struct batch *batch)
{
	struct id_set set = {0};
	const struct batch_job *job;

	LIST_FOREACH(job, &batch->outstanding, link)
		if (job->id != 0)
			id_set_add(&set, job->id);

	char *name = name_jobs(&set);

	free(set.ranges);
	return name;
}

/* Scattered failures are selected from among the batch's jobs, if that is shorter. */
static char *select_failures(const struct batch *batch)
{
	if (batch->failed_ids.count <= MAX(batch->ids.count, MOST_NAMED_RANGES) ||
	    batch->accepted > MAX_IDS)
		return id_set_format(&batch->failed_ids, ' ');

	CLEANUP(free_scoped) char *ids = id_set_format(&batch->ids, ' ');

	return string_format("--failed %s", ids);
}

static void list_failures(const struct batch *batch)
{
	CLEANUP(free_scoped) char *all = batch_name_jobs(batch);
	CLEANUP(free_scoped) char *failed = select_failures(batch);

	for (size_t index = 0; index < listed_failures(batch); index++)
		say("job %" PRIu64 " %s", batch->failures[index].id,
		    batch->failures[index].description);
	say("%" PRIu64 " of %" PRIu64 " job%s did not complete (%s)",
	    batch->failed + batch->cancelled, batch->accepted, plural(batch->accepted), all);
	say("see why: vixctl %s %" PRIu64 "; run again: vixctl retry %s",
	    batch->of_calls ? "show" : "logs", batch->failures[0].id, failed);
}

int batch_report(const struct batch *batch)
{
	if (batch->failed > 0)
		list_failures(batch);
	if (batch->error && batch->accepted > 0)
		say("%s (%" PRIu64 " of the %" PRIu64 " items read are known to have become jobs)",
		    batch->error, batch->accepted, batch->posted);
	else if (batch->error)
		say("%s", batch->error);
	return batch->error ? batch->error_code : batch->failures[0].code;
}
