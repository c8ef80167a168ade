/*
 * When a periodic job runs, by `every` or by `cron`. Each of its ticks begins a round: one attempt,
 * and the retries that fit before the next tick. Rounds never overlap, and ticks that are missed
 * become one.
 *
 * The due time of a job with a calendar is at first only the earliest that it may have. It is moved
 * on to a tick as the job is scheduled, so code that cannot read zones need not know of them.
 */
#ifndef JOBS_LIFECYCLE_PERIODIC_H
#define JOBS_LIFECYCLE_PERIODIC_H

#include "base/problem.h"
#include "jobs/model/job.h"

/* Gives the job the calendar of those options, or none. False if there is no memory. */
bool periodic_set_calendar(struct job_extra *extra, const Vix__Options *options);

/* Moves a time on to the next tick, if the job has a calendar. Fails if that cannot be told now. */
bool periodic_align(const struct job_extra *extra, int64_t *time, struct problem *problem);

/* The same for options that a client gives. Without a `cron` it checks only the zone. */
bool periodic_check(const Vix__Options *options, int64_t *time, struct problem *problem);

/* For a job with a calendar: brings its due time forward, if the clock has been set back by hours.
 */
void periodic_correct(struct job_extra *extra);

/* When the next round is due, after an attempt that started then. */
int64_t periodic_next_round(const struct job_extra *extra, int64_t started);

#endif
