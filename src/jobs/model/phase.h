/* How far a stop has got, as the rest of the scheduler asks it. Only jobs/drain.c changes it. */
#ifndef JOBS_MODEL_PHASE_H
#define JOBS_MODEL_PHASE_H

#include <stdbool.h>

#include "proto/vix.pb-c.h"

#define POLICY(name) VIX__POLICY__POLICY_##name

enum stop_stage {
	STOP_NONE,
	STOP_WAITING,	 /* for work to finish, as the policy says */
	STOP_ENDING,	 /* the attempts that cannot go on without the daemon */
	STOP_COMMITTING, /* their outcomes */
	STOP_DONE,
};

struct phase {
	enum stop_stage stage;
	Vix__Policy policy;
	bool exiting; /* a shutdown, which cannot be undone */
};

static inline bool phase_is_running(const struct phase *phase)
{
	return phase->stage == STOP_NONE;
}

/* A stop is under way, but queued jobs still start. */
static inline bool phase_is_draining(const struct phase *phase)
{
	return phase->stage == STOP_WAITING && phase->policy == POLICY(DRAIN);
}

/* A drain starts no pure wait, which it would only have to interrupt. */
static inline bool phase_starts(const struct phase *phase, bool pure_wait)
{
	return phase_is_running(phase) || (phase_is_draining(phase) && !pure_wait);
}

static inline Vix__Phase phase_describe(const struct phase *phase)
{
	if (phase_is_running(phase))
		return VIX__PHASE__PHASE_RUNNING;
	return phase->stage == STOP_DONE ? VIX__PHASE__PHASE_STOPPED : VIX__PHASE__PHASE_STOPPING;
}

#endif
