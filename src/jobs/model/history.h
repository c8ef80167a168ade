/* The calls that finished last and have no record on disk, without their payloads and results. */
#ifndef JOBS_MODEL_HISTORY_H
#define JOBS_MODEL_HISTORY_H

#include <stdbool.h>

#include "proto/vix.pb-c.h"

struct past_call {
	uint64_t id; /* zero once forgotten */
	int64_t submitted_at;
	int64_t started_at; /* zero if it never did */
	int64_t finished_at;
	ProtobufCBinaryData description; /* empty if it had no options */
	char *error;
	uint32_t attempt_count;
	uint16_t handler;
	uint16_t queue;
	bool in_worker;
	bool fatal;
	uint8_t ending_case; /* a Vix__Attempt__EndingCase, if the process of a worker ended */
	uint8_t ending;	     /* its exit code or signal */
	Vix__State state;
	Vix__Verb verb;
};

/*
 * Calls are numbered from 1 as they are added, and those whose ids hash alike are chained from the
 * newest. A chain ends at a number that has left the ring, so nothing is ever unlinked.
 */
struct history_slot {
	struct past_call call;
	uint64_t older; /* the next in this call's chain */
	uint64_t head;	/* of the chain of ids that hash to this slot */
};

/* A ring. It starts zeroed, which is a capacity of zero. */
struct history {
	struct history_slot *slots;
	size_t capacity;
	size_t length;
	size_t next;
	uint64_t added;
};

/* Passes the calls that were there when it began, in bounded steps, while the history changes. */
struct history_walk {
	uint64_t oldest; /* the numbers that are left */
	uint64_t newest;
	bool newest_first;
	size_t passed; /* in this step */
};

/* Takes over zeroed slots, or NULL for capacity zero, and moves the newest calls into them. */
void history_resize(struct history *history, struct history_slot *slots, size_t capacity);

/* Copies the call. Without memory it loses its error or description. */
void history_add(struct history *history, const struct past_call *call);

/* From zero, the last to finish, to below `length`. NULL if that one was forgotten. */
const struct past_call *history_at(const struct history *history, size_t age);
const struct past_call *history_find(const struct history *history, uint64_t id);

struct history_walk history_walk_begin(const struct history *history, bool newest_first);

/* NULL at the end of the walk, or of a step. After a step, let the loop serve others first. */
const struct past_call *history_walk_next(const struct history *history, struct history_walk *walk);

static inline bool history_walk_is_over(const struct history_walk *walk)
{
	return walk->oldest > walk->newest;
}

/* One call, or with id zero all. Returns how many there were. */
uint64_t history_forget(struct history *history, uint64_t id);

#endif
