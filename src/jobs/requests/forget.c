/* `forget`, in steps: of the named jobs, or of the selected calls and then records. */
#include "base/cleanup.h"
#include "jobs/model/history.h"
#include "jobs/model/job.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/tally.h"

struct forgetting {
	struct tally tally; /* with a selection, its entries are the calls of a step */
	bool everything;
	struct history_walk walk;
	struct tally_entry calls[TALLY_STEP];
	struct record_position position;

	/* Each try of a step makes these afresh. */
	struct record_position reached;
	uint64_t removed;
	struct record_ids chosen;
};

static bool has_come_to_records(const struct forgetting *forgetting)
{
	return forgetting->tally.selects && forgetting->tally.step_end == 0 &&
	       history_walk_is_over(&forgetting->walk);
}

static bool choose_records(struct forgetting *forgetting, struct database *database,
			   struct problem *problem)
{
	struct tally *tally = &forgetting->tally;

	forgetting->chosen.count = 0;
	forgetting->reached = forgetting->position;
	if (has_come_to_records(forgetting))
		return database_visit_records(database, &tally->selection.filter,
					      &forgetting->reached, record_ids_add,
					      &forgetting->chosen, problem);
	for (size_t i = tally->step_start; i < tally->step_end; i++) {
		struct tally_entry *entry = &tally->entries[i];

		if (!tally_look_up(entry, database, problem))
			return false;
		entry->done = entry->stored == FINISHED;
		if (entry->done)
			forgetting->chosen.ids[forgetting->chosen.count++] = entry->id;
	}
	return true;
}

static bool is_last_step(const struct forgetting *forgetting)
{
	const struct tally *tally = &forgetting->tally;

	return tally->selects ? forgetting->reached.at_end : tally->step_end == tally->entry_count;
}

static bool take_step(struct store_task *task, struct database *database, struct problem *problem)
{
	struct forgetting *forgetting = CONTAINER_OF(task, struct forgetting, tally.task);

	forgetting->removed = 0;
	if (!choose_records(forgetting, database, problem))
		return false;
	for (size_t i = 0; i < forgetting->chosen.count; i++)
		if (!database_remove_record(database, forgetting->chosen.ids[i],
					    &forgetting->removed, problem))
			return false;
	/* Also if no record has gone: a call that is only in the history was stored once. */
	if (!is_last_step(forgetting))
		return true;
	database_request_scrub(database);
	return !forgetting->everything || database_remove_completions(database, problem);
}

static void choose_calls(struct forgetting *forgetting, const struct history *history)
{
	struct tally *tally = &forgetting->tally;
	const struct past_call *call;
	size_t count = 0;

	while (count < TALLY_STEP && (call = history_walk_next(history, &forgetting->walk)))
		if (selection_takes_call(&tally->selection, call))
			forgetting->calls[count++] = (struct tally_entry){.id = call->id};
	tally->entries = forgetting->calls;
	tally->entry_count = tally->step_end = count;
}

/* Returns whether there is another step. */
static bool note_step(struct forgetting *forgetting, struct model *model)
{
	struct tally *tally = &forgetting->tally;
	const bool last = is_last_step(forgetting);

	tally->message.count += forgetting->removed;
	forgetting->position = forgetting->reached;
	if (last && forgetting->everything)
		tally->message.count += history_forget(model->history, 0);
	for (size_t i = tally->step_start; i < tally->step_end; i++) {
		const struct tally_entry *entry = &tally->entries[i];
		const bool in_history = entry->id && history_forget(model->history, entry->id);

		if (in_history && !entry->done)
			tally->message.count++;
		else if (!entry->done && !tally->selects)
			tally_refuse(tally, entry, "has not finished; cancel it first");
	}
	if (tally->selects)
		choose_calls(forgetting, model->history);
	else
		tally_next_step(tally);
	return !last;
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

static bool prepare(struct forgetting *forgetting, struct ticket *ticket,
		    const Vix__Forget *request)
{
	const struct history *history = ticket->service->model->history;
	struct tally *tally = &forgetting->tally;

	if (!tally_init(tally, ticket, request->ids, request->n_ids, request->selection))
		return false;
	if (request->finished) {
		forgetting->everything = tally->selects = true;
		tally->selection.filter.states = FINAL_STATES;
	}
	forgetting->walk = history_walk_begin(history, false);
	if (tally->selects)
		choose_calls(forgetting, history);
	tally->task =
		(struct store_task){.mode = STORE_WRITE, .run = take_step, .done = step_taken};
	return true;
}

void jobs_forget(struct ticket *ticket, const Vix__Forget *request)
{
	if (request->finished && (request->n_ids > 0 || request->selection)) {
		ticket_refuse(ticket, ERROR_CODE(INVALID_ARGUMENT),
			      "give ids or --finished, not both");
		return;
	}

	CLEANUP(free_scoped) struct forgetting *forgetting = calloc(1, sizeof(*forgetting));

	if (!forgetting)
		ticket_refuse_memory(ticket);
	else if (prepare(forgetting, ticket, request))
		store_submit(ticket->service->model->store, &TAKE(forgetting)->tally.task);
}
