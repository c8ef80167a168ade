/* Opening and closing. Nothing is written until the file is known to be ours. */
#include "store/files.h"
#include "store/schema.h"
#include "store/scrub.h"
#include "store/space.h"
#include "store/sql.h"
#include "store/vfs.h"

enum {
	/* A killed daemon holds the lock until the kernel has torn it down. */
	LOCK_PATIENCE_MS = 250,
};

/* The lock is taken by the first read and held, which also spares SQLite its shared memory. */
static const char before_reading[] = "PRAGMA locking_mode = EXCLUSIVE;";

static const char before_creating[] = "PRAGMA page_size = 4096;"
				      "PRAGMA auto_vacuum = INCREMENTAL;";

/*
 * The WAL starts over by 16 MiB (space.c) and is not cut below 32, so a commit nearly always writes
 * over old blocks, and its sync has no metadata to write.
 */
static const char before_writing[] = "PRAGMA synchronous = FULL;"
				     "PRAGMA journal_mode = WAL;"
				     "PRAGMA journal_size_limit = 33554432;"
				     "PRAGMA cache_size = -2000;"
				     "PRAGMA temp_store = MEMORY;"
				     "PRAGMA secure_delete = FAST;";

/* A close otherwise checkpoints the WAL and deletes it. */
static void keep_wal_on_close(struct database *database, bool keep)
{
	sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep, NULL);
}

/* A daemon that was killed may have left a commit that is whole, but not yet on disk. */
static bool sync_wal(struct database *database, struct problem *problem)
{
	return sql_sync(database, sql_wal_file(database), problem);
}

static bool open_file(struct database *database, bool has_wal, struct problem *problem)
{
	/*
	 * The statistics take a lock for each allocation. Once SQLite is in use, this does nothing.
	 */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

	const char *vfs = vfs_register();
	int code = vfs ? sqlite3_open_v2(database->path, &database->handle,
					 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs)
		       : SQLITE_NOMEM;
	int format;

	if (code != SQLITE_OK)
		return sql_fail(database, code, problem);
	sqlite3_extended_result_codes(database->handle, true);
	sqlite3_busy_timeout(database->handle, LOCK_PATIENCE_MS);
	space_watch_wal(database);
	keep_wal_on_close(database, has_wal);
	return sql_script(database, before_reading, problem) &&
	       schema_check(database, &format, problem) &&
	       (format != NO_FORMAT || sql_script(database, before_creating, problem)) &&
	       sql_script(database, before_writing, problem) &&
	       (!has_wal || sync_wal(database, problem)) &&
	       schema_upgrade(database, format, problem);
}

static bool load(struct database *database, struct problem *problem)
{
	int64_t identity;
	int64_t dependency;

	if (!sql_number(database, "SELECT value FROM numbers WHERE name = 'identity'", VALUES(),
			&identity, problem) ||
	    !sql_number(database, "SELECT 1 FROM dependencies", VALUES(), &dependency, problem))
		return false;
	database->identity = (uint64_t)identity;
	database->may_have_dependencies = dependency;
	database->output_to_remove = true;
	database->accepted = true;
	return true;
}

static bool find_paths(struct database *database, const char *directory, struct problem *problem)
{
	char *path;

	/* SQLite could take a relative path for a URI. */
	database->directory = realpath(directory, NULL);
	if (!database->directory)
		return files_unwritable(directory, problem);
	if (asprintf(&path, "%s/" DATABASE_NAME, database->directory) < 0)
		return problem_no_memory(problem);
	database->path = path;
	return true;
}

struct database *database_open(const char *state_directory, struct problem *problem)
{
	struct database *database = calloc(1, sizeof(*database));
	bool has_wal = false;

	if (!database) {
		problem_no_memory(problem);
		return NULL;
	}
	if (find_paths(database, state_directory, problem) &&
	    files_prepare(database, &has_wal, problem) && open_file(database, has_wal, problem) &&
	    files_watch_database(database, problem) && load(database, problem))
		return database;
	database_close(database);
	return NULL;
}

void database_close(struct database *database)
{
	struct problem ignored;

	if (!database)
		return;
	/* SQLite deletes the WAL by its name, which may be another daemon's by now. */
	if (database->accepted)
		keep_wal_on_close(database, database->damaged || !files_verify(database, &ignored));
	sql_free_statements(database);
	sqlite3_close(database->handle);
	scrub_free(database->scrub);
	free(database->directory);
	free(database->path);
	free(database);
}

uint64_t database_identity(const struct database *database)
{
	return database->identity;
}
