/*
 * A commit appends pages to the WAL and syncs it. If that fails, the WAL may still hold the whole
 * transaction, which SQLite has rolled back but would recover after a crash. That is so even after
 * a short write, since the missing bytes may equal those that were there. So a failed commit is at
 * once overwritten with a small one. If that fails too, a commit that could not be written counts
 * as undone, and one that could not be synced is in doubt.
 *
 * The removal of a job's output cannot be rolled back. So a transaction only lists the job in
 * discarded_output, the files are removed after its commit, and the next transaction takes the job
 * off the list. No crash leaves files behind. Removal holds up every write, so each commit does a
 * bounded share.
 */
#include "store/transaction.h"

#include "output/output.h"
#include "store/files.h"
#include "store/origins.h"
#include "store/space.h"
#include "store/sql.h"
#include "store/vfs.h"

enum {
	REMOVALS_AFTER_A_COMMIT = 128
};

static const char rollback_sql[] = "ROLLBACK";

/* Ahead of need, so that lack of memory cannot leave a failed transaction open for reads to see. */
static bool prepare_rollback(struct database *database, struct problem *problem)
{
	CLEANUP(rows_close) struct rows rows = QUERY(database, problem, rollback_sql);

	return !rows.failed;
}

bool transaction_begin(struct database *database, struct problem *problem)
{
	if (database->depth++ == 0)
		return files_verify(database, problem) && prepare_rollback(database, problem) &&
		       EXECUTE(database, problem, "BEGIN") &&
		       (!database->output_removed_up_to ||
			EXECUTE(database, problem, "DELETE FROM discarded_output WHERE id <= ?",
				NUMBER(database->output_removed_up_to)));

	/* SQLite rolls back by itself after some failures. What follows must not commit alone. */
	return !sqlite3_get_autocommit(database->handle) ||
	       sql_fail(database, SQLITE_IOERR, problem);
}

bool transaction_probe(struct database *database, struct problem *problem)
{
	return EXECUTE(database, problem,
		       "UPDATE numbers SET value = random() WHERE name = 'probe'");
}

bool transaction_in_doubt(const struct database *database)
{
	return database->in_doubt;
}

static void roll_back(struct database *database)
{
	struct problem ignored;

	/* If this fails for lack of memory, so does the next BEGIN, which brings us back here. */
	if (!sqlite3_get_autocommit(database->handle))
		EXECUTE(database, &ignored, rollback_sql);
	if (sql_wal_file(database))
		vfs_drop_unflushed(sql_wal_file(database));
}

/* The first commit after a checkpoint changes the probe too; see files_watch_database. */
static bool commit(struct database *database, struct problem *problem)
{
	if ((database->in_doubt || database->wal_pages == 0) &&
	    !transaction_probe(database, problem))
		return false;

	CLEANUP(rows_close) struct rows rows = QUERY(database, problem, "COMMIT");

	if (rows.failed)
		return false;
	rows_next(&rows);

	int code = sqlite3_extended_errcode(database->handle);

	if (code != SQLITE_FULL && code != SQLITE_IOERR_WRITE)
		database->in_doubt = rows.failed;
	return !rows.failed;
}

static void write_over_failure(struct database *database)
{
	struct problem ignored;

	if (!EXECUTE(database, &ignored, "BEGIN") || !transaction_probe(database, &ignored) ||
	    !commit(database, &ignored))
		roll_back(database);
}

bool transaction_leaves_output(struct database *database, bool *leaves, struct problem *problem)
{
	int64_t more = 0;

	if (database->output_to_remove &&
	    !sql_number(database, "SELECT 1 FROM discarded_output LIMIT 1 OFFSET ?",
			VALUES(NUMBER(REMOVALS_AFTER_A_COMMIT)), &more, problem))
		return false;
	*leaves = more;
	return true;
}

static void remove_discarded_output(struct database *database)
{
	struct problem ignored;
	CLEANUP(rows_close)
	struct rows rows = QUERY(database, &ignored, "SELECT id FROM discarded_output ORDER BY id");
	int count = 0;

	for (; count < REMOVALS_AFTER_A_COMMIT && rows_next(&rows); count++) {
		database->output_removed_up_to = (uint64_t)rows_number(&rows, 0);
		output_remove(database->directory, database->output_removed_up_to, 0);
	}
	database->output_to_remove = rows.failed || count == REMOVALS_AFTER_A_COMMIT;
}

bool transaction_end(struct database *database, bool good, struct problem *problem)
{
	if (--database->depth > 0)
		return good;
	good = origins_flush(database, good, problem);
	if (!good || !commit(database, problem)) {
		roll_back(database);
		if (good)
			write_over_failure(database);
		return false;
	}
	files_watch_wal(database);
	space_note_commit(database);
	database->output_removed_up_to = 0;
	if (database->output_to_remove)
		remove_discarded_output(database);
	return true;
}
