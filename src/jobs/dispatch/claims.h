/*
 * Who gets slots and resources. A job that waits for them has a claim: what it needs is set aside,
 * in all queues, and later jobs get only the rest. So a wide job is not starved by narrow ones.
 *
 * Only the first job of a lane has a claim, and it claims no more than it has a use for:
 *
 *  - resources, once its turn in its own queue has come;
 *  - slots, once it has its resources;
 *  - nothing, while its queue is paused or its worker cannot start.
 *
 * The lanes whose jobs have a demand are called rivals.
 */
#ifndef JOBS_DISPATCH_CLAIMS_H
#define JOBS_DISPATCH_CLAIMS_H

#include "jobs/model/demand.h"
#include "jobs/run/receipt.h"

/* Why a job cannot have something. */
struct shortfall {
	const struct need *need; /* NULL for slots */
	uint64_t available;
	const struct job *claimant; /* there would be enough but for this one; or NULL */
};

/* Both are for a queued job, and fill in the shortfall if they give false. Credit may be NULL. */
bool claims_allow_resources(const struct model *model, const struct job *job,
			    const struct credit *credit, struct shortfall *shortfall);
bool claims_allow_slots(const struct model *model, const struct job *job,
			const struct credit *credit, struct shortfall *shortfall);

/* Chooses the items of a job that is allowed its resources. NULL if there is no memory. */
struct grant *claims_choose(const struct model *model, const struct job *job,
			    const struct credit *credit);

/* Whether the job that is next in a queue has its turn. */
bool queue_offers_turn(const struct queue *queue);

/* Whether there would be enough for a need if nothing were set aside. */
bool need_fits(const struct need *need, const struct credit *credit);

/* Whether a claim, or a worker's reservation, may have to wait for what the lender holds. */
bool claims_wait_for(const struct model *model, struct run *lender);

#endif
