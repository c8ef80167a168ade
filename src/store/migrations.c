/*
 * The schema, as the steps that build it. A new database takes all of them and an older one those
 * that it lacks, so the two come out the same.
 *
 * To change the schema, append a step. Once a format has been released its steps are frozen, and
 * the next step begins a new format. A step may meet millions of rows, so its cost must be linear.
 *
 * A commit costs by the pages that it touches. So a small call lives in one row of one table that
 * has no index, and whatever may be large lies apart, where no change of state rewrites it.
 *
 * Verbs and states are the protocol's numbers, and times are nanoseconds since the Unix epoch.
 */
#include "store/migrations.h"

#include "proto/arena.h"
#include "store/sql.h"

#define INPUT_COLUMNS                                                                        \
	" environment INTEGER NOT NULL,"   /* 0 for none */                                  \
	" payload_apart INTEGER NOT NULL," /* whether it is in `payloads` instead of here */ \
	" progress BLOB, description BLOB, payload BLOB"

/* As released. Never change it. */
static const char format_1[] =
	"CREATE TABLE numbers (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;"
	"INSERT INTO numbers VALUES ('identity', random() | 1), ('probe', 0);"

	"CREATE TABLE queues (name TEXT PRIMARY KEY, slots INTEGER NOT NULL,"
	" configured_slots INTEGER NOT NULL, paused INTEGER NOT NULL) WITHOUT ROWID;"

	/* A job is here until it finishes, and then in `records`. */
	"CREATE TABLE jobs (id INTEGER PRIMARY KEY, verb INTEGER NOT NULL,"
	" submitted_at INTEGER NOT NULL," INPUT_COLUMNS ");"

	/* One row for the records of each queue in each state, with their totals. */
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

/* Until format 2 a record's key was only in its description. */
static bool copy_keys(struct database *database, struct problem *problem)
{
	CLEANUP(rows_close)
	struct rows rows = QUERY(database, problem, "SELECT id, description FROM records");
	SCRATCH(arena);

	for (; rows_next(&rows); arena_reset(&arena)) {
		const ProtobufCBinaryData packed = rows_bytes(&rows, 1);
		const Vix__Job *job = vix__job__unpack(&arena.allocator, packed.len, packed.data);

		if (arena.exhausted)
			return problem_no_memory(problem);
		if (job && job->options && job->options->key.len > 0 &&
		    !EXECUTE(database, problem, "UPDATE records SET key = ? WHERE id = ?",
			     BYTES(job->options->key), NUMBER(rows_number(&rows, 0))))
			return false;
	}
	return !rows.failed;
}

const struct migration migrations[] = {
	{1, .sql = format_1},

	{2, .sql = "ALTER TABLE discarded_logs RENAME TO discarded_output;"
		   "ALTER TABLE shelves RENAME log_bytes TO output_bytes;"
		   "ALTER TABLE records RENAME log_bytes TO output_bytes;"
		   "ALTER TABLE records RENAME logs_removed TO output_removed;"
		   "DROP INDEX logs_by_age;"
		   "CREATE INDEX output_by_age ON records (finished_at) WHERE output_bytes > 0;"},

	/* Long work on dependencies that goes in steps; see dependencies.c. */
	{2, .sql = "CREATE TABLE met_jobs (id INTEGER PRIMARY KEY);"
		   "CREATE TABLE revivals (list INTEGER, id INTEGER,"
		   " last_dependent INTEGER NOT NULL, PRIMARY KEY (list, id)) WITHOUT ROWID;"},

	{2,
	 .sql = "ALTER TABLE records ADD key BLOB;"
		"CREATE INDEX keyed_by_id ON records (key, shelf) WHERE key NOT NULL;",
	 .run = copy_keys},

	/* Row 0 of `jobs` is no job, but belongs with these; see completions.c. */
	{2, .sql = "CREATE TABLE completions (first INTEGER PRIMARY KEY, last INTEGER NOT NULL,"
		   " number INTEGER NOT NULL);"},

	{2,
	 .sql = "CREATE TABLE origins (position INTEGER PRIMARY KEY, client INTEGER NOT NULL,"
		" written_at INTEGER NOT NULL, number INTEGER NOT NULL, first_id INTEGER NOT NULL,"
		" count INTEGER NOT NULL, effect INTEGER NOT NULL);"},

	{2, .sql = "ALTER TABLE queues ADD interval INTEGER NOT NULL DEFAULT -1;"
		   "ALTER TABLE queues ADD configured_interval INTEGER NOT NULL DEFAULT -1;"
		   "ALTER TABLE queues ADD last_start INTEGER NOT NULL DEFAULT 0;"},
};

const size_t migration_count = ARRAY_LENGTH(migrations);
