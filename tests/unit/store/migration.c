/* The way up from the released format, on the pinned store of the system tests. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include "store/sql.h"
#include "tests/unit/store/support.h"

#define SCHEMA "SELECT type, name, sql FROM sqlite_schema ORDER BY name"

static void copy_fixture(void)
{
	start_afresh();

	CLEANUP(close_scoped)
	int from = open(SOURCE_DIRECTORY "/tests/system/crash/store-1/jobs.db", O_RDONLY);
	CLEANUP(close_scoped) int to = open(path_of("jobs.db").text, O_WRONLY | O_CREAT, 0600);

	ck_assert_int_gt(sendfile(to, from, NULL, INT_MAX), 0);
}

/* It changes with any value that the query gives. */
static uint64_t digest(const char *sql)
{
	sqlite3_stmt *statement;
	uint64_t sum = 0;

	ck_assert_int_eq(sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL), 0);
	while (sqlite3_step(statement) == SQLITE_ROW)
		for (int column = 0; column < sqlite3_column_count(statement); column++) {
			const uint8_t *bytes = sqlite3_column_blob(statement, column);

			sum = sum * 1000003 + 256;
			for (int i = 0; i < sqlite3_column_bytes(statement, column); i++)
				sum = sum * 1000003 + bytes[i];
		}
	ck_assert_int_eq(sqlite3_finalize(statement), SQLITE_OK);
	return sum;
}

/* Of the schema and of every table but `numbers`, which a failed commit changes. */
static uint64_t digest_of_all(void)
{
	CLEANUP(rows_close)
	struct rows queries = QUERY(database, &problem,
				    "SELECT 'SELECT * FROM ' || name FROM sqlite_schema"
				    " WHERE type = 'table' AND name != 'numbers' ORDER BY name");
	uint64_t sum = digest(SCHEMA);

	while (rows_next(&queries))
		sum = sum * 1000003 + digest(rows_text(&queries, 0));
	MUST(!queries.failed);
	return sum;
}

TEST(a_new_database_has_the_schema_of_a_migrated_one)
{
	open_database();

	const uint64_t schema = digest(SCHEMA);
	const int64_t format = ask("PRAGMA user_version");

	copy_fixture();
	open_database();
	ck_assert_uint_eq(digest(SCHEMA), schema);
	ck_assert_int_eq(ask("PRAGMA user_version"), format);
	ck_assert_int_gt(format, 1);
}

/* In a process of its own, which a fault may kill. The close moves the upgrade into the file. */
static void try_upgrade(int error)
{
	const pid_t child = fork();
	int status;

	if (child == 0) {
		database = database_open(state_directory, &problem);

		const bool truthful = database || (problem.number == error &&
						   strstr(problem.text, "no job is lost"));

		close_database();
		_exit(!truthful);
	}
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert(status == 0 || (error == FATAL && WTERMSIG(status) == SIGKILL));
}

TEST(an_upgrade_that_is_killed_or_fails_at_any_write_or_sync_loses_nothing, .rounds = 8)
{
	const bool at_sync = _i & 1;
	const bool power_loss = _i & 2;
	const int error = _i & 4 ? FATAL : at_sync ? EIO : ENOSPC;
	long nth = 0;

	copy_fixture();
	open_database();

	const uint64_t upgraded = digest_of_all();

	for (bool struck = true; struck;) {
		copy_fixture();
		faults = faults_attach(state_directory);

		struct fault *fault = at_sync ? &faults->sync : &faults->write;

		fault_once(fault, ++nth, error);
		try_upgrade(error);
		struck = fault_clear(fault);
		if (power_loss)
			faults_lose_power(state_directory);
		open_database();
		ck_assert_uint_eq(digest_of_all(), upgraded);
		ck_assert_str_eq(unfinished_ids(), "6 7 8 9");
		ck_assert_str_eq(record_ids(), "1 2 3 4 5");
	}
	ck_assert_int_gt(nth, 3);
}
