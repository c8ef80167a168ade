#include "jobs/requests/tally.h"

#include <inttypes.h>

#include "jobs/model/history.h"
#include "jobs/model/ids.h"
#include "jobs/model/table.h"
#include "jobs/requests/checks.h"

bool record_ids_add(void *data, const struct stored_job *job,
		    const struct stored_ending *ending UNUSED)
{
	struct record_ids *records = data;

	records->ids[records->count++] = job->id;
	return records->count < TALLY_STEP;
}

static bool name_entries(struct tally *tally, const uint64_t *ids, size_t count)
{
	const uint64_t *sorted = ids_sort(ids, &count, &tally->arena);

	tally->entries = arena_zeroed(&tally->arena, count, sizeof(*tally->entries));
	tally->message.refusals = arena_zeroed(
		&tally->arena, tally->selects ? MAX_PAGE_LENGTH : count, sizeof(Vix__Error *));
	if (tally->arena.exhausted)
		return false;
	for (; tally->entry_count < count; tally->entry_count++)
		tally->entries[tally->entry_count].id = sorted[tally->entry_count];
	tally_next_step(tally);
	return true;
}

static bool read_request(struct tally *tally, const uint64_t *ids, size_t count,
			 const Vix__Selection *selection, struct refusal *refusal)
{
	const struct model *model = tally->ticket->service->model;

	tally->selects = selection && selection_has_criteria(selection);
	if (selection && count > 0)
		return refusal_invalid(refusal, "give the ids within the selection");
	if (selection && !tally->selects) {
		ids = selection->ids;
		count = selection->n_ids;
		if (count == 0)
			return refusal_invalid(refusal, "the selection is empty; say which jobs");
	}
	if (!check_id_count(count, refusal) ||
	    (tally->selects && !selection_read_with_records(&tally->selection, selection, model,
							    &tally->arena, refusal)))
		return false;
	tally->selection.filter.below_id = model->ids->next;
	return name_entries(tally, ids, count) || refusal_no_memory(refusal);
}

bool tally_init(struct tally *tally, struct ticket *ticket, const uint64_t *ids, size_t count,
		const Vix__Selection *selection)
{
	struct refusal refusal;

	*tally = (struct tally){.ticket = ticket, .message = VIX__TALLY__INIT};
	arena_init(&tally->arena, SIZE_MAX);
	if (read_request(tally, ids, count, selection, &refusal))
		return true;
	arena_release(&tally->arena);
	ticket_refuse_with(ticket, &refusal.error);
	return false;
}

bool tally_next_step(struct tally *tally)
{
	tally->step_start = tally->step_end;
	tally->step_end = MIN(tally->step_start + TALLY_STEP, tally->entry_count);
	return tally->step_start < tally->step_end;
}

static bool note_presence(void *data, const struct stored_job *job UNUSED,
			  const struct stored_ending *ending)
{
	((struct tally_entry *)data)->stored = ending ? FINISHED : UNFINISHED;
	return true;
}

bool tally_look_up(struct tally_entry *entry, struct database *database, struct problem *problem)
{
	bool completed = false;

	entry->stored = ABSENT;
	if (!database_visit_job(database, entry->id, WITH_DESCRIPTION, note_presence, entry,
				problem) ||
	    (entry->stored == ABSENT &&
	     !database_has_completion(database, entry->id, &completed, problem)))
		return false;
	if (completed)
		entry->stored = FINISHED;
	return true;
}

enum presence tally_presence(const struct tally *tally, const struct tally_entry *entry)
{
	const struct model *model = tally->ticket->service->model;

	if (job_find(model, entry->id))
		return UNFINISHED;
	if (entry->stored == FINISHED || history_find(model->history, entry->id))
		return FINISHED;
	return ABSENT;
}

void tally_refuse(struct tally *tally, const struct tally_entry *entry, const char *text)
{
	struct refusal refusal;

	if (tally_presence(tally, entry) == ABSENT)
		refusal_missing(&refusal, tally->ticket->service->model, entry->id);
	else
		refusal_about(&refusal, ERROR_CODE(WRONG_STATE), entry->id, text);
	tally_add_refusal(tally, &refusal);
}

void tally_add_refusal(struct tally *tally, const struct refusal *refusal)
{
	if (tally->selects && tally->message.n_refusals == MAX_PAGE_LENGTH)
		return;

	Vix__Error *error = arena_copy(&tally->arena, &refusal->error, sizeof(*error));
	uint8_t *message = arena_copy(&tally->arena, refusal->text, refusal->error.message.len);

	if (!error)
		return;
	error->message = (ProtobufCBinaryData){message ? error->message.len : 0, message};
	tally->message.refusals[tally->message.n_refusals++] = error;
}

static void refuse_for(const struct tally *tally, const struct store_failure *failure)
{
	struct refusal refusal;

	if (tally->forgotten)
		refusal_missing(&refusal, tally->ticket->service->model, tally->forgotten);
	else
		refusal_storage(&refusal, failure);
	ticket_refuse_with(tally->ticket, &refusal.error);
}

void tally_answer(struct tally *tally, const struct store_failure *failure)
{
	Vix__Detail detail = VIX__DETAIL__INIT;
	struct refusal refusal;

	detail.tally = &tally->message;
	if (failure && tally->message.count > 0)
		ticket_refuse(tally->ticket, ERROR_CODE(OUTCOME_UNKNOWN),
			      "%s; %" PRIu64 " jobs were changed before that, so see what is left",
			      failure->problem.text, tally->message.count);
	else if (failure)
		refuse_for(tally, failure);
	else if (tally->cut_short || tally->arena.exhausted)
		ticket_refuse(tally->ticket, ERROR_CODE(OUTCOME_UNKNOWN),
			      "vixd %s part way; see what became of the jobs",
			      tally->ticket->service->model->closed ? "exited"
								    : "ran out of memory");
	else if (tally->message.count + tally->message.n_refusals == 0 &&
		 !selection_check_queue(&tally->selection, tally->ticket->service->model, &refusal))
		ticket_refuse_with(tally->ticket, &refusal.error);
	else
		ticket_answer(tally->ticket, &detail);
	arena_release(&tally->arena);
}
