/* Opening and closing. Nothing is written until the file is known to be ours. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "store/log_image.h"
#include "store/schema.h"
#include "store/sql.h"

/* The lock is taken by the first read and held, which also spares SQLite its shared memory. */
static const char before_reading[] = "PRAGMA locking_mode = EXCLUSIVE;";

static const char before_creating[] = "PRAGMA page_size = 4096;"
				      "PRAGMA auto_vacuum = INCREMENTAL;";

/*
 * The write-ahead log starts over at 2 MiB and is not cut below 4, so a commit nearly always writes
 * over old blocks, and its sync has no metadata to write.
 */
static const char before_writing[] = "PRAGMA synchronous = FULL;"
				     "PRAGMA journal_mode = WAL;"
				     "PRAGMA journal_size_limit = 4194304;"
				     "PRAGMA cache_size = -2000;"
				     "PRAGMA temp_store = MEMORY;"
				     "PRAGMA secure_delete = FAST;";

#define FILE_NAME "jobs.db"
#define LOG_NAME FILE_NAME "-wal"

static bool fail_to_write(const char *path, struct problem *problem)
{
	problem_system(problem, "cannot write %s", path);
	return problem_advise(problem,
			      "make it writable for this user, or choose another state-dir");
}

/* Its size, or -1 if it is not there. */
static off_t file_size(int directory, const char *name)
{
	struct stat status;

	return fstatat(directory, name, &status, 0) == 0 ? status.st_size : -1;
}

/* SQLite would make it readable by all, and would open a file that it cannot write. */
static bool make_file(struct database *database, int directory, struct problem *problem)
{
	CLEANUP(close_scoped)
	int file = openat(directory, FILE_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file >= 0 ? fsync(directory) < 0
		      : errno != EEXIST || faccessat(directory, FILE_NAME, W_OK, AT_EACCESS) < 0)
		return fail_to_write(database->path, problem);
	return true;
}

static bool prepare_files(struct database *database, bool *has_log, struct problem *problem)
{
	CLEANUP(close_scoped)
	int directory = open(database->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (directory < 0 || faccessat(directory, ".", W_OK, AT_EACCESS) < 0)
		return fail_to_write(database->directory, problem);

	off_t size = file_size(directory, FILE_NAME);
	off_t log_size = file_size(directory, LOG_NAME);

	/* SQLite would delete a log that has no database, and write over a file of one byte. */
	if ((log_size > 0 && size <= 0) || size == 1)
		return sql_damaged(database, problem);
	*has_log = log_size >= 0;
	return make_file(database, directory, problem);
}

/* A close otherwise moves the write-ahead log into the file and deletes it. */
static void keep_log_on_close(struct database *database, bool keep)
{
	sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep, NULL);
}

/* A daemon that was killed may have left a commit that is whole, but not yet on disk. */
static bool sync_log(struct database *database, struct problem *problem)
{
	sqlite3_file *log = sql_log_file(database);
	int code = log ? log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) : SQLITE_OK;

	return code == SQLITE_OK || sql_fail(database, code, problem);
}

static bool open_file(struct database *database, bool has_log, struct problem *problem)
{
	/*
	 * The statistics take a lock for each allocation. Once SQLite is in use, this does nothing.
	 */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

	int code = sqlite3_open_v2(database->path, &database->handle,
				   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
	int format;

	if (code != SQLITE_OK)
		return sql_fail(database, code, problem);
	sqlite3_extended_result_codes(database->handle, true);
	sqlite3_wal_autocheckpoint(database->handle, CHECKPOINT_PAGES);
	keep_log_on_close(database, has_log);
	return sql_script(database, before_reading, problem) &&
	       schema_check(database, &format, problem) &&
	       (format != NO_FORMAT || sql_script(database, before_creating, problem)) &&
	       sql_script(database, before_writing, problem) &&
	       (!has_log || sync_log(database, problem)) &&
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
		return fail_to_write(directory, problem);
	if (asprintf(&path, "%s/" FILE_NAME, database->directory) < 0)
		return problem_no_memory(problem);
	database->path = path;
	return true;
}

struct database *database_open(const char *state_directory, struct problem *problem)
{
	struct database *database = calloc(1, sizeof(*database));
	bool has_log = false;

	if (!database) {
		problem_no_memory(problem);
		return NULL;
	}
	if (find_paths(database, state_directory, problem) &&
	    prepare_files(database, &has_log, problem) && open_file(database, has_log, problem) &&
	    load(database, problem))
		return database;
	database_close(database);
	return NULL;
}

void database_close(struct database *database)
{
	if (!database)
		return;
	if (database->accepted)
		keep_log_on_close(database, database->damaged);
	log_image_detach(database);
	sql_free_statements(database);
	sqlite3_close(database->handle);
	free(database->directory);
	free(database->path);
	free(database);
}

uint64_t database_identity(const struct database *database)
{
	return database->identity;
}
