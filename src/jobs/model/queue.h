/*
 * A queue holds its queued jobs by priority, then oldest first. They stand in lanes, one for each
 * kind of job, durable or not, so that a job which is held back holds back only its like.
 */
#ifndef JOBS_MODEL_QUEUE_H
#define JOBS_MODEL_QUEUE_H

#include "jobs/dispatch/ahead.h"
#include "jobs/model/index.h"
#include "jobs/model/job.h"

/* A set of lanes has a bit for each. */
#define DURABLE_LANE(kind) (1U << (kind))
#define SUBMIT_LANE(kind) (1U << (KIND_COUNT + (kind)))
#define LANES_OF(kind) (DURABLE_LANE(kind) | SUBMIT_LANE(kind))

enum {
	LANE_COUNT = 2 * KIND_COUNT,
	ALL_LANES = (1U << LANE_COUNT) - 1,
	DURABLE_LANES = (1U << KIND_COUNT) - 1,
	PRIORITY_COUNT = HIGHEST_PRIORITY - LOWEST_PRIORITY + 1,
};

struct queue {
	char name[MAX_NAME_SIZE + 1];
	uint16_t number;
	bool retired; /* gone from the configuration; its number stays, for the history */
	bool paused;
	int64_t configured_slots; /* negative if the configuration does not name it */
	int64_t chosen_slots;	  /* by a client, over the above; negative if not */
	char **launcher;	  /* one allocation, or NULL */

	uint64_t in_state[STATE_COUNT];
	uint64_t slots_taken;
	struct lookahead lookahead;
	uint8_t occupied[PRIORITY_COUNT]; /* the lanes that hold a job */
	struct job_list lanes[PRIORITY_COUNT][LANE_COUNT];
};

/* NULL if there is no memory. */
struct queue *queue_new(ProtobufCBinaryData name, uint16_t number);
void queue_free(struct queue *queue);

/* Zero for no limit. */
uint32_t queue_slots(const struct queue *queue);
bool queue_has_room(const struct queue *queue);

unsigned job_lane(const struct job *job);
void queue_insert(struct queue *queue, struct job *job, struct job_index *index);
void queue_withdraw(struct queue *queue, struct job *job);

/* The job whose turn it is in the given lanes, or NULL. */
struct job *queue_first(const struct queue *queue, unsigned lanes);

#endif
