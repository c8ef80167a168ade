#include "jobs/run/kept.h"

#include "base/cleanup.h"
#include "keeper/daemon/keepers.h"
#include "proto/bytes.h"

void kept_run_end(void *owner, const Vix__Attempt *attempt)
{
	struct run *run = owner;
	const Vix__Attempt begun = run->attempt;

	if (attempt->progress.len > 0)
		run_set_progress(run, attempt->progress);
	run->error = attempt->error.len > 0 ? bytes_duplicate(attempt->error) : NULL;
	run->note = attempt->note.len > 0 ? bytes_duplicate(attempt->note) : NULL;
	run->attempt = *attempt;
	run->attempt.base = begun.base;
	run->attempt.number = begun.number;
	run->attempt.error = bytes_of_text(run->error);
	run->attempt.note = bytes_of_text(run->note);
	if (!state_is_final(attempt->state) || attempt->state > STATE(INTERRUPTED))
		run->attempt.state = STATE(INTERRUPTED);
	if (!attempt->started_at)
		run->attempt.started_at = begun.started_at;
	if (!attempt->finished_at)
		run->attempt.finished_at = clock_wall();
	shortage_end(&run->runs->shortage);
	run_end(run);
}

void kept_run_wrote(void *owner)
{
	run_tell_change(owner);
}

bool kept_run_adopt(struct run *run, struct assignment *assignment)
{
	kept_run_of(run)->assignment = assignment;
	if (run->job->cancel_requested)
		kept_run_stop(run, STATE(CANCELLED), false);
	return assignment != NULL;
}

void kept_run_stop(struct run *run, Vix__State state, bool force)
{
	if (kept_run_of(run)->assignment)
		keeper_end(kept_run_of(run)->assignment, state, force);
}

void kept_run_watch_output(struct run *run)
{
	if (kept_run_of(run)->assignment)
		keeper_watch_output(kept_run_of(run)->assignment);
}

/* A keeper that is not released keeps its result for the next daemon. */
void kept_run_release(struct run *run)
{
	struct assignment *assignment = TAKE(kept_run_of(run)->assignment);

	if (assignment && !run->outcome_unstored)
		keeper_release(assignment);
}

pid_t kept_run_writer(const struct run *run)
{
	const struct assignment *assignment = kept_run_of(run)->assignment;

	return assignment ? keeper_own_process_id(assignment) : 0;
}
