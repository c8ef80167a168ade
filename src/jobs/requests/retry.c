/*
 * `retry`. In one transaction the records become unfinished jobs again, together with all that was
 * skipped downstream; then they are recovered as at start-up. A job that still needs a failed one
 * is skipped anew.
 */
#include "jobs/lifecycle/placement.h"
#include "jobs/model/progress.h"
#include "jobs/recover.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/tally.h"
#include "jobs/scheduler.h"
#include "log/log.h"
#include "proto/bytes.h"

struct candidate {
	STAILQ_ENTRY(candidate) link;
	struct tally_entry *entry; /* NULL unless the request names it */
	const char *objection;
	bool reopened;
	struct stored_job stored;
	struct job *job;
};

struct stored_dependency {
	SLIST_ENTRY(stored_dependency) link;
	uint64_t id;
	uint64_t needed;
	Vix__State state;
};

struct retry {
	struct tally tally;
	bool all_failed;
	uint64_t room; /* for more unfinished jobs */

	struct arena arena; /* of the rest, which each try of the transaction makes afresh */
	STAILQ_HEAD(, candidate) candidates;
	SLIST_HEAD(, stored_dependency) dependencies;
	struct candidate *current;
	uint64_t left_out;
};

/* ---- On the store thread ---- */

static bool nominate(struct retry *retry, uint64_t id, struct tally_entry *entry)
{
	struct candidate *candidate = arena_zeroed(&retry->arena, 1, sizeof(*candidate));

	if (!candidate)
		return false;
	candidate->stored.id = id;
	candidate->entry = entry;
	STAILQ_INSERT_TAIL(&retry->candidates, candidate, link);
	return true;
}

static bool nominate_record(void *data, const struct stored_job *job,
			    const struct stored_ending *ending UNUSED)
{
	return nominate(data, job->id, NULL);
}

static bool nominate_skipped(void *data, uint64_t id, uint64_t needed UNUSED, Vix__State state)
{
	return state != STATE(SKIPPED) || nominate(data, id, NULL);
}

/* The attempts stay and the counts start afresh. Unless it keeps its times, the job is due now. */
static ProtobufCBinaryData revive_progress(ProtobufCBinaryData packed, bool keeps_times,
					   struct arena *arena)
{
	const Vix__Progress *old = progress_unpack(packed, arena);
	Vix__Progress progress = VIX__PROGRESS__INIT;

	if (old) {
		progress.attempts = old->attempts;
		progress.n_attempts = old->n_attempts;
		progress.attempt_count = old->attempt_count;
	}
	progress.revived = old && keeps_times ? old->revived : true;
	progress.due_at = old && keeps_times ? old->due_at : clock_wall();

	uint8_t *data = arena_allocate(arena, vix__progress__get_packed_size(&progress));

	return bytes_of(data, data ? vix__progress__pack(&progress, data) : 0);
}

static bool copy_record(void *data, const struct stored_job *job,
			const struct stored_ending *ending)
{
	struct retry *retry = data;
	struct candidate *candidate = retry->current;
	const ProtobufCBinaryData description = job->work.description;
	const bool brought_back = !candidate->entry && ending && ending->state == STATE(SKIPPED);

	if (candidate->entry)
		candidate->entry->stored = ending ? FINISHED : UNFINISHED;
	if (!ending || job->verb == VERB(SUBMIT))
		return true;
	candidate->objection = NULL;
	candidate->stored.verb = job->verb;
	candidate->stored.submitted_at = job->submitted_at;
	candidate->stored.work.description = bytes_of(
		arena_copy(&retry->arena, description.data, description.len), description.len);
	candidate->stored.progress = revive_progress(job->progress, brought_back, &retry->arena);
	return true;
}

static bool object_to_failed(void *data, uint64_t id UNUSED, uint64_t needed UNUSED,
			     Vix__State state)
{
	struct candidate *candidate = data;

	if (state > STATE(COMPLETED))
		candidate->objection = "needs a job that did not complete; retry that one, which "
				       "'vixctl show' names";
	return !candidate->objection;
}

static bool reopen(struct retry *retry, struct candidate *candidate, struct database *database,
		   struct problem *problem)
{
	const uint64_t id = candidate->stored.id;

	retry->current = candidate;
	candidate->objection = "cannot be retried, since its work was not kept; give it again";
	if (!database_visit_job(database, id, WITH_DESCRIPTION, copy_record, retry, problem) ||
	    (candidate->entry && !candidate->objection &&
	     !database_visit_dependencies(database, id, object_to_failed, candidate, problem)))
		return false;
	if (candidate->objection || retry->arena.exhausted)
		return true;
	if (retry->tally.message.count == retry->room) {
		retry->left_out++;
		return true;
	}
	candidate->reopened = true;
	retry->tally.message.count++;
	return database_reopen_job(database, id, candidate->stored.progress, problem) &&
	       database_visit_dependents(database, id, nominate_skipped, retry, problem);
}

static bool copy_dependency(void *data, uint64_t id, uint64_t needed, Vix__State state)
{
	struct retry *retry = data;
	struct stored_dependency *copy = arena_allocate(&retry->arena, sizeof(*copy));

	if (!copy)
		return false;
	*copy = (struct stored_dependency){.id = id, .needed = needed, .state = state};
	SLIST_INSERT_HEAD(&retry->dependencies, copy, link);
	return true;
}

static bool nominate_all(struct retry *retry, struct database *database, struct problem *problem)
{
	const struct record_filter failures = {
		.states = STATE_BIT(FAILED) | STATE_BIT(TIMED_OUT) | STATE_BIT(INTERRUPTED),
	};

	arena_release(&retry->arena);
	STAILQ_INIT(&retry->candidates);
	SLIST_INIT(&retry->dependencies);
	retry->tally.message.count = retry->left_out = 0;
	for (size_t i = 0; i < retry->tally.entry_count; i++)
		nominate(retry, retry->tally.entries[i].id, &retry->tally.entries[i]);
	return !retry->all_failed ||
	       database_visit_records(database, &failures, nominate_record, retry, problem);
}

static bool reopen_all(struct store_task *task, struct database *database, struct problem *problem)
{
	struct retry *retry = CONTAINER_OF(task, struct retry, tally.task);
	struct candidate *candidate;

	if (!nominate_all(retry, database, problem))
		return false;
	STAILQ_FOREACH(candidate, &retry->candidates, link)
		if (!reopen(retry, candidate, database, problem))
			return false;
	STAILQ_FOREACH(candidate, &retry->candidates, link)
		if (candidate->reopened &&
		    !database_visit_dependencies(database, candidate->stored.id, copy_dependency,
						 retry, problem))
			return false;
	return !retry->arena.exhausted || problem_no_memory(problem);
}

/* ---- On the loop ---- */

static bool bring_into_memory(struct jobs *jobs, struct retry *retry, struct problem *problem)
{
	const struct stored_dependency *each;
	struct candidate *candidate;

	STAILQ_FOREACH(candidate, &retry->candidates, link)
		if (candidate->reopened &&
		    !(candidate->job = recover_job(jobs, &candidate->stored, problem)))
			return false;
	SLIST_FOREACH(each, &retry->dependencies, link)
		if (!recover_dependency(jobs, each->id, each->needed, each->state))
			return problem_no_memory(problem);
	return true;
}

/* All or none, so that no job runs without its dependencies. */
static void revive(struct jobs *jobs, struct retry *retry)
{
	struct candidate *candidate;
	struct problem problem;
	const bool whole = bring_into_memory(jobs, retry, &problem);

	if (!whole) {
		log_error("retried jobs stay on disk until the next start: %s", problem.text);
		retry->tally.arena.exhausted = true;
	}
	STAILQ_FOREACH(candidate, &retry->candidates, link) {
		struct job *job = candidate->job;

		if (job && job_is_new(job) && whole) {
			job->needed = true;
			job_schedule(jobs, job);
		} else if (job && job_is_new(job)) {
			job_discard(jobs, job);
		}
	}
}

static void refuse_rest(struct retry *retry)
{
	const struct candidate *candidate;

	STAILQ_FOREACH(candidate, &retry->candidates, link) {
		const char *objection =
			candidate->objection ?: "would pass max-queued; retry it later";

		if (!candidate->entry || candidate->reopened)
			continue;
		if (tally_presence(&retry->tally, candidate->entry) == UNFINISHED)
			objection = "has not finished; wait for it, or cancel it first";
		tally_refuse(&retry->tally, candidate->entry, objection);
	}
	if (retry->left_out > 0)
		log_warning("'retry' left some jobs out, because max-queued was reached");
}

static void all_reopened(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct retry *retry = CONTAINER_OF(task, struct retry, tally.task);

	retry->tally.ticket->jobs->unsettled--;
	scheduler_wake(retry->tally.ticket->jobs);
	if (!failure) {
		revive(retry->tally.ticket->jobs, retry);
		refuse_rest(retry);
	}
	tally_answer(&retry->tally, failure);
	arena_release(&retry->arena);
}

static bool check(const struct jobs *jobs, const Vix__Retry *request, struct refusal *refusal)
{
	if (request->failed && request->n_ids > 0)
		return refusal_invalid(refusal, "give ids or --failed, not both");
	return drain_admits(&jobs->drain, false, refusal) && jobs_have_room(jobs, refusal);
}

void jobs_retry(struct ticket *ticket, const Vix__Retry *request)
{
	struct jobs *jobs = ticket->jobs;
	struct refusal refusal;

	if (!check(jobs, request, &refusal)) {
		ticket_refuse_with(ticket, &refusal.error);
		return;
	}

	CLEANUP(free_scoped) struct retry *retry = calloc(1, sizeof(*retry));

	if (!retry)
		ticket_refuse_memory(ticket);
	if (!retry || !tally_init(&retry->tally, ticket, request->ids, request->n_ids))
		return;
	arena_init(&retry->arena, SIZE_MAX);
	retry->all_failed = request->failed;
	retry->room = jobs->settings.max_queued - jobs->index.job_count;
	retry->tally.task =
		(struct store_task){.mode = STORE_WRITE, .run = reopen_all, .done = all_reopened};
	jobs->unsettled++;
	store_submit(jobs->store, &TAKE(retry)->tally.task);
}
