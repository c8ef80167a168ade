#include "store/space.h"

#include <errno.h>

#include "store/files.h"
#include "store/sql.h"
#include "store/transaction.h"
#include "store/vfs.h"

enum {
	SPARE_BYTES = 1 << 20, /* so much unused space is not worth a shrink */
	BUSY_COMMITS = 32,
	CHECKPOINT_PAGES = 500,
	MOST_WAL_PAGES = 4000,
	WORKING_WAL_BYTES = 2 << 20, /* a little more than CHECKPOINT_PAGES take */
};

/* A sync takes twice as long if the file has grown. SQLite reads zeros as the end of the WAL. */
static void grow_wal(struct database *database)
{
	static const char zeros[PAGE_BYTES];
	sqlite3_file *wal = sql_wal_file(database);
	sqlite3_int64 size;

	if (!wal || wal->pMethods->xFileSize(wal, &size) != SQLITE_OK)
		return;
	while (size < WORKING_WAL_BYTES &&
	       wal->pMethods->xWrite(wal, zeros, sizeof(zeros), size) == SQLITE_OK)
		size += PAGE_BYTES;
	vfs_flush(wal);
}

static bool checkpoint(struct database *database, int mode, struct problem *problem)
{
	if (database->damaged)
		return sql_damaged(database, problem);
	if (!files_verify(database, problem))
		return false;
	errno = 0;

	const int code = sqlite3_wal_checkpoint_v2(database->handle, NULL, mode, NULL, NULL);

	if (code != SQLITE_OK)
		return sql_fail(database, code, problem);
	database->checkpoint_due = false;
	database->wal_pages = 0;
	database->wal_payloads = 0;
	return true;
}

bool space_checkpoint(struct database *database, struct problem *problem)
{
	return checkpoint(database, SQLITE_CHECKPOINT_FULL, problem);
}

bool space_truncate_wal(struct database *database, struct problem *problem)
{
	database->commits = 0;
	return checkpoint(database, SQLITE_CHECKPOINT_TRUNCATE, problem);
}

/* After a failure the WAL still holds everything, and the next write reports the trouble. */
void space_settle(struct database *database)
{
	struct problem ignored;

	space_checkpoint(database, &ignored);
}

static int note_pages(void *data, sqlite3 *handle UNUSED, const char *name UNUSED, int pages)
{
	struct database *database = data;

	database->wal_pages = pages;
	return SQLITE_OK;
}

void space_watch_wal(struct database *database)
{
	sqlite3_wal_hook(database->handle, note_pages, database);
}

/*
 * Large payloads may take more room than the rest. Those that come and go reuse their pages, and a
 * later checkpoint copies each of them only once.
 */
static bool is_wal_full(const struct database *database)
{
	return (size_t)database->wal_pages >=
	       MIN(CHECKPOINT_PAGES + database->wal_payloads, (size_t)MOST_WAL_PAGES);
}

void space_note_commit(struct database *database)
{
	struct problem ignored;

	if (database->checkpoint_due || is_wal_full(database))
		space_checkpoint(database, &ignored);
	if (++database->commits % BUSY_COMMITS == 0 && !database->damaged)
		grow_wal(database);
}

bool space_vacuum_some(struct database *database, struct problem *problem)
{
	return ATOMICALLY(database, problem,
			  EXECUTE(database, problem, "PRAGMA incremental_vacuum(256)"));
}

/* Whether more than `share` percent of the file, and more than is spare, is unused. */
static bool has_unused_space(struct database *database, int64_t share)
{
	struct problem ignored;
	int64_t unused;
	int64_t all;

	return !database->damaged &&
	       sql_number(database, "PRAGMA freelist_count", VALUES(), &unused, &ignored) &&
	       unused * PAGE_BYTES > SPARE_BYTES &&
	       sql_number(database, "PRAGMA page_count", VALUES(), &all, &ignored) &&
	       unused * 100 > all * share;
}

bool space_is_wasted(struct database *database)
{
	return has_unused_space(database, 25);
}

bool space_give_back(struct database *database)
{
	struct problem ignored;

	if (!space_vacuum_some(database, &ignored))
		return false;
	if (has_unused_space(database, 0))
		return true;
	space_truncate_wal(database, &ignored);
	return false;
}
