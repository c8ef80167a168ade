/*
 * A post or handle that is sent again takes effect only if it has not already.
 *
 * The commit that stores a job also stores its origin (store/origins.h), so the store has the
 * answer, and nothing is kept in memory about a client until it resends. One search then serves all
 * the resends that follow with rising numbers.
 */
#ifndef JOBS_REQUESTS_RESENDS_H
#define JOBS_REQUESTS_RESENDS_H

#include "jobs/requests/ticket.h"

struct resend {
	struct origin origin;
	int64_t first_sent_at; /* or earlier; on CLOCK_BOOTTIME */
};

/* What the store knows of one client's requests. */
struct resends;

/*
 * Begins the search. No numbered request of this client may be on its way to the store, and until
 * the resends are freed none may be taken but through resends_answer. NULL without memory.
 */
struct resends *resends_search(struct service *service, const struct resend *first);

/* At any time. Accepts NULL. */
void resends_free(struct resends *resends);

bool resends_are_searching(const struct resends *resends);

/* Whether this search can answer for it. If not, it needs another. */
bool resends_cover(const struct resends *resends, const struct resend *resend);

/*
 * Answers with the id that the request got, or that its outcome is unknown. If it has had no effect
 * this returns false, and the caller keeps the ticket, to take the request as a new one.
 */
bool resends_answer(struct resends *resends, const struct resend *resend, struct ticket *ticket);

/* The request has joined a job by its key, so that a resend should get this id too. */
void resends_note_join(struct service *service, struct origin origin, uint64_t id, bool differs);

#endif
