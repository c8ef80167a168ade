/* What the files of a crew share. */
#ifndef JOBS_RUN_CREW_INTERNAL_H
#define JOBS_RUN_CREW_INTERNAL_H

#include "jobs/run/crew.h"
#include "jobs/run/run.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the member is declared. It may leave its list. */
#define FOR_EACH_MEMBER(member, crew, first_state, last_state)                              \
	for (int state_ = (first_state); state_ <= (last_state); state_++)                  \
		for (struct member *member = TAILQ_FIRST(&(crew)->members[state_]), *next_; \
		     member && (next_ = TAILQ_NEXT(member, link), true); member = next_)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline struct model *crew_model(const struct crew *crew)
{
	return crew->runs->model;
}

/* ---- crew.c ---- */

void member_enlist(struct member *member, enum member_state state);
void member_delist(struct member *member);
void member_become_idle(struct member *member);

/* It leaves now, or after its job. */
void member_dismiss(struct member *member);

/* Sets the timer that dismisses the member that has been idle longest. */
void crew_time_idleness(struct crew *crew);

/* ---- crew_starts.c ---- */

/* Up to these counts, but one at a time during a renewal or after a start has failed. */
void crew_start_members(struct crew *crew, size_t most_starting, size_t most_processes,
			const struct credit *credit);

/* At the end of the turn, starts the members that are to run without being asked for. */
void crew_tend_soon(struct crew *crew);

void crew_reset_backoff(struct crew *crew);

/* Gives back the resources that were set aside for the next member. */
void crew_drop_reservation(struct crew *crew);

/* ---- crew_renewal.c ---- */

/* A new member is ready. */
void crew_advance_renewal(struct crew *crew);

/* Returns whether the crew has gone back to a recipe that the failure says nothing about. */
bool crew_fail_renewal(struct crew *crew, const char *cause);

#endif
