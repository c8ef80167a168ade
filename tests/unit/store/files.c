/* What others do to the files while the database is open. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "store/space.h"
#include "store/transaction.h"
#include "tests/unit/store/support.h"

static void move(const char *from, const char *to)
{
	ck_assert_int_eq(rename(path_of(from).text, path_of(to).text), 0);
}

static void copy(const char *from, const char *to)
{
	CLEANUP(close_scoped) int source = open(path_of(from).text, O_RDONLY);
	CLEANUP(close_scoped) int target = open(path_of(to).text, O_WRONLY | O_CREAT, 0600);

	ck_assert_int_eq(sendfile(target, source, NULL, INT_MAX), size_of(from));
}

static void assert_write_is_refused(const char *cause)
{
	const struct stored_job job = call_job(99);

	ck_assert(!database_add_job(database, &job, &problem));
	ASSERT_CONTAINS(problem.text, cause);
	ck_assert_int_eq(problem.number, ESTALE);
	ck_assert(!transaction_in_doubt(database));
}

TEST(the_lock_outlasts_the_closing_of_another_descriptor)
{
	sqlite3 *other;

	open_database();
	close(open(path_of("jobs.db").text, O_RDONLY));
	ck_assert_int_eq(sqlite3_open(path_of("jobs.db").text, &other), SQLITE_OK);
	ck_assert_int_eq(sqlite3_exec(other, "SELECT * FROM jobs", NULL, NULL, NULL), SQLITE_BUSY);
	sqlite3_close(other);
}

TEST(a_wal_that_is_removed_or_replaced_is_put_back_whole, .rounds = 2)
{
	open_database();
	copy("jobs.db-wal", "older");
	add(command_job(1));
	if (_i)
		move("older", "jobs.db-wal");
	else
		ck_assert_int_eq(unlink(path_of("jobs.db-wal").text), 0);
	add(call_job(2));
	add(call_job(3));
	crash();
	open_database();
	ck_assert_str_eq(unfinished_ids(), "1 2 3");
}

TEST(writes_are_refused_while_the_database_is_moved_or_replaced, .rounds = 2)
{
	open_database();
	add(call_job(1));
	move("jobs.db", "aside");
	if (_i)
		copy("aside", "jobs.db");
	assert_write_is_refused("jobs.db was removed, moved or replaced");
	move("aside", "jobs.db");
	add(call_job(2));
	crash();
	open_database();
	ck_assert_str_eq(unfinished_ids(), "1 2");
}

TEST(writes_are_refused_once_a_file_has_been_truncated, .rounds = 2)
{
	open_database();
	ck_assert_int_eq(truncate(path_of(_i ? "jobs.db" : "jobs.db-wal").text, 0), 0);
	assert_write_is_refused(_i ? "jobs.db was truncated" : "jobs.db-wal was truncated");
}

static void checkpoint(void)
{
	MUST(space_checkpoint(database, &problem));
}

TEST(writes_are_refused_while_an_older_copy_is_written_over_the_database, .rounds = 2)
{
	open_database();
	add(call_job(1));
	checkpoint();
	copy("jobs.db", "older");
	add(call_job(2));
	checkpoint();
	if (_i)
		restart();
	ck_assert_int_eq(size_of("older"), size_of("jobs.db"));
	copy("jobs.db", "newer");
	copy("older", "jobs.db");
	assert_write_is_refused("jobs.db was overwritten");
	copy("newer", "jobs.db");
	add(call_job(3));
	crash();
	open_database();
	ck_assert_str_eq(unfinished_ids(), "1 2 3");
}

TEST(writes_are_refused_while_an_older_copy_is_written_over_the_wal)
{
	open_database();
	add(call_job(1));
	add(call_job(2));
	checkpoint(); /* from here on the WAL is reused, and keeps its size */
	add(call_job(3));
	copy("jobs.db-wal", "older");
	add(call_job(4));
	ck_assert_int_eq(size_of("older"), size_of("jobs.db-wal"));
	copy("jobs.db-wal", "newer");
	copy("older", "jobs.db-wal");
	assert_write_is_refused("jobs.db-wal was overwritten");
	copy("newer", "jobs.db-wal");
	add(call_job(5));
	crash();
	open_database();
	ck_assert_str_eq(unfinished_ids(), "1 2 3 4 5");
}

TEST(touching_the_database_or_writing_the_same_bytes_over_it_changes_nothing)
{
	open_database();
	add(call_job(1));
	checkpoint();
	copy("jobs.db", "same");
	add(call_job(2));
	copy("same", "jobs.db");
	ck_assert_int_eq(utimensat(AT_FDCWD, path_of("jobs.db").text, NULL, 0), 0);
	add(call_job(3));
	crash();
	open_database();
	ck_assert_str_eq(unfinished_ids(), "1 2 3");
}

TEST(a_close_leaves_alone_the_files_that_have_taken_its_names)
{
	open_database();
	move("jobs.db", "old");
	move("jobs.db-wal", "old-wal");

	struct database *old = database;

	open_database();
	add(call_job(1));
	database_close(old);
	crash();
	open_database();
	ck_assert_str_eq(unfinished_ids(), "1");
}

TEST(the_id_ceiling_outlasts_the_loss_of_the_wal)
{
	uint64_t ceiling;

	open_database();
	MUST(database_set_number(database, NUMBER_ID_CEILING, 1000, &problem));
	crash();
	ck_assert_int_eq(unlink(path_of("jobs.db-wal").text), 0);
	open_database();
	MUST(database_get_number(database, NUMBER_ID_CEILING, &ceiling, &problem));
	ck_assert_uint_eq(ceiling, 1000);
}
