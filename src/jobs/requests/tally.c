#include "jobs/requests/tally.h"

#include "jobs/scheduler.h"

static int compare_entries(const void *one, const void *other)
{
	const struct tally_entry *first = one;
	const struct tally_entry *second = other;

	return (first->id > second->id) - (first->id < second->id);
}

bool tally_init(struct tally *tally, struct ticket *ticket, const uint64_t *ids, size_t count)
{
	if (!ticket_check_id_count(ticket, count))
		return false;
	*tally = (struct tally){.ticket = ticket, .message = VIX__TALLY__INIT};
	arena_init(&tally->arena, SIZE_MAX);
	tally->entries = arena_zeroed(&tally->arena, count, sizeof(*tally->entries));
	tally->message.refusals = arena_zeroed(&tally->arena, count, sizeof(Vix__Error *));
	if (!tally->entries || !tally->message.refusals) {
		arena_release(&tally->arena);
		ticket_refuse_memory(ticket);
		return false;
	}
	for (size_t i = 0; i < count; i++)
		tally->entries[i].id = ids[i];
	qsort(tally->entries, count, sizeof(*tally->entries), compare_entries);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || tally->entries[i].id != tally->entries[tally->entry_count - 1].id)
			tally->entries[tally->entry_count++] = tally->entries[i];
	return true;
}

static bool note_presence(void *data, const struct stored_job *job UNUSED,
			  const struct stored_ending *ending)
{
	((struct tally_entry *)data)->stored = ending ? FINISHED : UNFINISHED;
	return true;
}

bool tally_look_up(struct tally_entry *entry, struct database *database, struct problem *problem)
{
	entry->stored = ABSENT;
	return database_visit_job(database, entry->id, WITH_DESCRIPTION, note_presence, entry,
				  problem);
}

enum presence tally_presence(const struct tally *tally, const struct tally_entry *entry)
{
	struct jobs *jobs = tally->ticket->jobs;

	if (job_find(jobs, entry->id))
		return UNFINISHED;
	if (entry->stored == FINISHED || history_find(&jobs->history, entry->id))
		return FINISHED;
	return ABSENT;
}

void tally_refuse(struct tally *tally, const struct tally_entry *entry, const char *text)
{
	struct refusal refusal;

	if (tally_presence(tally, entry) == ABSENT)
		ids_refuse_missing(&tally->ticket->jobs->ids, entry->id, &refusal);
	else
		refusal_about(&refusal, ERROR_CODE(WRONG_STATE), entry->id, text);

	Vix__Error *error = arena_copy(&tally->arena, &refusal.error, sizeof(*error));
	uint8_t *message = arena_copy(&tally->arena, refusal.text, refusal.error.message.len);

	if (!error)
		return;
	error->message = (ProtobufCBinaryData){message ? error->message.len : 0, message};
	tally->message.refusals[tally->message.n_refusals++] = error;
}

void tally_answer(struct tally *tally, const struct store_failure *failure)
{
	Vix__Detail detail = VIX__DETAIL__INIT;

	detail.tally = &tally->message;
	if (failure)
		ticket_refuse_storage(tally->ticket, failure);
	else if (tally->arena.exhausted)
		ticket_refuse(tally->ticket, ERROR_CODE(OUTCOME_UNKNOWN),
			      "vixd ran out of memory part way; see what became of the jobs");
	else
		ticket_answer(tally->ticket, &detail);
	arena_release(&tally->arena);
}
