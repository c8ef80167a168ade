#include "jobs/retention.h"

#include "jobs/requests/requests.h"
#include "jobs/requests/tally.h"
#include "jobs/scheduler.h"

static bool prune(struct store_task *task, struct database *database, struct problem *problem)
{
	struct pruning *pruning = CONTAINER_OF(task, struct pruning, task);

	return database_prune(database, &pruning->limits, clock_wall(), &pruning->next, problem);
}

void retention_note_due(struct jobs *jobs)
{
	jobs->pruning.due = true;
	scheduler_wake(jobs);
}

static void become_due(struct vix_timer *timer)
{
	retention_note_due(CONTAINER_OF(timer, struct jobs, pruning.timer));
}

static void pruned(struct store_task *task, const struct store_failure *failure)
{
	struct jobs *jobs = CONTAINER_OF(task, struct jobs, pruning.task);
	struct pruning *pruning = &jobs->pruning;

	pruning->under_way = false;
	if (pruning->due)
		scheduler_wake(jobs);
	if (failure || pruning->next != FOREVER)
		vix_timer_start(jobs->context, &pruning->timer,
				failure ? 10 * SECOND : MAX(pruning->next - clock_wall(), 0),
				become_due, NULL);
}

void retention_prune_if_due(struct jobs *jobs)
{
	struct pruning *pruning = &jobs->pruning;

	if (!pruning->due || pruning->under_way)
		return;
	pruning->due = false;
	pruning->under_way = true;
	pruning->limits = jobs->settings.retention;
	pruning->task =
		(struct store_task){.mode = STORE_WRITE_LAZILY, .run = prune, .done = pruned};
	store_submit(jobs->store, &pruning->task);
}

struct forgetting {
	struct tally tally;
	bool all;
};

static bool forget(struct store_task *task, struct database *database, struct problem *problem)
{
	struct forgetting *forgetting = CONTAINER_OF(task, struct forgetting, tally.task);
	struct tally *tally = &forgetting->tally;

	tally->message.count = 0;
	if (forgetting->all)
		return database_forget(database, 0, &tally->message.count, problem);
	for (size_t i = 0; i < tally->entry_count; i++) {
		struct tally_entry *entry = &tally->entries[i];

		if (!tally_look_up(entry, database, problem))
			return false;
		entry->done = entry->stored == FINISHED;
		if (entry->done &&
		    !database_forget(database, entry->id, &tally->message.count, problem))
			return false;
	}
	return true;
}

static void forgotten(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped)
	struct forgetting *forgetting = CONTAINER_OF(task, struct forgetting, tally.task);
	struct tally *tally = &forgetting->tally;
	struct history *history = &tally->ticket->jobs->history;

	if (!failure && forgetting->all)
		tally->message.count += history_forget(history, 0);
	for (size_t i = 0; !failure && i < tally->entry_count; i++) {
		const struct tally_entry *entry = &tally->entries[i];

		if (entry->done)
			continue;
		if (entry->id && history_forget(history, entry->id))
			tally->message.count++;
		else
			tally_refuse(tally, entry, "has not finished; cancel it first");
	}
	tally_answer(tally, failure);
}

void jobs_forget(struct ticket *ticket, const Vix__Forget *request)
{
	if (request->finished && request->n_ids > 0) {
		ticket_refuse(ticket, ERROR_CODE(INVALID_ARGUMENT),
			      "give ids or --finished, not both");
		return;
	}

	CLEANUP(free_scoped) struct forgetting *forgetting = malloc(sizeof(*forgetting));

	if (!forgetting)
		ticket_refuse_memory(ticket);
	if (!forgetting || !tally_init(&forgetting->tally, ticket, request->ids, request->n_ids))
		return;
	forgetting->all = request->finished;
	forgetting->tally.task =
		(struct store_task){.mode = STORE_WRITE, .run = forget, .done = forgotten};
	/* Pruning goes on for as long as the logs of forgotten jobs are left. */
	ticket->jobs->pruning.due = true;
	scheduler_wake(ticket->jobs);
	store_submit(ticket->jobs->store, &TAKE(forgetting)->tally.task);
}
