/*
 * Removed data lingers in four places, and a scrub is complete when one step finds all clean:
 *
 *	output files that are listed in discarded_output: each commit removes some
 *	free pages: they are vacuumed out of the file
 *	the unused bytes of pages in use: they are zeroed (pages.c)
 *	the WAL: it is truncated
 *
 * The first scrub after a start reads every page, and later ones only those written since.
 * secure_delete = ON would make every commit pay and still miss the third place, and VACUUM would
 * hold up all writes while it copies the whole database, and fail on a disk that is nearly full.
 */
#include "store/scrub.h"

#include "store/pages.h"
#include "store/space.h"
#include "store/sql.h"
#include "store/transaction.h"
#include "store/vfs.h"

enum {
	FREE_PAGES_IN_A_STEP = 256,
	USED_PAGES_IN_A_STEP = 1024,
};

struct scrub {
	bool *clean; /* for each page, from the first: not written since it was scrubbed */
	size_t page_count;

	/* How many pages the last step left for later, or INT64_MAX before the first. */
	int64_t free_left;
	int64_t dirty_left;
};

void database_request_scrub(struct database *database)
{
	database->scrub_requested = true;
}

bool scrub_take_request(struct database *database)
{
	const bool requested = database->scrub_requested;

	database->scrub_requested = false;
	return requested;
}

static void note_write(void *data, int64_t offset, int size)
{
	struct scrub *scrub = data;
	const int64_t end = MIN(offset + size, (int64_t)scrub->page_count * PAGE_BYTES);

	for (int64_t page = offset / PAGE_BYTES; page * PAGE_BYTES < end; page++)
		scrub->clean[page] = false;
}

static void start_over(struct scrub *scrub)
{
	scrub->free_left = scrub->dirty_left = INT64_MAX;
}

static bool scrub_create(struct database *database, struct problem *problem)
{
	if (!pages_check_layout(database, problem))
		return false;
	database->scrub = calloc(1, sizeof(*database->scrub));
	if (!database->scrub)
		return problem_no_memory(problem);
	start_over(database->scrub);
	vfs_observe_writes(sql_database_file(database), note_write, database->scrub);
	return true;
}

void scrub_free(struct scrub *scrub)
{
	if (scrub)
		free(scrub->clean);
	free(scrub);
}

/*
 * How many pages this step may leave for later. It is fewer than the last step left, however many
 * have been added since, so that the scrub ends under any load.
 */
static int64_t pages_to_leave(int64_t to_do, int64_t left_before, int64_t step)
{
	return MAX(MIN(to_do, left_before) - step, 0);
}

static bool count_free_pages(struct database *database, int64_t *count, struct problem *problem)
{
	return sql_number(database, "PRAGMA freelist_count", VALUES(), count, problem);
}

static bool vacuum(struct database *database, struct problem *problem)
{
	struct scrub *scrub = database->scrub;
	int64_t count;

	if (!count_free_pages(database, &count, problem))
		return false;
	scrub->free_left = pages_to_leave(count, scrub->free_left, FREE_PAGES_IN_A_STEP);
	while (count > scrub->free_left)
		if (!space_vacuum_some(database, problem) ||
		    !count_free_pages(database, &count, problem))
			return false;
	return true;
}

static bool follow_size(struct database *database, struct problem *problem)
{
	struct scrub *scrub = database->scrub;
	int64_t count;

	if (!sql_number(database, "PRAGMA page_count", VALUES(), &count, problem))
		return false;

	bool *clean = realloc(scrub->clean, (size_t)count * sizeof(*clean));

	if (!clean)
		return problem_no_memory(problem);
	for (size_t page = scrub->page_count; page < (size_t)count; page++)
		clean[page] = false;
	scrub->clean = clean;
	scrub->page_count = (size_t)count;
	return true;
}

/* After a checkpoint, so that the file holds every page as it is now. */
static bool zero_dirty_pages(struct database *database, struct problem *problem)
{
	struct scrub *scrub = database->scrub;
	int64_t dirty = 0;

	for (size_t page = 0; page < scrub->page_count; page++)
		dirty += !scrub->clean[page];
	scrub->dirty_left = pages_to_leave(dirty, scrub->dirty_left, USED_PAGES_IN_A_STEP);

	/* SQLite must not write back a page as it had cached it. */
	sqlite3_db_release_memory(database->handle);
	for (uint32_t page = 0; dirty > scrub->dirty_left; page++) {
		if (scrub->clean[page])
			continue;
		if (!pages_zero_unused(database, page + 1, problem))
			return false;
		scrub->clean[page] = true;
		dirty--;
	}
	return true;
}

static bool take_step(struct database *database, bool *complete, struct problem *problem)
{
	const struct scrub *scrub = database->scrub;
	bool output_left = false;

	if (!ATOMICALLY(database, problem,
			vacuum(database, problem) &&
				transaction_leaves_output(database, &output_left, problem)))
		return false;

	/* Zeroing waits for the other work, which would dirty the pages again. */
	if (scrub->free_left > 0 || (output_left && scrub->dirty_left == INT64_MAX))
		return true;
	if (!space_checkpoint(database, problem) || !follow_size(database, problem) ||
	    !zero_dirty_pages(database, problem))
		return false;
	if (scrub->dirty_left > 0 || database->output_to_remove)
		return true;
	*complete = sql_sync(database, sql_database_file(database), problem) &&
		    space_truncate_wal(database, problem) &&
		    sql_sync(database, sql_wal_file(database), problem);
	return *complete;
}

bool scrub_step(struct database *database, bool *complete, struct problem *problem)
{
	*complete = false;
	if (!database->scrub && !scrub_create(database, problem))
		return false;

	const bool good = take_step(database, complete, problem);

	if (!good || *complete)
		start_over(database->scrub);
	return good;
}
