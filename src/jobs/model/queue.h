/*
 * A queue holds its queued jobs by rank, then oldest first. They stand in lanes. The jobs of a
 * lane all need the same things to start, so if its first job cannot, none of them is looked at.
 */
#ifndef JOBS_MODEL_QUEUE_H
#define JOBS_MODEL_QUEUE_H

#include "jobs/model/index.h"
#include "jobs/model/job.h"

/* Whatever admission tells jobs apart by. */
struct lane_key {
	uint8_t kind;
	bool durable;
	uint16_t handler; /* if it has a crew; otherwise NO_HANDLER */
};

/* It lasts as long as its queue. */
struct lane {
	struct queue *queue;
	struct lane_key key;
	uint16_t number;
	SLIST_ENTRY(lane) in_queue;
	LIST_ENTRY(lane) among_occupied; /* while it has a length */
	size_t length;
	struct job_list by_rank[RANK_COUNT];

	uint64_t blocked_in; /* the last pass of the dispatcher in which its first job was stuck */
	size_t ahead_count;  /* its runs whose starts were recorded ahead */
	int64_t pace;	     /* how long its attempts have taken lately; zero if unknown */
};

struct queue {
	char name[MAX_NAME_SIZE + 1];
	uint16_t number;
	bool configured;       /* at some time since vixd began */
	bool in_configuration; /* as it is now */
	bool retired;	       /* unseen by clients; its number stays, for the history */
	bool arriving; /* a request that would bring it out of that is on its way to the disk */
	bool paused;
	uint32_t edit_count; /* of the requests under way that move jobs into it */
	char **launcher;     /* one allocation, or NULL */

	/* Each of these is negative if it was not given. */
	int64_t configured_slots;
	int64_t chosen_slots;	  /* by a client; they come first */
	int64_t overridden_slots; /* the configured ones at the time of that choice */

	uint64_t in_state[STATE_COUNT];
	uint64_t slots_taken;	 /* run/receipt.c keeps these two */
	uint64_t slots_busy;	 /* the same, but without the jobs that wait for others */
	struct job_list waiting; /* without those that have a verdict */
	SLIST_HEAD(, lane) lanes;
	LIST_HEAD(, lane) occupied;
};

/* NULL if there is no memory. */
struct queue *queue_new(ProtobufCBinaryData name, uint16_t number);
void queue_free(struct queue *queue);

/* Zero for no limit. */
uint32_t queue_slots(const struct queue *queue);

/* Whether a count of slots, such as `slots_taken`, leaves room for one more. */
bool queue_has_room(const struct queue *queue, uint64_t count);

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
