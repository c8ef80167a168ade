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

/* Both accept NULL. The first is for the store thread; the second frees the firing. */
bool firing_store(const struct firing *firing, struct database *database, struct problem *problem);
void firing_end(struct lifecycle *lifecycle, struct firing *firing, bool stored);

/* Logs a bad ending that nobody waits for: that of a hook, or of a periodic job's round. */
void hooks_log_unwatched(const struct model *model, const struct job *job);

#endif
