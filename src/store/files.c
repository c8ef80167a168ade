#include "store/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "store/sql.h"
#include "store/vfs.h"

#define WAL_COPY_NAME WAL_NAME ".new"

/* From SQLite's file format. */
enum {
	WAL_HEADER_BYTES = 32,
	FRAME_HEADER_BYTES = 24,
};

bool files_unwritable(const char *path, struct problem *problem)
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

/* SQLite would create it readable by all, and would fall back to opening it read-only. */
static bool make_file(struct database *database, int directory, struct problem *problem)
{
	CLEANUP(close_scoped)
	int file = openat(directory, DATABASE_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file >= 0
		    ? fsync(directory) < 0
		    : errno != EEXIST || faccessat(directory, DATABASE_NAME, W_OK, AT_EACCESS) < 0)
		return files_unwritable(database->path, problem);
	return true;
}

bool files_prepare(struct database *database, bool *has_wal, struct problem *problem)
{
	CLEANUP(close_scoped)
	int directory = open(database->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (directory < 0 || faccessat(directory, ".", W_OK, AT_EACCESS) < 0)
		return files_unwritable(database->directory, problem);

	off_t size = file_size(directory, DATABASE_NAME);
	off_t wal_size = file_size(directory, WAL_NAME);

	/* SQLite would delete a WAL that has no database, and write over a file of one byte. */
	if (wal_size > 0 && size < 0)
		return problem_set(problem,
				   "%s is missing, though its WAL is there; put it back, or "
				   "move %s aside to start with no jobs",
				   database->path, database->directory);
	if ((wal_size > 0 && size == 0) || size == 1)
		return sql_damaged(database, problem);
	unlinkat(directory, WAL_COPY_NAME, 0);
	*has_wal = wal_size >= 0;
	return make_file(database, directory, problem);
}

/*
 * A checkpoint that changes the file also brings it a new random probe (transaction.c), so the
 * probe's page tells the file from every older copy. Its mtime would not do: touch(1) changes that.
 */
bool files_watch_database(struct database *database, struct problem *problem)
{
	int64_t page;

	if (!sql_number(database, "SELECT rootpage FROM sqlite_schema WHERE name = 'numbers'",
			VALUES(), &page, problem))
		return false;
	vfs_watch(sql_database_file(database), (page - 1) * PAGE_BYTES);
	return true;
}

/* A frame's header has a checksum of the whole WAL up to there. */
void files_watch_wal(struct database *database)
{
	const int64_t frames_before = database->wal_pages - 1;

	if (frames_before >= 0)
		vfs_watch(sql_wal_file(database),
			  WAL_HEADER_BYTES + frames_before * (FRAME_HEADER_BYTES + PAGE_BYTES));
}

/* Sets errno on failure. */
static bool copy_wal(sqlite3_file *wal, int directory)
{
	CLEANUP(close_scoped)
	int copy = openat(directory, WAL_COPY_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	char block[8 * PAGE_BYTES];
	sqlite3_int64 size;

	if (copy < 0)
		return false;
	errno = EIO; /* a short read sets none */
	if (wal->pMethods->xFileSize(wal, &size) != SQLITE_OK)
		return false;
	for (sqlite3_int64 offset = 0; offset < size; offset += (int)sizeof(block)) {
		const int count = (int)MIN(size - offset, (int)sizeof(block));

		if (wal->pMethods->xRead(wal, block, count, offset) != SQLITE_OK ||
		    !io_write_all(copy, block, (size_t)count))
			return false;
	}
	return fsync(copy) == 0;
}

/*
 * The open WAL holds commits that are nowhere else, and no other WAL fits the database. So a copy
 * takes the name, whatever has it now.
 */
static bool restore_wal(struct database *database, sqlite3_file *wal, struct problem *problem)
{
	CLEANUP(close_scoped)
	int directory = open(database->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (directory >= 0 && copy_wal(wal, directory) &&
	    renameat(directory, WAL_COPY_NAME, directory, WAL_NAME) == 0 && fsync(directory) == 0 &&
	    vfs_reopen(wal) == SQLITE_OK)
		return true;
	problem_system(problem, "%s-wal was removed or replaced, and cannot be written again",
		       database->path);
	unlinkat(directory, WAL_COPY_NAME, 0);
	return false;
}

static bool require_in_place(const struct database *database, enum file_place place,
			     const char *name, struct problem *problem)
{
	switch (place) {
	case FILE_IN_PLACE:
		return true;
	case FILE_UNKNOWN:
		return problem_system(problem, "cannot reach %s/%s", database->directory, name);
	case FILE_DISPLACED:
		problem_set(problem,
			    "%s/%s was removed, moved or replaced under the running vixd; "
			    "put it back, or restart vixd",
			    database->directory, name);
		break;
	case FILE_TRUNCATED:
		problem_set(problem, "%s/%s was truncated under the running vixd; restart vixd",
			    database->directory, name);
		break;
	case FILE_OVERWRITTEN:
		problem_set(problem,
			    "%s/%s was overwritten under the running vixd; put it back, or shut "
			    "vixd down, move that directory aside and put a backup in its place",
			    database->directory, name);
		break;
	}
	problem->number = ESTALE;
	return false;
}

bool files_verify(struct database *database, struct problem *problem)
{
	sqlite3_file *wal = sql_wal_file(database);

	if (!require_in_place(database, vfs_locate(sql_database_file(database)), DATABASE_NAME,
			      problem))
		return false;

	const enum file_place place = wal ? vfs_locate(wal) : FILE_IN_PLACE;

	return place == FILE_DISPLACED ? restore_wal(database, wal, problem)
				       : require_in_place(database, place, WAL_NAME, problem);
}
