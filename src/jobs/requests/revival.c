#include "jobs/requests/revival.h"

#include "jobs/lifecycle/supersede.h"
#include "jobs/model/progress.h"
#include "proto/bytes.h"

/* A step's cost is counted in dependents that are listed. */
enum {
	JOB_COST = 16,
	BYTES_FOR_A_COST = 64, /* of a description, which names the job's dependencies */
	STEP_COST = TALLY_STEP * JOB_COST,
};

static const char superseded[] =
	"was superseded by another job with its key; 'vixctl show' gives the key to list by";

struct candidate {
	struct revival *revival;
	struct tally_entry *entry;
	bool named;	  /* by its id */
	Vix__State state; /* in which it ended */
	bool dependent;	  /* it comes back only if it was skipped, and keeps its times */
};

/* The attempts stay and the counts start afresh. Unless it keeps its times, the job is due now. */
static ProtobufCBinaryData revive_progress(const Vix__Progress *old, bool keeps_times,
					   struct arena *arena)
{
	Vix__Progress progress = VIX__PROGRESS__INIT;

	if (old) {
		progress.attempts = old->attempts;
		progress.n_attempts = old->n_attempts;
		progress.attempt_count = old->attempt_count;
	}
	progress.retried_at = clock_wall();
	progress.revived = old && keeps_times ? old->revived : true;
	progress.due_at = old && keeps_times ? old->due_at : clock_wall();
	return arena_pack(arena, &progress.base);
}

static bool copy_record(void *data, const struct stored_job *job,
			const struct stored_ending *ending)
{
	struct candidate *candidate = data;
	struct revival *revival = candidate->revival;
	const ProtobufCBinaryData description = job->work.description;

	revival->step.cost += description.len / BYTES_FOR_A_COST;
	candidate->entry->stored = ending ? FINISHED : UNFINISHED;
	if (!ending || job->verb == VERB(SUBMIT) ||
	    (candidate->dependent && ending->state != STATE(SKIPPED)))
		return true;

	const Vix__Progress *progress = progress_unpack(job->progress, &revival->arena);

	if (progress && progress->superseded) {
		candidate->entry->objection = superseded;
		return true;
	}
	candidate->entry->objection = NULL;
	candidate->state = ending->state;
	revival->step.jobs[revival->step.count] = (struct stored_job){
		.id = job->id,
		.verb = job->verb,
		.submitted_at = job->submitted_at,
		.work.description =
			bytes_of(arena_copy(&revival->arena, description.data, description.len),
				 description.len),
		.progress = revive_progress(progress, candidate->dependent, &revival->arena),
	};
	return true;
}

static int compare_with_entry(const void *id, const void *entry)
{
	return ids_compare(id, &((const struct tally_entry *)entry)->id);
}

/* The store also has the job that it was skipped for, which may be one of `after_any`. */
static bool must_complete(const struct revival *revival, uint64_t needed)
{
	const ProtobufCBinaryData packed = revival->step.jobs[revival->step.count].work.description;
	SCRATCH(arena);
	const Vix__Job *job = vix__job__unpack(&arena.allocator, packed.len, packed.data);

	for (size_t i = 0; job && job->options && i < job->options->n_after; i++)
		if (job->options->after[i] == needed)
			return true;
	return !job;
}

/* A newer job that is named too has its turn later. */
static bool object_to_failed(void *data, uint64_t id, uint64_t needed, Vix__State state)
{
	const struct candidate *candidate = data;
	const struct revival *revival = candidate->revival;

	if (state > STATE(COMPLETED) &&
	    !(needed > id && revival->named_count > 0 &&
	      bsearch(&needed, revival->named, revival->named_count, sizeof(*revival->named),
		      compare_with_entry)) &&
	    must_complete(revival, needed))
		candidate->entry->objection =
			"needs a job that did not complete; retry that one, "
			"which 'vixctl show' names, or use 'edit --retry --after'";
	return !candidate->entry->objection;
}

static bool check_needs(struct candidate *candidate, struct database *database,
			struct problem *problem)
{
	const struct amendment *amendment = candidate->revival->amendment;

	if (candidate->entry->objection || candidate->dependent ||
	    !(candidate->named || candidate->state == STATE(SKIPPED)) ||
	    (amendment && amendment->sets_dependencies))
		return true;
	return database_visit_dependencies(database, candidate->entry->id, object_to_failed,
					   candidate, problem);
}

static bool check_once(struct candidate *candidate, struct database *database,
		       struct problem *problem)
{
	const struct revival_step *step = &candidate->revival->step;
	bool done = false;

	if (candidate->entry->objection || candidate->state == STATE(COMPLETED))
		return true;
	if (!supersede_is_done(database, step->jobs[step->count].work.description, &done, problem))
		return false;
	candidate->entry->objection = done ? superseded : NULL;
	return true;
}

/*
 * Gives a job that the request has chosen its new description and progress. It is no longer held,
 * and has any amendment. False if that is refused.
 */
static bool revise(struct revival *revival, struct stored_job *job, bool is_needed,
		   struct refusal *refusal)
{
	const ProtobufCBinaryData packed = job->work.description;
	struct arena *arena = &revival->arena;
	struct draft draft = {
		.id = job->id,
		.verb = job->verb,
		.description = vix__job__unpack(&arena->allocator, packed.len, packed.data),
		.progress = progress_unpack(job->progress, arena),
		.arena = arena,
	};

	if (!draft.description || !draft.progress) /* it is damaged, and will fail as that */
		return true;
	if (draft.description->options)
		draft.description->options->hold = false;
	if (revival->amendment && !amendment_apply(revival->amendment, &draft, is_needed, refusal))
		return false;
	job->work.description = arena_pack(arena, &draft.description->base);
	job->progress = arena_pack(arena, &draft.progress->base);
	return true;
}

static bool reopen_chosen(struct revival *revival, struct database *database,
			  struct problem *problem)
{
	const struct amendment *amendment = revival->amendment;
	struct revival_step *step = &revival->step;
	struct stored_job *job = &step->jobs[step->count];
	const ProtobufCBinaryData old = job->work.description;
	struct refusal refusal;
	bool is_needed = false;

	if (amendment && !database_is_needed(database, job->id, &is_needed, problem))
		return false;
	if (!revise(revival, job, is_needed, &refusal)) {
		step->refusals[step->refusal_count++] =
			arena_copy(&revival->arena, &refusal, sizeof(refusal));
		return !revival->arena.exhausted || problem_no_memory(problem);
	}
	if (revival->arena.exhausted)
		return problem_no_memory(problem);
	step->count++;
	step->cost += amendment ? amendment_cost(amendment) / BYTES_FOR_A_COST : 0;
	if (!database_reopen_job(database, job->id, job->progress, problem))
		return false;
	if (amendment)
		return amendment_store(amendment, job->id, job->work.description, database,
				       problem);
	return bytes_equal(old, job->work.description) ||
	       database_set_description(database, job->id, job->work.description, problem);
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
	    !check_once(candidate, database, problem) ||
	    !check_needs(candidate, database, problem) ||
	    (entry->stored == ABSENT && !tally_look_up(entry, database, problem)))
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
	if (!candidate->dependent)
		return reopen_chosen(revival, database, problem);
	return database_reopen_job(database, entry->id, step->jobs[step->count++].progress,
				   problem);
}

static bool list_dependents(struct revival *revival, const struct listed_job *listed,
			    struct database *database, struct problem *problem)
{
	return database_list_dependents(database, listed, &revival->step.cost, problem);
}

/* Takes up a job that the request has chosen: the named entry, or if that is NULL a selected one.
 */
static bool revive_chosen(struct revival *revival, uint64_t id, struct tally_entry *named,
			  struct database *database, struct problem *problem)
{
	struct candidate candidate = {revival, named ?: &(struct tally_entry){.id = id},
				      .named = named != NULL};
	const size_t count = revival->step.count;

	if (named) {
		revival->step.position.named++;
	} else {
		revival->step.position.selected = (struct record_position){.id = id};
		revival->step.selected.next++;
	}
	return reopen(&candidate, database, problem) &&
	       (revival->step.count == count ||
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

static bool select_records(struct revival *revival, struct database *database,
			   struct problem *problem)
{
	struct selected_records *selected = &revival->step.selected;

	selected->found.count = selected->next = 0;
	selected->end = revival->position.selected;
	selected->end.at_end |= !revival->filter;
	return selected->end.at_end ||
	       database_visit_records(database, revival->filter, &selected->end, record_ids_add,
				      &selected->found, problem);
}

static bool revive_next(struct revival *revival, struct database *database, struct problem *problem)
{
	const struct selected_records *selected = &revival->step.selected;
	const size_t next = revival->step.position.named;
	struct tally_entry *named = next < revival->named_count ? &revival->named[next] : NULL;
	uint64_t id = named ? named->id : 0;
	struct listed_job listed;

	if (selected->next < selected->found.count)
		id = selected->found.ids[selected->next];
	else
		revival->step.position.selected = selected->end;
	if (!named && !id && !selected->end.at_end) {
		revival->step.cost = STEP_COST; /* the next one selects more */
		return true;
	}
	if (!database_first_listed(database, revival->first_list, revival->last_list, &listed,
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
	step->cost = step->count = step->refusal_count = 0;
	if (!select_records(revival, database, problem))
		return false;
	while (!step->last && step->cost < STEP_COST)
		if (!revive_next(revival, database, problem))
			return false;
	return true;
}
