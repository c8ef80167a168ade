/*
 * A commit costs by the pages that it touches. So a small call lives in one row of one table that
 * has no index, and whatever may be large lies apart, where no change of state rewrites it.
 *
 * Verbs and states are the protocol's numbers, and times are nanoseconds since the Unix epoch.
 */
#include "store/schema.h"

#include <inttypes.h>
#include <string.h>

#include "store/sql.h"
#include "store/transaction.h"

enum {
	APPLICATION_ID = 0x76697864, /* "vixd" */
	SCHEMA_VERSION = 1,
	MAX_CHECKED_BYTES = 2 << 20, /* in a larger file, damage is found when it is read */
};

#define INPUT_COLUMNS                                                                        \
	" environment INTEGER NOT NULL,"   /* 0 for none */                                  \
	" payload_apart INTEGER NOT NULL," /* whether it is in `payloads` instead of here */ \
	" progress BLOB, description BLOB, payload BLOB"

static const char schema[] =
	"CREATE TABLE numbers (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;"
	"INSERT INTO numbers VALUES ('identity', random() | 1), ('probe', 0);"

	"CREATE TABLE queues (name TEXT PRIMARY KEY, slots INTEGER NOT NULL,"
	" configured_slots INTEGER NOT NULL, paused INTEGER NOT NULL) WITHOUT ROWID;"

	/* A job is here until it finishes, and then in `records`. */
	"CREATE TABLE jobs (id INTEGER PRIMARY KEY, verb INTEGER NOT NULL,"
	" submitted_at INTEGER NOT NULL," INPUT_COLUMNS ");"

	/* A shelf holds the records of one queue in one state, and keeps their totals. */
	"CREATE TABLE shelves (id INTEGER PRIMARY KEY, queue TEXT NOT NULL, state INTEGER NOT NULL,"
	" records INTEGER NOT NULL, in_history INTEGER NOT NULL, log_bytes INTEGER NOT NULL,"
	" UNIQUE (queue, state));"

	"CREATE TABLE records (id INTEGER PRIMARY KEY, shelf INTEGER NOT NULL,"
	" finished_at INTEGER NOT NULL, kept INTEGER NOT NULL, log_bytes INTEGER NOT NULL,"
	" logs_removed INTEGER NOT NULL, label BLOB, verb INTEGER NOT NULL,"
	" submitted_at INTEGER NOT NULL," INPUT_COLUMNS ");"
	"CREATE INDEX records_by_id ON records (shelf);"
	"CREATE INDEX records_by_time ON records (shelf, finished_at);"
	"CREATE INDEX labelled_by_id ON records (label, shelf) WHERE label NOT NULL;"
	"CREATE INDEX labelled_by_time ON records (label, shelf, finished_at) WHERE label NOT NULL;"
	"CREATE INDEX records_by_age ON records (kept, finished_at);"
	"CREATE INDEX logs_by_age ON records (finished_at) WHERE log_bytes > 0;"

	/* Each by the id of its job. */
	"CREATE TABLE payloads (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);"
	"CREATE TABLE results (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);"
	"CREATE TABLE discarded_logs (id INTEGER PRIMARY KEY);"

	/* `users` counts jobs and records. The bytes lie apart, under the same id. */
	"CREATE TABLE environments (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL,"
	" users INTEGER NOT NULL);"
	"CREATE INDEX environments_by_hash ON environments (hash);"
	"CREATE TABLE environment_bytes (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);"

	"CREATE TABLE dependencies (job INTEGER, needed INTEGER, PRIMARY KEY (job, needed))"
	" WITHOUT ROWID;"
	"CREATE INDEX dependents ON dependencies (needed);";

bool schema_create(struct database *database, struct problem *problem)
{
	char marks[80];

	snprintf(marks, sizeof(marks), "PRAGMA application_id = %d; PRAGMA user_version = %d",
		 APPLICATION_ID, SCHEMA_VERSION);
	return ATOMICALLY(database, problem,
			  sql_script(database, marks, problem) &&
				  sql_script(database, schema, problem));
}

static bool check_pages(struct database *database, struct problem *problem)
{
	int64_t pages;

	if (!sql_number(database, "PRAGMA page_count", VALUES(), &pages, problem))
		return false;
	if (pages * PAGE_BYTES > MAX_CHECKED_BYTES)
		return true;

	/* As a table-valued function, the pragma would take the 1 for the name of a table. */
	CLEANUP(rows_close) struct rows rows = QUERY(database, problem, "PRAGMA quick_check(1)");
	const char *finding = rows_next(&rows) ? rows_text(&rows, 0) : NULL;

	if (rows.failed)
		return false;
	return (finding && strcmp(finding, "ok") == 0) || sql_damaged(database, problem);
}

bool schema_check(struct database *database, bool *empty, struct problem *problem)
{
	int64_t application;
	int64_t version;
	int64_t tables = 0;

	if (!sql_number(database, "PRAGMA application_id", VALUES(), &application, problem) ||
	    !sql_number(database, "PRAGMA user_version", VALUES(), &version, problem))
		return false;
	if (application == 0 &&
	    !sql_number(database, "SELECT count(*) FROM sqlite_schema", VALUES(), &tables, problem))
		return false;

	/* A crash during the first start leaves a header and nothing else. */
	*empty = application == 0 && version == 0 && tables == 0;
	if (*empty)
		return true;
	if (application != APPLICATION_ID)
		return problem_set(problem,
				   "%s is another program's database; move it away, or choose "
				   "another state-dir",
				   database->path);
	if (version > SCHEMA_VERSION)
		return problem_set(problem,
				   "%s has schema version %" PRId64
				   ", and this vixd knows only %d; "
				   "run the newer vixd that wrote it, or choose another state-dir",
				   database->path, version, SCHEMA_VERSION);
	if (version != SCHEMA_VERSION)
		return sql_damaged(database, problem);
	return check_pages(database, problem);
}
