/*
 * A queue holds its queued jobs by rank, then oldest first. They stand in lanes. The jobs of a
 * lane all need the same things to start, so if its first job cannot, none of them is looked at.
 */
#ifndef JOBS_MODEL_QUEUE_H
#define JOBS_MODEL_QUEUE_H

#include "jobs/model/index.h"
#include "jobs/model/job.h"
#include "jobs/model/rate.h"
#include "jobs/model/settings.h"
#include "jobs/model/stock.h"
#include "store/database.h"

/* Whatever admission tells jobs apart by. */
struct lane_key {
	uint8_t kind;
	bool durable;
	uint16_t handler;      /* if it has a crew; otherwise NO_HANDLER */
	struct demand *demand; /* or NULL; its amounts do not count. A lane owns a copy. */
};

LIST_HEAD(lane_list, lane);

/* It lasts as long as its queue. */
struct lane {
	struct queue *queue;
	struct lane_key key;
	uint16_t number;
	SLIST_ENTRY(lane) in_queue;
	LIST_ENTRY(lane) among_occupied; /* while it has a length */
	struct lane_list *rivals;	 /* with a demand: the occupied ones of all queues */
	LIST_ENTRY(lane) among_rivals;
	size_t length;
	struct job_list by_rank[RANK_COUNT];

	uint64_t blocked_in; /* the last pass of the dispatcher in which its first job was stuck */
	size_t ahead_count;  /* its runs and new jobs whose starts are recorded ahead */
	int64_t pace;	     /* how long its attempts have taken lately; zero if unknown */
};

/* Each member is negative if it was not given. */
struct limit {
	int64_t configured;
	int64_t chosen;	    /* by a client; it comes first */
	int64_t overridden; /* what was configured at the time of that choice */
};

/* Negative if neither gives one. */
static inline int64_t limit_value(const struct limit *limit)
{
	return limit->chosen >= 0 ? limit->chosen : limit->configured;
}

struct queue {
	char name[MAX_NAME_SIZE + 1];
	uint16_t number;
	bool configured;       /* at some time since vixd began */
	bool in_configuration; /* as it is now */
	bool retired;	       /* unseen by clients; its number stays, for the history */
	bool arriving; /* a request that would bring it out of that is on its way to the disk */
	bool paused;
	uint32_t edit_count;	  /* of the requests under way that move jobs into it */
	char **launcher;	  /* one allocation, or NULL */
	char **hooks[HOOK_COUNT]; /* likewise; NULL leaves it to the daemon's */

	struct limit limits[QUEUE_LIMIT_COUNT];
	struct rate rate;

	uint64_t in_state[STATE_COUNT];
	uint64_t failed_rounds;
	struct stock stock; /* of its slots */
	bool *slot_is_used; /* by number, from 1; run/receipt.c keeps it */
	size_t slot_numbers;
	struct job_list waiting; /* without those that have a verdict */
	SLIST_HEAD(, lane) lanes;
	struct lane_list occupied;
	size_t rival_count; /* of those, the ones with a demand */
};

/* NULL if there is no memory. */
struct queue *queue_new(ProtobufCBinaryData name, uint16_t number);
void queue_free(struct queue *queue);

/* Zero for no limit. */
uint32_t queue_slots(const struct queue *queue);

/* The same, but a vast number for no limit. */
uint64_t queue_capacity(const struct queue *queue);
uint64_t queue_free_slots(const struct queue *queue);

/* Both give NULL: the first if there is none, the second if there is no memory. */
struct lane *queue_find_lane(const struct queue *queue, struct lane_key key);
struct lane *queue_add_lane(struct queue *queue, struct lane_key key, uint16_t number);

void lane_insert(struct lane *lane, struct job *job, struct job_index *index);
void lane_remove(struct lane *lane, struct job *job);

/* The job whose turn follows that of `job`, or with NULL the first. NULL at the end. */
struct job *lane_next(const struct lane *lane, const struct job *job);

static inline bool job_comes_before(const struct job *one, const struct job *other)
{
	if (job_rank(one) != job_rank(other))
		return job_rank(one) < job_rank(other);
	if (job_rank(one) == 0 && one->extra->first_at != other->extra->first_at)
		return one->extra->first_at > other->extra->first_at;
	return one->id < other->id;
}

#endif
