/* `forget`, in steps: of the jobs that are named, or of the records by rising id. */
#include "base/cleanup.h"
#include "jobs/model/history.h"
#include "jobs/model/ids.h"
#include "jobs/model/job.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/tally.h"

struct forgetting {
	struct tally tally;
	uint64_t last_id;  /* with --finished: of the records that are gone */
	uint64_t below_id; /* and a bound, so that it ends while jobs go on finishing */

	/* Each try of a step makes these afresh. */
	uint64_t removed;
	size_t count;
	uint64_t ids[TALLY_STEP];
};

static bool note_record(void *data, const struct stored_job *job,
			const struct stored_ending *ending UNUSED)
{
	struct forgetting *forgetting = data;

	if (job->id >= forgetting->below_id)
		return false;
	forgetting->ids[forgetting->count++] = job->id;
	return forgetting->count < TALLY_STEP;
}

static bool choose_records(struct forgetting *forgetting, struct database *database,
			   struct problem *problem)
{
	const struct record_filter all = {.states = FINAL_STATES, .above_id = forgetting->last_id};
	struct tally *tally = &forgetting->tally;

	forgetting->count = 0;
	if (forgetting->below_id)
		return database_visit_records(database, &all, note_record, forgetting, problem);
	for (size_t i = tally->step_start; i < tally->step_end; i++) {
		struct tally_entry *entry = &tally->entries[i];

		if (!tally_look_up(entry, database, problem))
			return false;
		entry->done = entry->stored == FINISHED;
		if (entry->done)
			forgetting->ids[forgetting->count++] = entry->id;
	}
	return true;
}

static bool is_last_step(const struct forgetting *forgetting)
{
	return forgetting->below_id ? forgetting->count < TALLY_STEP
				    : forgetting->tally.step_end == forgetting->tally.entry_count;
}

static bool take_step(struct store_task *task, struct database *database, struct problem *problem)
{
	struct forgetting *forgetting = CONTAINER_OF(task, struct forgetting, tally.task);

	forgetting->removed = 0;
	if (!choose_records(forgetting, database, problem))
		return false;
	for (size_t i = 0; i < forgetting->count; i++)
		if (!database_remove_record(database, forgetting->ids[i], &forgetting->removed,
					    problem))
			return false;
	/* Also if no record has gone: a call that is only in the history was stored once. */
	if (!is_last_step(forgetting))
		return true;
	database_request_scrub(database);
	return !forgetting->below_id || database_remove_completions(database, problem);
}

/* Returns whether there is another step. */
static bool note_step(struct forgetting *forgetting, struct model *model)
{
	struct tally *tally = &forgetting->tally;

	tally->message.count += forgetting->removed;
	if (forgetting->below_id && !is_last_step(forgetting)) {
		forgetting->last_id = forgetting->ids[TALLY_STEP - 1];
		return true;
	}
	if (forgetting->below_id)
		tally->message.count += history_forget(model->history, 0);
	for (size_t i = tally->step_start; i < tally->step_end; i++) {
		const struct tally_entry *entry = &tally->entries[i];
		const bool in_history = entry->id && history_forget(model->history, entry->id);

		if (in_history && !entry->done)
			tally->message.count++;
		else if (!entry->done)
			tally_refuse(tally, entry, "has not finished; cancel it first");
	}
	return tally_next_step(tally);
}

static void step_taken(struct store_task *task, const struct store_failure *failure)
{
	struct forgetting *forgetting = CONTAINER_OF(task, struct forgetting, tally.task);
	struct model *model = forgetting->tally.ticket->service->model;
	const bool goes_on = !failure && note_step(forgetting, model);

	if (goes_on && !model->closed) {
		store_submit(model->store, task);
		return;
	}
	forgetting->tally.cut_short |= goes_on;
	tally_answer(&forgetting->tally, failure);
	free(forgetting);
}

void jobs_forget(struct ticket *ticket, const Vix__Forget *request)
{
	struct model *model = ticket->service->model;

	if (request->finished && request->n_ids > 0) {
		ticket_refuse(ticket, ERROR_CODE(INVALID_ARGUMENT),
			      "give ids or --finished, not both");
		return;
	}

	CLEANUP(free_scoped) struct forgetting *forgetting = calloc(1, sizeof(*forgetting));

	if (!forgetting)
		ticket_refuse_memory(ticket);
	if (!forgetting || !tally_init(&forgetting->tally, ticket, request->ids, request->n_ids))
		return;
	forgetting->below_id = request->finished ? model->ids->next : 0;
	forgetting->tally.task =
		(struct store_task){.mode = STORE_WRITE, .run = take_step, .done = step_taken};
	store_submit(model->store, &TAKE(forgetting)->tally.task);
}
