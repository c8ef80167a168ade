/*
 * The commands of `on-failure` and `on-finish`. Each firing is a job of its own, which is stored by
 * the write that records the ending. So after a crash there are both or neither.
 */
#ifndef JOBS_LIFECYCLE_HOOKS_H
#define JOBS_LIFECYCLE_HOOKS_H

#include "jobs/lifecycle/lifecycle.h"
#include "jobs/model/progress.h"
#include "store/database.h"

/* New jobs, on their way to the disk. */
struct firing;

/* False if the job's ending surely fires none. */
bool hooks_may_fire(const struct model *model, const struct job *job);

/*
 * For a job that may fire one. It leaves the firing NULL if there is none. False if memory or ids
 * are lacking for the moment.
 */
bool hooks_fire(struct lifecycle *lifecycle, const struct job *job, struct firing **firing);

/* The same for any job whose round an edit cuts short, after that attempt. */
bool hooks_fire_for_round(struct lifecycle *lifecycle, const struct job *job,
			  const Vix__Attempt *last, struct firing **firing);

/* Both accept NULL. The first is for the store thread; the second frees the firing. */
bool firing_store(const struct firing *firing, struct database *database, struct problem *problem);
void firing_end(struct lifecycle *lifecycle, struct firing *firing, bool stored);

/* Logs and counts a round, if it has ended badly with that attempt. */
void hooks_note_round(const struct model *model, const struct job *job, const Vix__Attempt *last);

/* For a run that has ended: notes a bad ending that nobody waits for, of a round or a hook. */
void hooks_note_unwatched(const struct model *model, const struct job *job);

#endif
