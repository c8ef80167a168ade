#include "store/space.h"

#include "base/clock.h"
#include "store/log_image.h"
#include "store/sql.h"
#include "store/transaction.h"

#define RUSH_TIME (100 * MILLISECOND) /* for BUSY_COMMITS */

enum {
	SPARE_BYTES = 1 << 20, /* so much unused space is not worth a shrink */
	BUSY_COMMITS = 32,
	WORKING_LOG_BYTES = 2 << 20, /* a little more than CHECKPOINT_PAGES take */
};

/* A sync takes twice as long if the file has grown. SQLite reads zeros as the end of the log. */
static bool grow_log(struct database *database)
{
	static const char zeros[PAGE_BYTES];
	sqlite3_file *log = sql_log_file(database);
	sqlite3_int64 size;

	if (!log || log->pMethods->xFileSize(log, &size) != SQLITE_OK)
		return false;
	while (size < WORKING_LOG_BYTES &&
	       log->pMethods->xWrite(log, zeros, sizeof(zeros), size) == SQLITE_OK)
		size += PAGE_BYTES;
	return size >= WORKING_LOG_BYTES;
}

void space_note_commit(struct database *database)
{
	if (++database->commits % BUSY_COMMITS != 0 || database->damaged || database->log_image)
		return;

	const int64_t now = clock_monotonic();
	const bool is_rush = now - database->counted_at < RUSH_TIME;

	database->counted_at = now;
	if (grow_log(database) && is_rush)
		log_image_attach(database, WORKING_LOG_BYTES);
}

void space_reuse_log(struct database *database)
{
	if (!database->damaged)
		sqlite3_wal_checkpoint(database->handle, NULL);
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

bool space_has_surplus(struct database *database)
{
	return database->log_image || space_is_wasted(database);
}

bool space_give_back(struct database *database)
{
	struct problem ignored;

	if (database->log_image) {
		log_image_detach(database);
		return space_is_wasted(database);
	}
	if (!ATOMICALLY(database, &ignored,
			EXECUTE(database, &ignored, "PRAGMA incremental_vacuum(256)")))
		return false;
	log_image_detach(database); /* these steps may pass for a rush */
	if (has_unused_space(database, 0))
		return true;
	sqlite3_wal_checkpoint_v2(database->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	database->commits = 0;
	return false;
}
