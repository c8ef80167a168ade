/*
 * A new daemon lists the keepers' files and asks each keeper which attempt it has; a dead one's
 * record answers for it. An attempt that one of them claims goes on there. What a keeper has and
 * nobody adopted is ended and removed.
 *
 * Once all have answered, an attempt that none claimed has never run, but only if its start was
 * recorded in this boot, since records are not synced, and no keeper's files are missing. In every
 * other case it may have started, and only a restart of this very machine proves that it is not
 * running still. The file `boot` tells these apart. It is rewritten only when each attempt that was
 * judged by it has been released, so that a crash in between cannot turn doubt into proof.
 */
#include "base/cleanup.h"
#include "keeper/daemon/internal.h"
#include "log/log.h"

#define MAY_BE_RUNNING "may have started and may still be running"

bool adoption_begin(struct keepers *keepers, const char *state_directory, struct problem *problem)
{
	struct adoption *adoption = &keepers->adoption;
	struct listing listing;
	const bool opened = directory_open(&keepers->directory, state_directory, &listing, problem);
	CLEANUP(free_scoped) struct process_name *names = listing.keepers;

	if (!opened)
		return false;
	adoption->origin = listing.origin;
	adoption->last = listing.last;
	snprintf(adoption->started_there, sizeof(adoption->started_there),
		 "the job was started on another machine, %s, and may still be running there",
		 listing.last.machine.name);
	snprintf(adoption->maybe_started_there, sizeof(adoption->maybe_started_there),
		 "the job " MAY_BE_RUNNING " on another machine, %s", listing.last.machine.name);
	for (; adoption->silent_count < listing.count; adoption->silent_count++) {
		struct keeper *keeper = keeper_new(keepers, names[adoption->silent_count]);

		if (!keeper)
			return problem_no_memory(problem);
		keeper->state = KEEPER_ABSENT;
		keeper->adopted = keeper->silent = keeper->retiring = true;
	}
	return true;
}

static struct assignment *find_unclaimed(const struct keepers *keepers, uint64_t id,
					 uint32_t attempt)
{
	struct assignment *assignment;

	LIST_FOREACH(assignment, &keepers->adoption.unclaimed, in_list)
		if (assignment_is(assignment, id, attempt))
			break;
	return assignment;
}

bool adoption_is_unclaimed(const struct keepers *keepers, uint64_t id, uint32_t attempt)
{
	return find_unclaimed(keepers, id, attempt);
}

static void take_from_unclaimed(struct assignment *assignment)
{
	LIST_REMOVE(assignment, in_list);
	LIST_INSERT_HEAD(&assignment->keepers->assignments, assignment, in_list);
}

struct assignment *adoption_take(struct keepers *keepers, uint64_t id, uint32_t attempt)
{
	struct assignment *assignment = find_unclaimed(keepers, id, attempt);

	if (assignment)
		take_from_unclaimed(assignment);
	return assignment;
}

void adoption_claim(struct keeper *keeper, uint64_t id, uint32_t attempt,
		    const Keeper__Hosting *hosting)
{
	if (!keeper->silent)
		return;
	keeper->silent = false;
	keeper->keepers->adoption.silent_count--;
	adoption_settle_soon(keeper->keepers);
	if (hosting && hosting->worker_id)
		hosting_claim(keeper, hosting);
	else if ((keeper->assignment = adoption_take(keeper->keepers, id, attempt)))
		keeper->assignment->keeper = keeper;
}

static void disclaim(struct io_task *task)
{
	directory_disclaim(&CONTAINER_OF(task, struct keepers, adoption.disclaim)->directory);
}

static void vouch(struct io_task *task)
{
	directory_vouch(&CONTAINER_OF(task, struct keepers, adoption.vouch)->directory, true);
}

void adoption_doubt(struct keepers *keepers)
{
	if (keepers->adoption.origin != ORIGIN_THIS_BOOT)
		return;
	log_warning("a keeper's record in %s/" KEEPERS_DIRECTORY " is missing or cannot be read",
		    keepers->directory.state_directory);
	keepers->adoption.origin = ORIGIN_UNKNOWN;
	io_thread_submit(keepers->thread, &keepers->adoption.disclaim, disclaim, NULL);
}

static void lose(struct assignment *assignment, enum origin origin, int64_t started_at,
		 const char *cause)
{
	assignment->needs_origin = true;
	assignment->keepers->adoption.needing_origin++;
	assignment_lose(assignment, started_at, cause, origin != ORIGIN_EARLIER_BOOT);
}

void adoption_lose(struct assignment *assignment, const Keeper__Record *record, int64_t started_at)
{
	const struct adoption *adoption = &assignment->keepers->adoption;
	const enum origin origin =
		record_is_of(record, &adoption->last.boot) ? adoption->origin : ORIGIN_OTHER_BOOT;
	const char *cause = "the job was started before a restart, or on another machine where "
			    "it may still be running";

	if (origin == ORIGIN_EARLIER_BOOT)
		cause = "the machine restarted while the job ran";
	else if (origin == ORIGIN_OTHER_MACHINE)
		cause = adoption->started_there;
	lose(assignment, origin, started_at, cause);
}

static void decide_unclaimed(const struct adoption *adoption, struct assignment *assignment)
{
	const char *const causes[] = {
		[ORIGIN_THIS_BOOT] = "the daemon stopped before the job reached a keeper",
		[ORIGIN_UNKNOWN] = "files in the state directory's " KEEPERS_DIRECTORY
				   "/ are missing or unreadable, so the job " MAY_BE_RUNNING,
		[ORIGIN_EARLIER_BOOT] =
			"the machine restarted, and the job may have started before that",
		[ORIGIN_OTHER_MACHINE] = adoption->maybe_started_there,
		[ORIGIN_OTHER_BOOT] = "the job may have started before a restart, or on another "
				      "machine where it may still be running",
	};

	if (adoption->origin == ORIGIN_THIS_BOOT)
		assignment_return(assignment, causes[ORIGIN_THIS_BOOT]);
	else
		lose(assignment, adoption->origin, 0, causes[adoption->origin]);
}

/* One attempt at a time, since its event may free everything. */
static void settle(struct vix_deferred *deferred)
{
	struct keepers *keepers = CONTAINER_OF(deferred, struct keepers, adoption.settle);
	struct adoption *adoption = &keepers->adoption;
	struct assignment *assignment = LIST_FIRST(&adoption->unclaimed);

	if (assignment) {
		take_from_unclaimed(assignment);
		adoption_settle_soon(keepers);
		decide_unclaimed(adoption, assignment);
	} else if (adoption->needing_origin == 0 && !adoption->settled) {
		adoption->settled = true;
		io_thread_submit(keepers->thread, &adoption->vouch, vouch, NULL);
	}
}

void adoption_settle_soon(struct keepers *keepers)
{
	if (keepers->adoption.offered && keepers->adoption.silent_count == 0)
		vix_defer(keepers->context, &keepers->adoption.settle, settle);
}

void keepers_finish_adoption(struct keepers *keepers)
{
	struct keeper *keeper;

	keepers->adoption.offered = true;
	/* With nothing to judge, `boot` is right before any start is recorded. Its sync follows. */
	if (LIST_EMPTY(&keepers->all) && LIST_EMPTY(&keepers->adoption.unclaimed))
		directory_vouch(&keepers->directory, false);
	LIST_FOREACH(keeper, &keepers->all, in_all)
		if (keeper->silent)
			keeper_reach_after(keeper, 0);
	adoption_settle_soon(keepers);
}

bool keepers_have_strays(const struct keepers *keepers)
{
	const struct keeper *keeper;

	LIST_FOREACH(keeper, &keepers->all, in_all)
		if (keeper->adopted && !keeper->assignment && keeper->state != KEEPER_DEAD)
			return true;
	return false;
}
