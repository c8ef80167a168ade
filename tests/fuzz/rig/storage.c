/*
 * Opening a database and preparing its statements takes far longer than an input does. So there is
 * one, which stays open. An input runs inside a transaction that is then rolled back, and the
 * store's own transactions become savepoints within that. All other SQL runs as it is, but nothing
 * reaches a file, so there is nothing to verify or scrub.
 */
#include <err.h>
#include <string.h>

#include "base/cleanup.h"
#include "store/files.h"
#include "store/scrub.h"
#include "store/sql.h"
#include "tests/fuzz/rig/rig.h"

static struct database *shared;
static struct database as_opened;

WRAP(database_open);
WRAP(database_close);
WRAP(files_verify);
WRAP(scrub_step);
WRAP(sqlite3_prepare_v2);

static void execute(const char *sql)
{
	if (sqlite3_exec(shared->handle, sql, NULL, NULL, NULL) != SQLITE_OK)
		errx(EXIT_FAILURE, "%s: %s", sql, sqlite3_errmsg(shared->handle));
}

/* The directory is removed at once, so that no input can leave a file for the next. */
static void open_shared(void)
{
	char directory[] = "/tmp/vixd-fuzz-XXXXXX";
	struct problem problem;

	if (!mkdtemp(directory))
		err(EXIT_FAILURE, "%s", directory);
	shared = real_database_open(directory, &problem);
	if (!shared)
		errx(EXIT_FAILURE, "%s", problem.text);
	shared->identity = 1;
	as_opened = *shared;
	unlink(sqlite3_filename_wal(sqlite3_db_filename(shared->handle, NULL)));
	unlink(shared->path);
	rmdir(directory);
}

const char *storage_reset(void)
{
	if (shared)
		execute("ROLLBACK");
	else
		open_shared();
	execute("BEGIN");
	return shared->directory;
}

struct database *wrapped_database_open(const char *directory UNUSED, struct problem *problem)
{
	int64_t dependency;

	as_opened.statements = shared->statements;
	*shared = as_opened;
	if (!sql_number(shared, "SELECT 1 FROM dependencies", VALUES(), &dependency, problem))
		return NULL;
	shared->may_have_dependencies = dependency;
	return shared;
}

void wrapped_database_close(struct database *database UNUSED)
{
}

bool wrapped_files_verify(struct database *database UNUSED, struct problem *problem UNUSED)
{
	return true;
}

bool wrapped_scrub_step(struct database *database UNUSED, bool *complete,
			struct problem *problem UNUSED)
{
	*complete = true;
	return true;
}

int wrapped_sqlite3_prepare_v2(sqlite3 *handle, const char *sql, int size, sqlite3_stmt **statement,
			       const char **rest)
{
	if (strcmp(sql, "BEGIN") == 0)
		sql = "SAVEPOINT store";
	else if (strcmp(sql, "COMMIT") == 0)
		sql = "RELEASE store";
	else if (strcmp(sql, "ROLLBACK") == 0)
		sql = "ROLLBACK TO store";
	return real_sqlite3_prepare_v2(handle, sql, size, statement, rest);
}
