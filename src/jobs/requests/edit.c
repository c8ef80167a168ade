/*
 * `edit`, `hold` and `release` of unfinished jobs, in steps by rising id. A step works out what
 * some jobs are to become, writes that, and only then changes them (lifecycle/change.h).
 *
 * A hold is an option in the stored description, where no write of a job's progress can undo it.
 */
#include "base/cleanup.h"
#include "jobs/lifecycle/change.h"
#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/ending.h"
#include "jobs/lifecycle/hooks.h"
#include "jobs/model/keys.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/requests/amendment.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/retry.h"
#include "jobs/requests/search.h"
#include "jobs/requests/tally.h"
#include "jobs/run/run.h"
#include "proto/bytes.h"

enum {
	STEP_LENGTH = 1024,
	STEP_BYTES = 1 << 20, /* a step ends with the job that passes this */
};

/* One job of a step. */
struct revision {
	uint64_t id;
	struct tally_entry *entry; /* NULL if the job was selected */
	struct job *job;	   /* NULL unless it is changing */
	bool absent;		   /* from memory, or about to be */
	bool durable;
	ProtobufCBinaryData description;
	ProtobufCBinaryData progress;
	struct change change;
	const Vix__Attempt *last_of_round; /* if the edit cuts one short */
	struct firing *firing;		   /* that round's hooks, or NULL */
};

struct editing {
	struct tally tally;
	struct service *service;
	struct amendment *amendment; /* NULL for a hold or a release */
	bool holds;
	struct search search;
	size_t next_entry;

	struct arena arena; /* of the step */
	size_t count;
	struct revision revisions[STEP_LENGTH];
};

/* ---- Choosing the jobs of a step ---- */

static bool has_chosen_all(const struct editing *editing)
{
	return editing->tally.selects ? editing->search.position.at_end
				      : editing->next_entry == editing->tally.entry_count;
}

/* False if none is left for now. A job that another request is changing has to wait for that. */
static bool choose_next(struct editing *editing, struct revision *revision, struct job **job)
{
	const struct search_position before = editing->search.position;
	const bool selects = editing->tally.selects;
	struct tally_entry *entry = selects ? NULL : &editing->tally.entries[editing->next_entry];

	*job = selects ? search_next(&editing->search)
		       : job_find(editing->service->model, entry->id);
	if (*job && (*job)->changing) {
		editing->search.position = before;
		return false;
	}
	if (selects && !*job)
		return false;
	*revision = (struct revision){.id = selects ? (*job)->id : entry->id, .entry = entry};
	editing->next_entry += !selects;
	return true;
}

/* A run that has not begun is taken back, unless nothing is to change. */
static void choose_jobs(struct editing *editing)
{
	const size_t cost = editing->amendment ? amendment_cost(editing->amendment) : 0;
	size_t bytes = 0;
	struct job *job;

	editing->count = 0;
	while (editing->count < STEP_LENGTH && bytes < STEP_BYTES && !has_chosen_all(editing) &&
	       choose_next(editing, &editing->revisions[editing->count], &job)) {
		editing->count++;
		bytes += job ? work_size(job->work) + cost : 0;
		if (job && job->run && (editing->amendment || editing->holds))
			run_take_back(job->run);
	}
	endings_flush(editing->service->lifecycle);
}

/* ---- Working out what they are to become ---- */

static bool check_hold(const struct editing *editing, const struct job *job,
		       struct refusal *refusal)
{
	if (!editing->holds || !job->run || job->verdict)
		return true;
	if (job->cancel_requested)
		return refusal_about(refusal, ERROR_CODE(WRONG_STATE), job->id,
				     "is being cancelled; wait for it, or cancel it with --force");
	return run_can_suspend(job->run) || job_is_periodic(job) ||
	       (job->extra && job->extra->retries_used < job->extra->retries) ||
	       refusal_about(refusal, ERROR_CODE(WRONG_STATE), job->id,
			     "is running and cannot be suspended; let it end, or cancel it");
}

static bool check_edit(const struct editing *editing, const struct job *job,
		       struct refusal *refusal)
{
	const Vix__Options *given = editing->amendment->edit->job->options;
	const struct job *keyed =
		given->key.len > 0
			? keys_find_joinable(editing->service->model->table->keys, given->key)
			: NULL;

	if (job->run)
		return refusal_about(refusal, ERROR_CODE(WRONG_STATE), job->id,
				     "is running, so it is unchanged; cancel it, and use --retry");
	if (keyed && keyed != job)
		return refusal_about(refusal, ERROR_CODE(INVALID_ARGUMENT), keyed->id,
				     "has that key and is unfinished; choose another");
	return true;
}

static bool begin_draft(struct draft *draft, const struct model *model, const struct job *job,
			struct arena *arena, struct refusal *refusal)
{
	const ProtobufCBinaryData packed = work_pieces(model, job).description;
	Vix__Job *description = vix__job__unpack(&arena->allocator, packed.len, packed.data);

	*draft = (struct draft){job->id, job->verb, description, .arena = arena};
	if (description && !description->options)
		description->options = arena_message(arena, &vix__options__descriptor);
	if (!description || !description->options)
		return refusal_no_memory(refusal);
	description->options->hold = job->held;
	return true;
}

/* A durable job reads its input back when its turn nears. */
static struct work *make_work(const struct editing *editing, const struct job *job,
			      ProtobufCBinaryData description)
{
	struct stored_work work = work_pieces(editing->service->model, job);

	work.description = description;
	if (editing->amendment->sets_payload)
		work.payload = editing->amendment->edit->job->payload;
	if (job_is_durable(job))
		work.environment = work.payload = bytes_of(NULL, 0);
	return work_of_stored(&work, bytes_of(NULL, 0));
}

static bool plan_end_of_round(struct editing *editing, struct revision *revision,
			      const struct job *job, const Vix__Progress *progress)
{
	if (job->extra && job->extra->next_round_at && !progress->next_round_at)
		revision->last_of_round = progress_last_attempt(progress);
	return !revision->last_of_round ||
	       hooks_fire_for_round(editing->service->lifecycle, job, revision->last_of_round,
				    &revision->firing);
}

static bool plan_edit(struct editing *editing, struct revision *revision, const struct job *job,
		      struct refusal *refusal)
{
	const struct amendment *amendment = editing->amendment;
	struct arena *arena = &editing->arena;
	struct draft draft;

	if (!check_edit(editing, job, refusal) ||
	    !begin_draft(&draft, editing->service->model, job, arena, refusal))
		return false;
	if (!(draft.progress = progress_of(job, NULL, arena)))
		return refusal_no_memory(refusal);
	if (!amendment_apply(amendment, &draft,
			     dependencies_exist_on(editing->service->lifecycle, job->id), refusal))
		return false;
	revision->description = arena_pack(arena, &draft.description->base);
	revision->progress = arena_pack(arena, &draft.progress->base);
	revision->change = (struct change){
		.description = draft.description,
		.work = arena->exhausted ? NULL : make_work(editing, job, revision->description),
		.progress = job->extra || revision->progress.len > 0 ? draft.progress : NULL,
		.of_key = merge_touches(amendment->edit, "key"),
		.of_dependencies =
			amendment->sets_dependencies || merge_touches(amendment->edit, "after_any"),
	};
	if (revision->change.work && plan_end_of_round(editing, revision, job, draft.progress))
		return true;
	free(TAKE(revision->change.work));
	return refusal_no_memory(refusal);
}

static bool plan_hold(struct editing *editing, struct revision *revision, const struct job *job,
		      struct refusal *refusal)
{
	struct draft draft;

	if (!check_hold(editing, job, refusal) ||
	    !begin_draft(&draft, editing->service->model, job, &editing->arena, refusal))
		return false;
	draft.description->options->hold = editing->holds;
	if (vix__options__get_packed_size(draft.description->options) == 0)
		draft.description->options = NULL;
	revision->description = arena_pack(&editing->arena, &draft.description->base);
	return revision->description.data || refusal_no_memory(refusal);
}

static void plan(struct editing *editing, struct revision *revision)
{
	struct job *job = job_find(editing->service->model, revision->id);
	struct refusal refusal;

	revision->absent = !job || state_is_final(job->verdict);
	if (revision->absent)
		return;
	if (!editing->amendment && job->held == editing->holds) {
		editing->tally.message.unchanged++;
	} else if ((editing->amendment ? plan_edit : plan_hold)(editing, revision, job, &refusal)) {
		revision->job = job;
		revision->durable = job_is_durable(job);
		job_begin_change(editing->service->lifecycle, job);
	} else {
		tally_add_refusal(&editing->tally, &refusal);
	}
}

/* ---- Writing that, and changing them ---- */

static bool write_revision(const struct amendment *amendment, const struct revision *revision,
			   struct database *database, struct problem *problem)
{
	if (revision->absent && revision->entry)
		return tally_look_up(revision->entry, database, problem);
	if (!revision->durable)
		return !amendment || !revision->job ||
		       amendment_look_up(amendment, database, problem);
	if (!amendment)
		return database_set_description(database, revision->id, revision->description,
						problem);
	return amendment_store(amendment, revision->id, revision->description, database, problem) &&
	       database_set_progress(database, revision->id, revision->progress, problem) &&
	       firing_store(revision->firing, database, problem);
}

static bool write_step(struct store_task *task, struct database *database, struct problem *problem)
{
	const struct editing *editing = CONTAINER_OF(task, struct editing, tally.task);

	for (size_t i = 0; i < editing->count; i++)
		if (!write_revision(editing->amendment, &editing->revisions[i], database, problem))
			return false;
	return true;
}

static void carry_out(struct editing *editing, struct revision *revision)
{
	struct lifecycle *lifecycle = editing->service->lifecycle;

	if (revision->absent && revision->entry)
		tally_refuse(&editing->tally, revision->entry,
			     editing->amendment
				     ? "has finished; add --retry to change it and run it again"
				     : "has already finished; 'vixctl retry' runs it again");
	if (!revision->job)
		return;
	editing->tally.message.count++;
	if (revision->last_of_round)
		hooks_note_round(lifecycle->model, revision->job, revision->last_of_round);
	if (editing->amendment)
		job_change(lifecycle, revision->job, &revision->change);
	else
		job_set_held(revision->job, editing->holds);
	if (editing->amendment && !revision->durable)
		amendment_tell_outcomes(editing->amendment);
}

static void editing_end(struct editing *editing, const struct store_failure *failure)
{
	editing->tally.forgotten = amendment_find_forgotten(editing->amendment);
	tally_answer(&editing->tally, failure);
	amendment_free(editing->amendment);
	arena_release(&editing->arena);
	free(editing);
}

static void take_step(struct editing *editing)
{
	arena_reset(&editing->arena);
	choose_jobs(editing);
	for (size_t i = 0; i < editing->count; i++)
		plan(editing, &editing->revisions[i]);
	if (editing->amendment)
		amendment_prepare_step(editing->amendment);
	store_submit(editing->service->model->store, &editing->tally.task);
}

static void step_written(struct store_task *task, const struct store_failure *failure)
{
	struct editing *editing = CONTAINER_OF(task, struct editing, tally.task);

	for (size_t i = 0; i < editing->count; i++) {
		struct revision *revision = &editing->revisions[i];

		if (failure)
			free(revision->change.work);
		else
			carry_out(editing, revision);
		firing_end(editing->service->lifecycle, revision->firing, !failure);
		if (revision->job)
			job_end_change(editing->service->lifecycle, revision->job);
	}
	editing->tally.cut_short |= editing->service->model->closed && !has_chosen_all(editing);
	if (failure || editing->tally.cut_short || has_chosen_all(editing))
		editing_end(editing, failure);
	else
		take_step(editing);
}

/* ---- The requests ---- */

/* It takes the amendment, which may be NULL. */
static void begin_editing(struct ticket *ticket, const Vix__Selection *selection,
			  struct amendment *amendment, bool holds)
{
	struct editing *editing = calloc(1, sizeof(*editing));

	if (!editing)
		ticket_refuse_memory(ticket);
	if (!editing || !tally_init(&editing->tally, ticket, NULL, 0, selection)) {
		amendment_free(amendment);
		free(editing);
		return;
	}
	editing->tally.task =
		(struct store_task){.mode = STORE_WRITE, .run = write_step, .done = step_written};
	editing->service = ticket->service;
	editing->amendment = amendment;
	editing->holds = holds;
	arena_init(&editing->arena, SIZE_MAX);
	if (editing->tally.selects)
		search_begin(&editing->search, ticket->service, &editing->tally.selection,
			     &editing->tally.arena);
	take_step(editing);
}

void jobs_hold(struct ticket *ticket, const Vix__Selection *selection, bool holds)
{
	begin_editing(ticket, selection, NULL, holds);
}

static void amend_jobs(void *data, Vix__Error *error)
{
	struct ticket *ticket = data;
	struct amendment *amendment = TAKE(ticket->wait);

	if (error) {
		ticket_refuse_with(ticket, error);
		amendment_free(amendment);
	} else if (amendment->edit->retry) {
		retry_amended(ticket, amendment);
	} else {
		begin_editing(ticket, amendment->edit->selection, amendment, false);
	}
}

void jobs_edit(struct ticket *ticket, const Vix__Edit *request)
{
	struct refusal refusal;
	struct amendment *amendment = ticket->wait =
		amendment_new(ticket->service, request, &refusal);

	if (!amendment) {
		ticket_refuse_with(ticket, &refusal.error);
		return;
	}

	const Vix__Options *options = amendment->edit->job->options;

	if (options_needed_count(options) == 0) {
		amend_jobs(ticket, NULL);
	} else if (!(amendment->ancestry =
			     ancestry_find(ticket->service, options, amend_jobs, ticket))) {
		refusal_no_memory(&refusal);
		amend_jobs(ticket, &refusal.error);
	}
}
