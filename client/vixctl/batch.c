#include "client/vixctl/batch.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/output.h"

/* Freed by its last callback, which the closing of the client runs at the latest. */
struct batch_job {
	struct batch *batch; /* NULL once that is released */
	uint64_t position;
	uint64_t id;
	enum urgency cancelled;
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

	if (!job->batch || job->id != 0 || reply->id == 0)
		return;
	job->id = reply->id;
	job->batch->accepted++;
	if (reply->existing)
		job->cancelled = URGENCY_LEAVE; /* it is someone else's */
}

static void take_end(void *context, const struct vixc_reply *reply)
{
	CLEANUP(free_scoped) struct batch_job *job = context;
	struct batch *batch = job->batch;

	if (!batch)
		return;
	take_acceptance(job, reply);
	LIST_REMOVE(job, link);
	batch->ended++;
	if (reply->error.code != VIXC_OK)
		record_error(batch, job->position, reply);
	else if (batch->prints_ids)
		printf("%" PRIu64 "\n", reply->id);
	else if (reply->state == VIXC_STATE_COMPLETED)
		batch->completed++;
	else if (reply->state == VIXC_STATE_CANCELLED && job->cancelled)
		batch->cancelled++;
	else
		record_failure(batch, job->position, reply);
}

void batch_add(struct batch *batch, struct vixc_future *future)
{
	struct batch_job *job = must(calloc(1, sizeof(*job)));

	job->batch = batch;
	job->position = ++batch->posted;
	LIST_INSERT_HEAD(&batch->outstanding, job, link);
	vixc_on_progress(future, take_acceptance, job);
	vixc_then(future, take_end, job);
}

/* The newest come first, so that no slot is freed for a job that is about to be cancelled. */
void batch_cancel(struct batch *batch, struct vixc_client *client, enum urgency urgency)
{
	CLEANUP(free_scoped)
	uint64_t *ids = must(calloc((size_t)(batch->posted - batch->ended) + 1, sizeof(*ids)));
	struct batch_job *job;
	size_t count = 0;

	LIST_FOREACH(job, &batch->outstanding, link)
		if (job->id != 0 && job->cancelled < urgency) {
			job->cancelled = urgency;
			ids[count++] = job->id;
		}
	if (count > 0)
		vixc_discard(vixc_cancel(client, ids, count, urgency == URGENCY_KILL));
}

static void list_failures(const struct batch *batch)
{
	struct string_builder builder;
	FILE *ids = string_begin(&builder);
	bool all_listed = batch->failed <= LISTED_FAILURES;

	for (size_t index = 0; index < listed_failures(batch); index++) {
		say("job %" PRIu64 " %s", batch->failures[index].id,
		    batch->failures[index].description);
		fprintf(ids, " %" PRIu64, batch->failures[index].id);
	}

	CLEANUP(free_scoped) char *listed = string_end(&builder);

	say("%" PRIu64 " of %" PRIu64 " job%s did not complete%s", batch->failed, batch->accepted,
	    plural(batch->accepted), all_listed ? "" : "; list them: vixctl list --state failed");
	say("see why: vixctl logs %" PRIu64 "; run again: vixctl retry%s", batch->failures[0].id,
	    all_listed ? listed : " --failed");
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

void batch_release(struct batch *batch)
{
	struct batch_job *job;

	LIST_FOREACH(job, &batch->outstanding, link)
		job->batch = NULL;
	for (size_t index = 0; index < LISTED_FAILURES; index++)
		free(batch->failures[index].description);
	free(batch->error);
}
