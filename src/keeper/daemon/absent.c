/*
 * A lost connection proves nothing, so the daemon always tries to connect again. Either the keeper
 * answers and its hello says which attempt it has, or it is dead and its record is final. Own and
 * adopted keepers, and those that exit because they are told to, all take this one way.
 *
 * A keeper that lives on after its socket was removed is watched until it exits. Signals are then
 * the only way to end its job.
 */
#include <signal.h>

#include "keeper/daemon/internal.h"
#include "log/log.h"

#define SWEEP_INTERVAL (20 * MILLISECOND)

static void remove_files(struct io_task *task)
{
	struct keeper *keeper = CONTAINER_OF(task, struct keeper, task);

	directory_remove(&keeper->keepers->directory, keeper->name);
}

static void on_removed(struct io_task *task)
{
	keeper_free(CONTAINER_OF(task, struct keeper, task));
}

void keeper_remove(struct keeper *keeper)
{
	io_thread_submit(keeper->keepers->thread, &keeper->task, remove_files, on_removed);
}

static void decide(const struct keeper *keeper, struct assignment *assignment);

/* Its files go with the release of its last attempt, which may come in here. */
static void enter_dead(struct keeper *keeper)
{
	keeper->state = KEEPER_DEAD;
	if (!keeper_is_assigned(keeper)) {
		keeper_remove(keeper);
	} else if (keeper_is_host(keeper)) {
		hosting_take_saved(keeper, keeper->contact.saved);
		for (struct assignment *call; (call = hosting_first_undecided(keeper));)
			decide(keeper, call);
	} else if (!keeper->assignment->decided) {
		decide(keeper, keeper->assignment);
	}
}

/* ---- Killing what a dead keeper's job left running ---- */

static void lose_with_keeper(const struct keeper *keeper, struct assignment *assignment,
			     int64_t started_at)
{
	/* In another container, the keeper was not killed and its job cannot be seen. */
	const bool gone = keeper->contact.record->result ||
			  (keeper->orphans.gone && (keeper->visible || !keeper->killed));
	const char *cause = "the job's keeper was killed";

	if (!gone)
		cause = "the job's keeper was killed, and some process may survive";
	else if (keeper->killed)
		cause = "the job's keeper did not answer, and had to be killed";
	assignment_lose(assignment, started_at, cause, !gone);
}

static void sweep_soon(struct keepers *keepers);

static void sweep(struct io_task *task)
{
	orphans_kill(&CONTAINER_OF(task, struct sweep, task)->running);
}

static void on_swept(struct io_task *task)
{
	struct keepers *keepers = CONTAINER_OF(task, struct keepers, sweep.task);
	struct orphans *orphans;

	while ((orphans = SLIST_FIRST(&keepers->sweep.running))) {
		struct keeper *keeper = CONTAINER_OF(orphans, struct keeper, orphans);
		const bool overdue = clock_monotonic() >= keeper->give_up_at;

		SLIST_REMOVE_HEAD(&keepers->sweep.running, link);
		keeper_expect(keeper, KILL_BOUND);
		if (orphans->gone || (overdue && keeper->overdue))
			enter_dead(keeper);
		else
			SLIST_INSERT_HEAD(&keepers->sweep.waiting, orphans, link);
		keeper->overdue = overdue;
	}
	keepers->sweep.busy = false;
	sweep_soon(keepers);
}

static void on_sweep_due(struct vix_timer *timer)
{
	struct keepers *keepers = CONTAINER_OF(timer, struct keepers, sweep.timer);

	keepers->sweep.running = keepers->sweep.waiting;
	SLIST_INIT(&keepers->sweep.waiting);
	io_thread_submit(keepers->thread, &keepers->sweep.task, sweep, on_swept);
}

static void sweep_soon(struct keepers *keepers)
{
	if (keepers->sweep.busy || SLIST_EMPTY(&keepers->sweep.waiting))
		return;
	keepers->sweep.busy = true;
	vix_timer_start(keepers->context, &keepers->sweep.timer, SWEEP_INTERVAL, on_sweep_due,
			NULL);
}

static void start_sweeping(struct keeper *keeper)
{
	if (keeper_is_host(keeper))
		log_warning("keeper %d died: ending its worker's processes", keeper->name.pid);
	else
		log_warning("keeper %d died while job %ju ran: ending the job's processes",
			    keeper->name.pid, (uintmax_t)keeper->contact.record->id);
	keeper->state = KEEPER_SWEEPING;
	keeper->give_up_at = FOREVER;
	keeper->orphans.record = keeper->contact.record;
	SLIST_INSERT_HEAD(&keeper->keepers->sweep.waiting, &keeper->orphans, link);
	sweep_soon(keeper->keepers);
}

/* ---- What a dead keeper's record says ---- */

static bool record_names(const Keeper__Record *record, const struct assignment *assignment)
{
	return record && (assignment_is(assignment, record->id, record->attempt) ||
			  hosting_names(record->hosting, assignment));
}

/* Whether an attempt that the record does not name never ran here. */
static bool record_is_proof(const struct keeper *keeper)
{
	const enum record_state state = keeper->contact.record_state;

	/* A child that is stuck before exec outlives a killed keeper, and may write it yet. */
	if (keeper->killed)
		return false;
	if (!keeper->adopted && !keeper->greeted)
		return true;
	return (state == RECORD_EMPTY || state == RECORD_VALID) &&
	       !(keeper->assignment && keeper->assignment->may_lack_record);
}

static bool left_orphans(const struct keeper *keeper)
{
	const Keeper__Record *record = keeper->contact.record;

	return record && !record->result &&
	       record_is_of(record, &keeper->keepers->directory.boot) &&
	       (!keeper->assignment || record->hosting ||
		(record_names(record, keeper->assignment) && !keeper->assignment->decided));
}

static void decide(const struct keeper *keeper, struct assignment *assignment)
{
	const Keeper__Record *record = keeper->contact.record;
	const bool named = record_names(record, assignment);
	/* The start and the result in a host's record are those of its worker. */
	const int64_t started_at = named && !record->hosting ? record->started_at : 0;

	if (named && record->result && !record->hosting)
		assignment_end(assignment, record->result);
	else if (named && record_is_of(record, &keeper->keepers->directory.boot))
		lose_with_keeper(keeper, assignment, started_at);
	else if (named)
		adoption_lose(assignment, record, started_at);
	else if (record_is_proof(keeper))
		assignment_return(assignment, "the keeper exited before it took the job");
	else
		assignment_lose(assignment, 0,
				"the job's keeper died and left no record, so the job may "
				"have started and may still be running",
				true);
}

static void on_dead(struct keeper *keeper)
{
	const Keeper__Record *record = keeper->contact.record;

	budget_return(keeper);
	if (keeper->silent && !record_is_proof(keeper))
		adoption_doubt(keeper->keepers);
	adoption_claim(keeper, record ? record->id : 0, record ? record->attempt : 0,
		       record ? record->hosting : NULL);
	if (left_orphans(keeper))
		start_sweeping(keeper);
	else
		enter_dead(keeper);
}

/* ---- Reaching it ---- */

/* A record that names no adopted attempt is final only once the keeper has exited. */
static void on_unreachable(struct keeper *keeper)
{
	const Keeper__Record *record = keeper->contact.record;

	if (record && adoption_is_unclaimed(keeper->keepers, record->id, record->attempt))
		adoption_claim(keeper, record->id, record->attempt, record->hosting);
	if (keeper->assignment && keeper->assignment->force) {
		keeper_kill(keeper);
	} else if (!keeper->assignment || keeper->assignment->end_state) {
		process_signal(keeper->name, SIGTERM);
		keeper_expect(keeper, PATIENCE);
	}
	budget_return(keeper);
	keeper_reach_after(keeper, keeper_wake(keeper) ? WAKE_INTERVAL : RETRY_INTERVAL);
}

static void probe(struct io_task *task)
{
	struct keeper *keeper = CONTAINER_OF(task, struct keeper, task);

	contact_probe(&keeper->contact, &keeper->keepers->directory, keeper->killed);
}

static void on_probed(struct io_task *task)
{
	struct keeper *keeper = CONTAINER_OF(task, struct keeper, task);

	keeper->visible |= keeper->contact.visible;
	switch (keeper->contact.outcome) {
	case CONTACT_CONNECTED:
		keeper_expect(keeper, PATIENCE);
		keeper_connect(keeper);
		break;
	case CONTACT_UNDECIDED:
		keeper_reach_after(keeper, RETRY_INTERVAL);
		break;
	case CONTACT_UNREACHABLE:
		on_unreachable(keeper);
		break;
	case CONTACT_DEAD:
		on_dead(keeper);
		break;
	}
}

void keeper_reach(struct keeper *keeper)
{
	if (!keeper->adopted || budget_take(keeper))
		io_thread_submit(keeper->keepers->thread, &keeper->task, probe, on_probed);
}

static void on_timer(struct vix_timer *timer)
{
	keeper_reach(CONTAINER_OF(timer, struct keeper, timer));
}

/* The timer fails only once the context is shutting down, when the next daemon's turn has come. */
void keeper_reach_after(struct keeper *keeper, int64_t delay)
{
	vix_timer_start(keeper->keepers->context, &keeper->timer, delay, on_timer, NULL);
}
