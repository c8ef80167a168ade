/*
 * A slot would stand idle for the sync before each start, which is much for a command that takes a
 * millisecond. So while a queue's commands are that quick, the starts of the next few are recorded
 * ahead, and each of those runs waits for a slot. After a crash their keepers' silence proves that
 * they never ran; a reboot proves nothing and interrupts them, so they wait only for a moment.
 */
#ifndef JOBS_DISPATCH_AHEAD_H
#define JOBS_DISPATCH_AHEAD_H

#include "jobs/model/job.h"

enum {
	LOOKAHEAD_LENGTH = 8
};

struct queue;

/* It starts zeroed. */
struct lookahead {
	struct run *runs[LOOKAHEAD_LENGTH]; /* in the order of their turns */
	size_t count;
	bool quick; /* whether the last command to end was quick */
	struct vix_timer patience;
};

/* It is refilled only once it runs low, so that several starts share a sync. */
static inline bool lookahead_runs_low(const struct lookahead *lookahead)
{
	return lookahead->count <= LOOKAHEAD_LENGTH / 4;
}

/* Whether the job, whose turn is next, should have its start recorded without a slot. */
bool lookahead_wants(const struct queue *queue, const struct job *job);

void lookahead_add(struct lookahead *lookahead, struct run *run);
void lookahead_remove(struct lookahead *lookahead, const struct run *run);

/*
 * False if the runs' own lane is not among the open ones, or if a queued job in those comes before
 * a run. All are then queued again, by the next turn.
 */
bool lookahead_keeps_order(struct queue *queue, unsigned lanes);

void lookahead_learn(struct lookahead *lookahead, const Vix__Attempt *attempt);

#endif
