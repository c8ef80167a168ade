/*
 * What one request changes in each of its jobs. edit.c applies it to unfinished jobs, and
 * revival.c to records as they come back.
 */
#ifndef JOBS_REQUESTS_AMENDMENT_H
#define JOBS_REQUESTS_AMENDMENT_H

#include "jobs/model/queue.h"
#include "jobs/requests/ancestry.h"
#include "jobs/requests/merge.h"

enum needed_kind {
	NEEDED_DURABLE,
	NEEDED_CALL, /* a `submit` call, of which the store knows nothing */
	NEEDED_COMPLETED_CALL,
};

struct needed {
	enum needed_kind kind;
	struct needed_outcome outcome; /* the store thread writes it */
};

struct amendment {
	struct service *service;
	struct arena arena;
	Vix__Edit *edit; /* it has a job, and that has options */
	int64_t time;
	struct queue *queue;	    /* that it names, which cannot be removed meanwhile; or NULL */
	struct queue *queue_copies; /* for any thread to check a changed demand against */
	size_t queue_count;
	bool sets_payload;
	bool sets_dependencies;
	struct ancestry *ancestry; /* of the jobs that it names with `after`; or NULL */
	struct needed *needed;	   /* each of those, as of the present step */
};

/* Copies and checks the request. It leaves `ancestry` to the caller. NULL on failure. */
struct amendment *amendment_new(struct service *service, const Vix__Edit *request,
				struct refusal *refusal);

/* Accepts NULL. */
void amendment_free(struct amendment *amendment);

/* On the loop, just before each store task that calls amendment_store. */
void amendment_prepare_step(struct amendment *amendment);

/* After a step, for a `submit` job: no row keeps what it needs from being forgotten meanwhile. */
void amendment_tell_outcomes(const struct amendment *amendment);

/* The job of `after` whose record was gone when a step was to be written, or zero. Accepts NULL. */
uint64_t amendment_find_forgotten(const struct amendment *amendment);

/* ---- On any thread ---- */

/* `is_needed`: some job waits for this one to complete. */
bool amendment_apply(const struct amendment *amendment, struct draft *draft, bool is_needed,
		     struct refusal *refusal);

/* Reads how the jobs of `after` stand. Fails if one was forgotten since the request's check. */
bool amendment_look_up(const struct amendment *amendment, struct database *database,
		       struct problem *problem);

/* Writes all but the progress, to an unfinished job. */
bool amendment_store(const struct amendment *amendment, uint64_t id,
		     ProtobufCBinaryData description, struct database *database,
		     struct problem *problem);

/* What that costs besides the description, as a number of bytes. */
size_t amendment_cost(const struct amendment *amendment);

#endif
