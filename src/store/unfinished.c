#include "store/unfinished.h"

#include <inttypes.h>

#include "store/completions.h"
#include "store/environments.h"
#include "store/sql.h"
#include "store/transaction.h"

enum {
	MAX_INLINE_PAYLOAD = 512,
	ROWS_AT_ONCE = 16,
	VALUES_IN_A_ROW = 5,
};

static bool lies_apart(ProtobufCBinaryData payload)
{
	return payload.len > MAX_INLINE_PAYLOAD;
}

static ProtobufCBinaryData inline_part(ProtobufCBinaryData payload)
{
	return lies_apart(payload) ? (ProtobufCBinaryData){0} : payload;
}

static bool add_if_apart(struct database *database, uint64_t id, ProtobufCBinaryData payload,
			 struct problem *problem)
{
	if (!lies_apart(payload))
		return true;
	database->wal_payloads += payload.len / PAGE_BYTES;
	return EXECUTE(database, problem, "INSERT INTO payloads VALUES (?, ?)", NUMBER(id),
		       BYTES(payload));
}

static bool add(struct database *database, const struct stored_job *job, struct problem *problem)
{
	const struct stored_work *work = &job->work;
	int64_t environment;

	return environment_acquire(database, work->environment, &environment, problem) &&
	       EXECUTE(database, problem, "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		       NUMBER(job->id), NUMBER(job->verb), NUMBER(job->submitted_at),
		       NUMBER(environment), NUMBER(lies_apart(work->payload)), BYTES(job->progress),
		       BYTES(work->description), BYTES(inline_part(work->payload))) &&
	       add_if_apart(database, job->id, work->payload, problem);
}

bool database_add_job(struct database *database, const struct stored_job *job,
		      struct problem *problem)
{
	return ATOMICALLY(database, problem, add(database, job, problem));
}

static bool are_plain(const struct stored_job *const jobs[ROWS_AT_ONCE])
{
	for (size_t i = 0; i < ROWS_AT_ONCE; i++)
		if (lies_apart(jobs[i]->work.payload) || jobs[i]->work.environment.len > 0 ||
		    jobs[i]->progress.len > 0)
			return false;
	return true;
}

#define FOUR_TIMES(text) text "," text "," text "," text

/* OR FAIL spares SQLite a journal for the statement: any failure undoes the whole transaction. */
static bool add_plain(struct database *database, const struct stored_job *const jobs[ROWS_AT_ONCE],
		      struct problem *problem)
{
	static const char sql[] = "INSERT OR FAIL INTO jobs VALUES " FOUR_TIMES(
		FOUR_TIMES("(?, ?, ?, 0, 0, NULL, ?, ?)"));
	struct value values[ROWS_AT_ONCE * VALUES_IN_A_ROW + 1];
	struct value *next = values;

	for (size_t i = 0; i < ROWS_AT_ONCE; i++) {
		*next++ = NUMBER(jobs[i]->id);
		*next++ = NUMBER(jobs[i]->verb);
		*next++ = NUMBER(jobs[i]->submitted_at);
		*next++ = BYTES(jobs[i]->work.description);
		*next++ = BYTES(jobs[i]->work.payload);
	}
	*next = (struct value){.type = VALUE_END};
	return sql_execute(database, sql, values, problem);
}

static bool add_all(struct database *database, const struct stored_job *const *jobs, size_t count,
		    struct problem *problem)
{
	for (size_t done = 0; done < count;) {
		const bool together = count - done >= ROWS_AT_ONCE && are_plain(jobs + done);

		if (together ? !add_plain(database, jobs + done, problem)
			     : !add(database, jobs[done], problem))
			return false;
		done += together ? ROWS_AT_ONCE : 1;
	}
	return true;
}

bool database_add_jobs(struct database *database, const struct stored_job *const *jobs,
		       size_t count, struct problem *problem)
{
	return ATOMICALLY(database, problem, add_all(database, jobs, count, problem));
}

bool unfinished_was_found(struct database *database, uint64_t id, struct problem *problem)
{
	return sql_changes(database) > 0 ||
	       problem_set(problem, "job %" PRIu64 " is not among the unfinished jobs on disk", id);
}

bool database_set_progress(struct database *database, uint64_t id, ProtobufCBinaryData progress,
			   struct problem *problem)
{
	return ATOMICALLY(database, problem,
			  EXECUTE(database, problem, "UPDATE jobs SET progress = ? WHERE id = ?",
				  BYTES(progress), NUMBER(id)) &&
				  unfinished_was_found(database, id, problem));
}

bool database_set_description(struct database *database, uint64_t id,
			      ProtobufCBinaryData description, struct problem *problem)
{
	return ATOMICALLY(database, problem,
			  EXECUTE(database, problem, "UPDATE jobs SET description = ? WHERE id = ?",
				  BYTES(description), NUMBER(id)) &&
				  unfinished_was_found(database, id, problem));
}

static bool set_payload(struct database *database, uint64_t id, ProtobufCBinaryData payload,
			struct problem *problem)
{
	return EXECUTE(database, problem,
		       "UPDATE jobs SET payload_apart = ?, payload = ? WHERE id = ?",
		       NUMBER(lies_apart(payload)), BYTES(inline_part(payload)), NUMBER(id)) &&
	       unfinished_was_found(database, id, problem) &&
	       EXECUTE(database, problem, "DELETE FROM payloads WHERE id = ?", NUMBER(id)) &&
	       add_if_apart(database, id, payload, problem);
}

bool database_set_payload(struct database *database, uint64_t id, ProtobufCBinaryData payload,
			  struct problem *problem)
{
	return ATOMICALLY(database, problem, set_payload(database, id, payload, problem));
}

static bool drop_dependencies(struct database *database, uint64_t first, uint64_t count,
			      struct problem *problem)
{
	return !database->may_have_dependencies ||
	       EXECUTE(database, problem, "DELETE FROM dependencies WHERE job >= ? AND job < ?",
		       NUMBER(first), NUMBER(first + count));
}

bool database_remove_dependencies(struct database *database, uint64_t id, struct problem *problem)
{
	return ATOMICALLY(database, problem, drop_dependencies(database, id, 1, problem));
}

bool unfinished_release(struct database *database, uint64_t id, int64_t environment,
			struct problem *problem)
{
	return environment_release(database, environment, problem) &&
	       EXECUTE(database, problem, "DELETE FROM payloads WHERE id = ?", NUMBER(id)) &&
	       drop_dependencies(database, id, 1, problem);
}

static bool drop_with_pieces(struct database *database, uint64_t id, struct problem *problem)
{
	int64_t environment;

	return sql_number(database, "SELECT environment FROM jobs WHERE id = ?", VALUES(NUMBER(id)),
			  &environment, problem) &&
	       EXECUTE(database, problem, "DELETE FROM jobs WHERE id = ?", NUMBER(id)) &&
	       (sql_changes(database) == 0 ||
		unfinished_release(database, id, environment, problem));
}

/* Most jobs that leave no record are small calls, for which one statement does it. */
static bool drop(struct database *database, uint64_t first, uint64_t count, struct problem *problem)
{
	if (!EXECUTE(database, problem,
		     "DELETE FROM jobs WHERE id >= ? AND id < ? AND NOT environment"
		     " AND NOT payload_apart",
		     NUMBER(first), NUMBER(first + count)))
		return false;

	const bool some_remain = sql_changes(database) < count;

	for (uint64_t id = first; some_remain && id < first + count; id++)
		if (!drop_with_pieces(database, id, problem))
			return false;
	return drop_dependencies(database, first, count, problem) &&
	       completions_add(database, first, count, problem);
}

bool database_drop_jobs(struct database *database, uint64_t first, uint64_t count,
			struct problem *problem)
{
	return ATOMICALLY(database, problem, drop(database, first, count, problem));
}
