/*
 * Tasks that are queued together and collected together. The queue holds one entry for all of them,
 * yet each is taken, counted and ended alone, so none waits for a slower one.
 *
 * The owner fills a batch, submits it once, and collects its members until all have ended. A member
 * has no timeout, and its token is looked at only when its turn comes.
 *
 * Ends that are collected together have lost their order. Where that matters, batches_split has
 * the members of every batch there is report one by one.
 */
#ifndef POOL_BATCH_H
#define POOL_BATCH_H

#include "base/cache.h"
#include "pool/task.h"

enum {
	BATCH_CAPACITY = 64,
	BATCH_PREFETCH_DISTANCE = 8,	      /* in members */
	MEMBER_PREFETCH_SIZE = 5 * CACHE_LINE /* it and its owner's data */
};

/* A bit for each member of a batch, the first member's lowest. */
typedef uint64_t member_set;

struct batch_member {
	struct vix_token *token; /* may be NULL */
	atomic_bool begun;

	/* Once its end is known. The times are of CLOCK_BOOTTIME, and set only if it has begun. */
	enum vix_error error;
	int64_t started_at;
	int64_t finished_at;
};

struct batch;

/* These are called on any thread, with no lock held. */
struct batch_owner {
	enum vix_error (*run)(struct batch_member *member);
	/* There is something to collect. Not again before batch_collect. */
	void (*notify)(struct batch *batch);
	/* The member has ended, and will not be collected. */
	void (*notify_member)(struct batch_member *member);
};

struct batch {
	struct pool_entry entry;
	member_set waiting;	  /* under the pool's lock, once it has been submitted */
	member_set to_prefetch;	  /* of those, the ones that no worker has prefetched */
	member_set claimed;	  /* by whoever clears the pool */
	_Atomic member_set ended; /* and not yet collected */

	const struct batch_owner *owner;
	struct vix_pool *pool;
	unsigned splits; /* the pool's count when the batch was begun */
	bool is_submitted;
	enum vix_priority priority;
	unsigned size;
	struct batch_member *members[BATCH_CAPACITY];
};

void batch_init(struct batch *batch, struct vix_pool *pool, enum vix_priority priority,
		const struct batch_owner *owner);

/* Before it is submitted, and while it has room. Returns the member's place. */
static inline unsigned batch_add(struct batch *batch, struct batch_member *member,
				 struct vix_token *token)
{
	member->token = token;
	atomic_init(&member->begun, false);
	batch->waiting |= UINT64_C(1) << batch->size;
	batch->members[batch->size] = member;
	return batch->size++;
}

/* Some member must be waiting. If the pool refuses them, all end with the reason. */
void batch_submit(struct batch *batch);

/* From now on, each member that a worker ends is reported alone. Later batches are not affected. */
void batches_split(struct vix_pool *pool);

/* True if the member was still waiting. It then never runs, and is not collected either. */
bool batch_withdraw(struct batch *batch, unsigned place, enum vix_error reason);

/* Those that have ended since the last time. The pool has let go of them. */
static inline member_set batch_collect(struct batch *batch)
{
	return atomic_exchange(&batch->ended, 0);
}

/* Takes the first from a set that is not empty. */
static inline unsigned members_take_first(member_set *members)
{
	const unsigned place = (unsigned)__builtin_ctzll(*members);

	*members &= *members - 1;
	return place;
}

/* Takes up to so many from the set, and prefetches them. */
static inline void batch_prefetch(const struct batch *batch, member_set *members, unsigned count)
{
	while (*members && count-- > 0)
		cache_prefetch(batch->members[members_take_first(members)], MEMBER_PREFETCH_SIZE);
}

#endif
