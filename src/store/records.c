/*
 * How records come and go. Each belongs to a row of the table `shelves`, which holds the totals of
 * all records with its queue and state.
 */
#include "store/records.h"

#include <inttypes.h>

#include "store/completions.h"
#include "store/sql.h"
#include "store/transaction.h"
#include "store/unfinished.h"

/* What a record adds to those totals, and the environment that it uses. */
struct record {
	int64_t shelf; /* zero if there is no such record */
	int64_t in_history;
	int64_t output_bytes;
	int64_t environment;
};

static bool find(struct database *database, uint64_t id, struct record *record,
		 struct problem *problem)
{
	static const char sql[] =
		"SELECT shelf, NOT kept, output_bytes, environment FROM records WHERE id = ?";
	CLEANUP(rows_close) struct rows rows = QUERY(database, problem, sql, NUMBER(id));

	*record = (struct record){0};
	if (rows_next(&rows))
		*record = (struct record){rows_number(&rows, 0), rows_number(&rows, 1),
					  rows_number(&rows, 2), rows_number(&rows, 3)};
	return !rows.failed;
}

static bool find_shelf(struct database *database, const struct stored_ending *ending,
		       int64_t *shelf, struct problem *problem)
{
	const struct value *key = VALUES(TEXT(ending->queue), NUMBER(ending->state));

	if (!sql_number(database, "SELECT id FROM shelves WHERE queue = ? AND state = ?", key,
			shelf, problem))
		return false;
	if (*shelf)
		return true;
	if (!sql_execute(database, "INSERT INTO shelves VALUES (NULL, ?, ?, 0, 0, 0)", key,
			 problem))
		return false;
	*shelf = sqlite3_last_insert_rowid(database->handle);
	return true;
}

static bool add_to_totals(struct database *database, int64_t shelf, int64_t records,
			  int64_t in_history, int64_t output_bytes, struct problem *problem)
{
	return EXECUTE(database, problem,
		       "UPDATE shelves SET records = records + ?, in_history = in_history + ?,"
		       " output_bytes = output_bytes + ? WHERE id = ?",
		       NUMBER(records), NUMBER(in_history), NUMBER(output_bytes), NUMBER(shelf));
}

static bool delete_record(struct database *database, uint64_t id, const struct record *record,
			  struct problem *problem)
{
	return EXECUTE(database, problem, "DELETE FROM records WHERE id = ?", NUMBER(id)) &&
	       EXECUTE(database, problem, "DELETE FROM results WHERE id = ?", NUMBER(id)) &&
	       add_to_totals(database, record->shelf, -1, -record->in_history,
			     -record->output_bytes, problem) &&
	       EXECUTE(database, problem, "DELETE FROM shelves WHERE id = ? AND records = 0",
		       NUMBER(record->shelf));
}

/*
 * Only in a damaged store has an unfinished job a record. That would fail the whole range, so it
 * gives way. Its payload and environment are the job's too, and stay.
 */
static bool delete_stale_records(struct database *database, uint64_t first, uint64_t end,
				 struct problem *problem)
{
	static const char sql[] = "SELECT id FROM records CROSS JOIN jobs USING (id)"
				  " WHERE records.id >= ? AND records.id < ?";
	CLEANUP(rows_close)
	struct rows rows = QUERY(database, problem, sql, NUMBER(first), NUMBER(end));
	struct record record;

	while (rows_next(&rows)) {
		const uint64_t id = (uint64_t)rows_number(&rows, 0);

		if (!find(database, id, &record, problem) ||
		    !delete_record(database, id, &record, problem))
			return false;
	}
	return !rows.failed;
}

/* OR FAIL spares SQLite a journal for the statement: any failure undoes the whole transaction. */
static bool finish(struct database *database, uint64_t first, uint64_t end,
		   ProtobufCBinaryData progress, const struct stored_ending *ending,
		   struct problem *problem)
{
	static const char sql[] =
		"INSERT OR FAIL INTO records SELECT id, ?, ?, ?, ?, 0, ?, verb, submitted_at,"
		" environment, payload_apart, ?, description, payload, ?"
		" FROM jobs WHERE id >= ? AND id < ?";
	int64_t shelf;

	if (!delete_stale_records(database, first, end, problem) ||
	    !find_shelf(database, ending, &shelf, problem) ||
	    !EXECUTE(database, problem, sql, NUMBER(shelf), NUMBER(ending->finished_at),
		     NUMBER(ending->kept), NUMBER(ending->output_bytes), BYTES(ending->label),
		     BYTES(progress), BYTES(ending->key), NUMBER(first), NUMBER(end)) ||
	    !unfinished_was_found(database, first, problem))
		return false;

	const int64_t count = (int64_t)sql_changes(database);

	return EXECUTE(database, problem, "DELETE FROM jobs WHERE id >= ? AND id < ?",
		       NUMBER(first), NUMBER(end)) &&
	       add_to_totals(database, shelf, count, ending->kept ? 0 : count,
			     count * (int64_t)ending->output_bytes, problem) &&
	       (ending->result.len == 0 ||
		EXECUTE(database, problem, "REPLACE INTO results VALUES (?, ?)", NUMBER(first),
			BYTES(ending->result)));
}

bool database_finish_jobs(struct database *database, uint64_t first, uint64_t count,
			  ProtobufCBinaryData progress, const struct stored_ending *ending,
			  struct problem *problem)
{
	return ATOMICALLY(database, problem,
			  finish(database, first, first + count, progress, ending, problem));
}

static bool reopen(struct database *database, uint64_t id, ProtobufCBinaryData progress,
		   struct problem *problem)
{
	struct record record;

	if (!find(database, id, &record, problem))
		return false;
	if (!record.shelf)
		return problem_set(problem, "job %" PRIu64 " is no longer on record", id);

	/* A removal of its old output that is still due would take the new output too. */
	return EXECUTE(database, problem, "DELETE FROM discarded_output WHERE id = ?",
		       NUMBER(id)) &&
	       EXECUTE(database, problem,
		       "INSERT OR FAIL INTO jobs SELECT id, verb, submitted_at, environment,"
		       " payload_apart, ?, description, payload FROM records WHERE id = ?",
		       BYTES(progress), NUMBER(id)) &&
	       delete_record(database, id, &record, problem);
}

bool database_reopen_job(struct database *database, uint64_t id, ProtobufCBinaryData progress,
			 struct problem *problem)
{
	return ATOMICALLY(database, problem, reopen(database, id, progress, problem));
}

static bool discard_output(struct database *database, uint64_t id, struct problem *problem)
{
	database->output_to_remove = true;
	return EXECUTE(database, problem, "INSERT OR IGNORE INTO discarded_output VALUES (?)",
		       NUMBER(id));
}

bool record_remove_output(struct database *database, uint64_t id, struct problem *problem)
{
	struct record record;

	return find(database, id, &record, problem) &&
	       EXECUTE(database, problem,
		       "UPDATE records SET output_bytes = 0, output_removed = 1 WHERE id = ?",
		       NUMBER(id)) &&
	       add_to_totals(database, record.shelf, 0, 0, -record.output_bytes, problem) &&
	       discard_output(database, id, problem);
}

bool record_remove(struct database *database, uint64_t id, uint64_t *count, struct problem *problem)
{
	struct record record;

	if (!find(database, id, &record, problem))
		return false;
	if (!record.shelf)
		return true;
	++*count;
	return delete_record(database, id, &record, problem) &&
	       unfinished_release(database, id, record.environment, problem) &&
	       discard_output(database, id, problem);
}

bool database_remove_record(struct database *database, uint64_t id, uint64_t *count,
			    struct problem *problem)
{
	const uint64_t before = *count;

	return ATOMICALLY(
		database, problem,
		record_remove(database, id, count, problem) &&
			(*count > before || completions_remove(database, id, count, problem)));
}

static bool keep(struct database *database, uint64_t id, struct problem *problem)
{
	const struct value *values = VALUES(NUMBER(VIX__VERB__VERB_HANDLE), NUMBER(id));
	struct record record;

	/* A row that is kept already is not written, so that there is nothing to sync. */
	if (!sql_execute(database, "UPDATE jobs SET verb = ?1 WHERE id = ?2 AND verb <> ?1", values,
			 problem) ||
	    !find(database, id, &record, problem))
		return false;
	return !record.in_history ||
	       (sql_execute(database, "UPDATE records SET verb = ?, kept = 1 WHERE id = ?", values,
			    problem) &&
		add_to_totals(database, record.shelf, 0, -1, 0, problem));
}

bool database_keep_job(struct database *database, uint64_t id, struct problem *problem)
{
	return ATOMICALLY(database, problem, keep(database, id, problem));
}

bool database_find_completed(struct database *database, ProtobufCBinaryData key, uint64_t *id,
			     struct problem *problem)
{
	static const char sql[] =
		"SELECT max((SELECT max(id) FROM records WHERE key = ? AND shelf = shelves.id))"
		" FROM shelves WHERE state = ?";

	return sql_number(database, sql, VALUES(BYTES(key), NUMBER(VIX__STATE__STATE_COMPLETED)),
			  (int64_t *)id, problem);
}

bool database_find_uncompleted(struct database *database, ProtobufCBinaryData key,
			       uint64_t below_id, uint64_t *id, struct problem *problem)
{
	static const char sql[] = "SELECT max((SELECT max(id) FROM records"
				  " WHERE key = ? AND shelf = shelves.id AND id < ?))"
				  " FROM shelves WHERE state <> ?";

	return sql_number(database, sql,
			  VALUES(BYTES(key), NUMBER(below_id), NUMBER(VIX__STATE__STATE_COMPLETED)),
			  (int64_t *)id, problem);
}

bool database_set_record_progress(struct database *database, uint64_t id,
				  ProtobufCBinaryData progress, struct problem *problem)
{
	return ATOMICALLY(database, problem,
			  EXECUTE(database, problem, "UPDATE records SET progress = ? WHERE id = ?",
				  BYTES(progress), NUMBER(id)));
}
