#include "jobs/requests/revival.h"

#include "jobs/model/progress.h"
#include "proto/bytes.h"

/* A step's cost is counted in dependents that are listed. */
enum {
	JOB_COST = 16,
	BYTES_FOR_A_COST = 64, /* of a description, which names the job's dependencies */
	STEP_COST = TALLY_STEP * JOB_COST,
};

struct candidate {
	struct revival *revival;
	struct tally_entry *entry;
	bool named;	/* by its id */
	bool dependent; /* it comes back only if it was skipped, and keeps its times */
};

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
	const struct candidate *candidate = data;
	struct revival *revival = candidate->revival;
	const ProtobufCBinaryData description = job->work.description;

	revival->step.cost += description.len / BYTES_FOR_A_COST;
	candidate->entry->stored = ending ? FINISHED : UNFINISHED;
	if (!ending || job->verb == VERB(SUBMIT) ||
	    (candidate->dependent && ending->state != STATE(SKIPPED)))
		return true;
	candidate->entry->objection = NULL;
	revival->step.jobs[revival->step.count] = (struct stored_job){
		.id = job->id,
		.verb = job->verb,
		.submitted_at = job->submitted_at,
		.work.description =
			bytes_of(arena_copy(&revival->arena, description.data, description.len),
				 description.len),
		.progress = revive_progress(job->progress, candidate->dependent, &revival->arena),
	};
	return true;
}

static bool object_to_failed(void *data, uint64_t id UNUSED, uint64_t needed UNUSED,
			     Vix__State state)
{
	struct tally_entry *entry = data;

	if (state > STATE(COMPLETED))
		entry->objection = "needs a job that did not complete; retry that one, which "
				   "'vixctl show' names";
	return !entry->objection;
}

static bool reopen(struct candidate *candidate, struct database *database, struct problem *problem)
{
	struct revival *revival = candidate->revival;
	struct revival_step *step = &revival->step;
	struct tally_entry *entry = candidate->entry;

	step->cost += JOB_COST;
	entry->done = false;
	entry->stored = ABSENT;
	entry->objection = "cannot be retried, since its work was not kept; give it again";
	if (!database_visit_job(database, entry->id, WITH_DESCRIPTION, copy_record, candidate,
				problem) ||
	    (candidate->named && !entry->objection &&
	     !database_visit_dependencies(database, entry->id, object_to_failed, entry, problem)))
		return false;
	if (entry->stored == ABSENT && !tally_look_up(entry, database, problem))
		return false;
	if (revival->arena.exhausted)
		return problem_no_memory(problem);
	if (entry->objection)
		return true;
	if (step->count == revival->room) {
		entry->objection = "would pass max-queued; retry it later";
		step->left_out |= !candidate->named;
		return true;
	}
	entry->done = true;
	return database_reopen_job(database, entry->id, step->jobs[step->count++].progress,
				   problem);
}

static bool list_dependents(struct revival *revival, const struct listed_job *listed,
			    struct database *database, struct problem *problem)
{
	return database_list_dependents(database, listed, &revival->step.cost, problem);
}

/* Takes up a job that the request has chosen: the named entry, or if that is NULL a failure. */
static bool revive_chosen(struct revival *revival, uint64_t id, struct tally_entry *named,
			  struct database *database, struct problem *problem)
{
	struct candidate candidate = {revival, named ?: &(struct tally_entry){.id = id},
				      .named = named != NULL};

	if (named)
		revival->step.position.named++;
	else
		revival->step.position.failed_id = id;
	return reopen(&candidate, database, problem) &&
	       (!candidate.entry->done ||
		list_dependents(revival, &(struct listed_job){.list = revival->last_list, .id = id},
				database, problem));
}

static bool revive_listed(struct revival *revival, const struct listed_job *listed,
			  struct database *database, struct problem *problem)
{
	struct tally_entry entry = {.id = listed->id, .done = listed->last_dependent > 0};

	if (!entry.done &&
	    !reopen(&(struct candidate){revival, &entry, .dependent = true}, database, problem))
		return false;
	return entry.done ? list_dependents(revival, listed, database, problem)
			  : database_unlist_job(database, listed, problem);
}

static bool note_id(void *data, const struct stored_job *job,
		    const struct stored_ending *ending UNUSED)
{
	*(uint64_t *)data = job->id;
	return false;
}

/* Zero if none is left. */
static bool find_next_failure(const struct revival *revival, uint64_t *id,
			      struct database *database, struct problem *problem)
{
	const struct record_filter failures = {
		.states = STATE_BIT(FAILED) | STATE_BIT(TIMED_OUT) | STATE_BIT(INTERRUPTED),
		.above_id = revival->step.position.failed_id,
	};

	*id = 0;
	if (revival->failed_below &&
	    !database_visit_records(database, &failures, note_id, id, problem))
		return false;
	if (*id >= revival->failed_below)
		*id = 0;
	return true;
}

static bool revive_next(struct revival *revival, struct database *database, struct problem *problem)
{
	const size_t next = revival->step.position.named;
	struct tally_entry *named = next < revival->named_count ? &revival->named[next] : NULL;
	uint64_t id = named ? named->id : 0;
	struct listed_job listed;

	if ((!named && !find_next_failure(revival, &id, database, problem)) ||
	    !database_first_listed(database, revival->first_list, revival->last_list, &listed,
				   problem))
		return false;
	if ((named || id) && (!listed.id || id <= listed.id))
		return revive_chosen(revival, id, named, database, problem);
	revival->step.last = !listed.id;
	return revival->step.last || revive_listed(revival, &listed, database, problem);
}

bool revival_take_step(struct revival *revival, struct database *database, struct problem *problem)
{
	struct revival_step *step = &revival->step;

	arena_reset(&revival->arena);
	step->position = revival->position;
	step->last = step->left_out = false;
	step->cost = step->count = 0;
	while (!step->last && step->cost < STEP_COST)
		if (!revive_next(revival, database, problem))
			return false;
	return true;
}
