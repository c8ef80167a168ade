/*
 * What vixd keeps on disk: unfinished jobs, records of finished ones, dependencies and queues.
 *
 * Every function blocks, and one thread at a time may call them: the main thread during start-up,
 * then the store thread. Outside a transaction each write commits by itself. Bytes that are passed
 * in are only borrowed, and those given to a visitor last until it returns. A visitor returns false
 * to stop the visit early, which is not a failure. Changing a job that is not there is one.
 */
#ifndef STORE_DATABASE_H
#define STORE_DATABASE_H

#include <stdint.h>

#include "base/problem.h"
#include "proto/vix.pb-c.h"

struct database;

/* The work to do, in the pieces in which it is stored. Equal environments are stored once. */
struct stored_work {
	ProtobufCBinaryData description; /* a packed Job without the two below */
	ProtobufCBinaryData environment;
	ProtobufCBinaryData payload;
};

struct stored_job {
	uint64_t id;
	Vix__Verb verb;
	int64_t submitted_at;
	struct stored_work work;
	ProtobufCBinaryData progress; /* the scheduler's own notes; may be empty */
};

/* What a finished job's record holds besides. */
struct stored_ending {
	Vix__State state;
	int64_t finished_at;
	const char *queue;
	ProtobufCBinaryData label;
	ProtobufCBinaryData key; /* only written */
	ProtobufCBinaryData result;
	uint64_t output_bytes;
	bool kept;	     /* for keep-for; otherwise it is among the last `history` */
	bool output_removed; /* set by the store alone */
};

/* Which of the large pieces a visitor needs; the others come empty. */
enum stored_pieces {
	WITH_DESCRIPTION = 0,
	WITH_INPUT = 1 << 0, /* environment and payload */
	WITH_RESULT = 1 << 1,
};

/* The ending is NULL for an unfinished job. */
typedef bool job_visitor(void *data, const struct stored_job *job,
			 const struct stored_ending *ending);

/* `state` is that of the needed job's record, or unspecified if it has none. */
typedef bool dependency_visitor(void *data, uint64_t id, uint64_t needed, Vix__State state);

/* ---- The file ---- */

/* Opens or makes the database in a locked state directory. One that it refuses is left as it is. */
struct database *database_open(const char *state_directory, struct problem *problem);
void database_close(struct database *database);

/* Random, and fixed when the database is made. */
uint64_t database_identity(const struct database *database);

enum database_number {
	NUMBER_ID_CEILING,   /* no id above it has been issued */
	NUMBER_IN_USE,	     /* 1 from start-up until a clean exit */
	NUMBER_STRAY_OUTPUT, /* 1 if a clean exit cut short the search for stray output */
};

/* A number that was never set is zero. */
bool database_get_number(struct database *database, enum database_number which, uint64_t *value,
			 struct problem *problem);
bool database_set_number(struct database *database, enum database_number which, uint64_t value,
			 struct problem *problem);

/* ---- Unfinished jobs ---- */

bool database_add_job(struct database *database, const struct stored_job *job,
		      struct problem *problem);

/* The same for several. It is faster, since small jobs share a statement. */
bool database_add_jobs(struct database *database, const struct stored_job *const *jobs,
		       size_t count, struct problem *problem);

bool database_set_progress(struct database *database, uint64_t id, ProtobufCBinaryData progress,
			   struct problem *problem);
bool database_set_description(struct database *database, uint64_t id,
			      ProtobufCBinaryData description, struct problem *problem);
bool database_set_payload(struct database *database, uint64_t id, ProtobufCBinaryData payload,
			  struct problem *problem);

/*
 * For completed posts, so many ids from the first on. They leave no record, only a completion. An
 * id that is not there is no failure.
 */
bool database_drop_jobs(struct database *database, uint64_t first, uint64_t count,
			struct problem *problem);

/* Turns those that are there into records, of which only a single one may have a result. */
bool database_finish_jobs(struct database *database, uint64_t first, uint64_t count,
			  ProtobufCBinaryData progress, const struct stored_ending *ending,
			  struct problem *problem);

/* By rising id, with the description alone. */
bool database_visit_unfinished(struct database *database, job_visitor *visit, void *data,
			       struct problem *problem);

/* Visits the job, finished or not, if it is there. */
bool database_visit_job(struct database *database, uint64_t id, enum stored_pieces pieces,
			job_visitor *visit, void *data, struct problem *problem);

/* ---- Dependencies: only those not yet met are stored, and they go when their job does ---- */

bool database_add_dependency(struct database *database, uint64_t id, uint64_t needed,
			     struct problem *problem);

/* All those of one job. */
bool database_remove_dependencies(struct database *database, uint64_t id, struct problem *problem);

/* Whether any job, finished or not, has a stored dependency on that one. */
bool database_is_needed(struct database *database, uint64_t id, bool *needed,
			struct problem *problem);

/* For a job that has completed. Of very many dependencies on it, most are left to the sweep. */
bool database_meet_dependencies(struct database *database, uint64_t needed,
				struct problem *problem);

/* Those of one job, or with id zero those in which either job is unfinished. */
bool database_visit_dependencies(struct database *database, uint64_t id, dependency_visitor *visit,
				 void *data, struct problem *problem);

/* Without a record, a job has completed unless a dependency on it is still stored. */
struct needed_outcome {
	bool completed;
	bool on_record;
};

bool database_get_needed(struct database *database, uint64_t needed, struct needed_outcome *outcome,
			 struct problem *problem);

/* Removes some of the rows that database_meet_dependencies has left, and says if more remain. */
bool database_sweep_dependencies(struct database *database, bool *more, struct problem *problem);

/* ---- Numbered lists of the skipped jobs that a `retry` has yet to bring back ---- */

struct listed_job {
	uint64_t list;
	uint64_t id;

	/* If not zero, the job is back already, and its dependents are listed up to this id. */
	uint64_t last_dependent;
};

/* Zero if there is no list. */
bool database_last_list(struct database *database, uint64_t *list, struct problem *problem);

/* The lowest id of the first of those lists. The id is zero if they are empty. */
bool database_first_listed(struct database *database, uint64_t first_list, uint64_t last_list,
			   struct listed_job *job, struct problem *problem);

/*
 * For a job that was reopened: lists a bounded number of its next dependents, and adds that number
 * to `count`. The job itself is on the list afterwards only if it has more.
 */
bool database_list_dependents(struct database *database, const struct listed_job *job,
			      size_t *count, struct problem *problem);

bool database_unlist_job(struct database *database, const struct listed_job *job,
			 struct problem *problem);

/* ---- Records ---- */

struct record_filter {
	unsigned states;	   /* a bit, 1 << state, for each that is wanted */
	const char *queue;	   /* or NULL */
	ProtobufCBinaryData label; /* or empty */
	uint64_t above_id;
	enum {
		BY_RISING_ID,
		BY_FALLING_ID,
		LAST_FINISHED_FIRST,
	} order;

	/* Each of the rest may be zero or empty. */
	uint64_t below_id;
	bool label_is_prefix; /* an empty one takes every record that has a label */
	ProtobufCBinaryData key;
	int64_t since; /* the times at which they finished */
	int64_t before;
	const uint64_t *ids; /* rising, and only for that order */
	size_t id_count;
};

/* How far a visit has come. It starts zeroed. */
struct record_position {
	uint64_t id; /* of the last record that it has passed */
	int64_t time;
	bool at_end;
};

/*
 * One bounded step, with the description alone. Its cost follows the records that match the states,
 * queue, label and key, not those on file. It may end before any is visited.
 */
bool database_visit_records(struct database *database, const struct record_filter *filter,
			    struct record_position *position, job_visitor *visit, void *data,
			    struct problem *problem);

/* The highest id of a completed record with that key, or zero. */
bool database_find_completed(struct database *database, ProtobufCBinaryData key, uint64_t *id,
			     struct problem *problem);

/* The newest record below `below_id` that has the key and did not complete; or zero. */
bool database_find_uncompleted(struct database *database, ProtobufCBinaryData key,
			       uint64_t below_id, uint64_t *id, struct problem *problem);

bool database_set_record_progress(struct database *database, uint64_t id,
				  ProtobufCBinaryData progress, struct problem *problem);

/* Makes a job or its record one of `handle`, if it is there. */
bool database_keep_job(struct database *database, uint64_t id, struct problem *problem);

/* A completion is all that is left of a completed post that was dropped or pruned. */
bool database_has_completion(struct database *database, uint64_t id, bool *found,
			     struct problem *problem);
bool database_remove_completions(struct database *database, struct problem *problem);

/* Turns a record back into an unfinished job. Its output and dependencies stay. */
bool database_reopen_job(struct database *database, uint64_t id, ProtobufCBinaryData progress,
			 struct problem *problem);

/*
 * Removes the record or completion, if it is there, and then adds one to `count`. Here and in
 * database_prune, output files go once the transaction has been committed. Removed data stays in
 * the unused parts of the store's files until it happens to be overwritten, or until a scrub.
 */
bool database_remove_record(struct database *database, uint64_t id, uint64_t *count,
			    struct problem *problem);

/*
 * For the `run` of a store task that writes: the task is done only once all that has been removed
 * so far, by anyone, is in no file. That takes bounded steps, between which other tasks are served,
 * and several syncs. If it fails, so does the task, though its write is committed.
 */
void database_request_scrub(struct database *database);

struct retention {
	uint64_t history;
	int64_t keep_for; /* or FOREVER */
	uint64_t max_log_total;
};

/*
 * Removes a bounded number of records and outputs that are past the limits, but no record that a
 * stored dependency of an unfinished job names. Cheap when there are none. `next` becomes the wall
 * time at which there is more to do: `now` if there is already, FOREVER if only new records can
 * bring any.
 */
bool database_prune(struct database *database, const struct retention *retention, int64_t now,
		    int64_t *next, struct problem *problem);

/* ---- Queues ---- */

/* What both the configuration and a client may say of a queue. */
enum queue_limit {
	LIMIT_SLOTS,
	LIMIT_INTERVAL, /* from one start to the next */
	QUEUE_LIMIT_COUNT,
};

struct stored_queue {
	const char *name;
	struct stored_choice {
		int64_t value;	    /* as set while running; negative if it never was */
		int64_t configured; /* at that time; negative if it was not */
	} choices[QUEUE_LIMIT_COUNT];
	bool paused;
	int64_t last_start; /* or zero; only database_note_start writes it */
};

typedef bool queue_visitor(void *data, const struct stored_queue *queue);

bool database_set_queue(struct database *database, const struct stored_queue *queue,
			struct problem *problem);
bool database_remove_queue(struct database *database, const char *name, struct problem *problem);
bool database_visit_queues(struct database *database, queue_visitor *visit, void *data,
			   struct problem *problem);

bool database_note_start(struct database *database, const char *queue, int64_t time,
			 struct problem *problem);

/* Drops each choice of a client's that was made over another value than is configured now. */
bool database_configure_queue(struct database *database, const char *name,
			      const int64_t configured[QUEUE_LIMIT_COUNT], struct problem *problem);

#endif
