#include "jobs/requests/checks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "jobs/lifecycle/periodic.h"
#include "jobs/model/handlers.h"
#include "jobs/model/ids.h"
#include "jobs/model/phase.h"
#include "jobs/model/queues.h"
#include "jobs/model/settings.h"
#include "jobs/model/table.h"
#include "proto/bytes.h"

#define MAX_HELD_BYTES (UINT64_C(1) << 30)

bool check_phase(const struct model *model, bool allow_after_stop, struct refusal *refusal)
{
	const struct phase *phase = model->phase;

	if (phase_is_running(phase) || (allow_after_stop && phase_is_draining(phase)))
		return true;
	return refusal_set(refusal, ERROR_CODE(REJECTED), "rejected: %s",
			   phase->exiting ? "vixd is shutting down; try again once it is back"
					  : "vixd has been stopped; run 'vixctl start'");
}

bool check_room(const struct model *model, struct refusal *refusal)
{
	const struct job_table *table = model->table;

	if (table->index.job_count >= model->settings->max_queued)
		return refusal_set(refusal, ERROR_CODE(QUEUE_FULL),
				   "%zu jobs are unfinished, which is the limit; wait for some, or "
				   "raise max-queued",
				   table->index.job_count);
	if (table->held_bytes >= MAX_HELD_BYTES)
		return refusal_set(refusal, ERROR_CODE(QUEUE_FULL),
				   "unfinished jobs hold 1 GiB of memory, which is the limit; wait "
				   "for some");
	return true;
}

bool check_id_count(size_t count, struct refusal *refusal)
{
	return count <= MAX_IDS ||
	       refusal_set(refusal, ERROR_CODE(LIMIT), "a request names at most %d jobs; split it",
			   MAX_IDS);
}

static void refuse_queue(const struct queues *queues, ProtobufCBinaryData name,
			 struct refusal *refusal)
{
	char names[512] = "";
	size_t used = 0;

	for (size_t i = 0; i < queues->count && used < sizeof(names); i++)
		if (!queues->all[i]->retired)
			used += (size_t)snprintf(names + used, sizeof(names) - used, "%s%s",
						 used ? ", " : "", queues->all[i]->name);
	name.len = MIN(name.len, (size_t)MAX_NAME_SIZE);
	refusal_invalid(refusal,
			"there is no queue '%.*s' (the queues are %s%s); make it with "
			"'vixctl queue NAME --slots N'",
			BYTES_FORMAT(name), names, used < sizeof(names) ? "" : "...");
}

struct queue *check_queue(const struct model *model, ProtobufCBinaryData name,
			  struct refusal *refusal)
{
	struct queue *queue = queues_find(model->queues, name);

	if (queue && !queue->retired)
		return queue;
	refuse_queue(model->queues, name, refusal);
	return NULL;
}

const struct handler *check_handler(const struct model *model, ProtobufCBinaryData name,
				    struct refusal *refusal)
{
	const struct handler *handler = handlers_find(model->handlers, name);

	if (handler && !handler->retired)
		return handler;
	name.len = MIN(name.len, (size_t)MAX_NAME_SIZE);
	refusal_invalid(refusal, "there is no handler '%.*s'; 'vixctl handlers' lists them",
			BYTES_FORMAT(name));
	return NULL;
}

bool check_needed(const struct model *model, const Vix__Options *options, struct refusal *refusal)
{
	for (size_t i = 0; i < options_needed_count(options); i++) {
		const uint64_t id = options_needed_id(options, i);
		const struct job *needed = index_find(&model->table->index, id);

		if (!ids_were_issued(model->ids, id) || (needed && job_is_new(needed)))
			return refusal_unissued(refusal, id);
		if (needed && job_is_periodic(needed))
			return refusal_invalid(refusal,
					       "job %" PRIu64 " is periodic and never completes; "
					       "leave it out of --after%s",
					       id, i < options->n_after ? "" : "-any");
	}
	return true;
}

bool check_calendar(const Vix__Options *options, struct refusal *refusal)
{
	if (options->cron.len == 0 && options->zone.len == 0)
		return true;

	int64_t first = MAX(options->at, clock_add(clock_wall(), MAX(options->delay, 0)));
	struct problem problem;

	if (!periodic_check(options, &first, &problem))
		return problem.number == ENOMEM ? refusal_no_memory(refusal)
						: refusal_invalid(refusal, "%s", problem.text);
	return !options->deadline || first < options->deadline ||
	       refusal_invalid(refusal, "the deadline comes before the job is due; move it");
}

bool refusal_unissued(struct refusal *refusal, uint64_t id)
{
	return refusal_about(
		refusal, ERROR_CODE(NEVER_ISSUED), id,
		"does not exist: that id was never issued; 'vixctl list' shows the jobs");
}

bool refusal_missing(struct refusal *refusal, const struct model *model, uint64_t id)
{
	if (!ids_were_issued(model->ids, id))
		return refusal_unissued(refusal, id);
	return refusal_about(refusal, ERROR_CODE(NOT_ON_RECORD), id,
			     "is no longer on record; 'vixctl list --all' shows those that are");
}
