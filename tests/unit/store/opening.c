#include <sqlite3.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "tests/unit/store/support.h"

static void overwrite(const char *name, long offset, ProtobufCBinaryData bytes)
{
	CLEANUP(fclose_scoped)
	FILE *file = fopen(path_of(name).text, size_of(name) < 0 ? "w" : "r+");

	ck_assert(file && fseek(file, offset, SEEK_SET) == 0);
	ck_assert_uint_eq(fwrite(bytes.data, 1, bytes.len, file), bytes.len);
}

/* It changes with any byte of the file, and with whether there is one. */
static uint64_t fingerprint(const char *name)
{
	CLEANUP(fclose_scoped) FILE *file = fopen(path_of(name).text, "r");
	uint64_t sum = file != NULL;

	for (int byte; file && (byte = getc(file)) != EOF;)
		sum = sum * 1000003 + (uint64_t)byte;
	return sum;
}

static uint64_t fingerprint_of_files(void)
{
	return fingerprint("jobs.db") + 3 * fingerprint("jobs.db-wal") +
	       5 * fingerprint("jobs.db-shm") + 7 * fingerprint("jobs.db-journal");
}

static void assert_refused(const char *cause, const char *next_step)
{
	uint64_t before = fingerprint_of_files();

	ck_assert_ptr_null(database_open(state_directory, &problem));
	ASSERT_CONTAINS(problem.text, state_directory);
	ASSERT_CONTAINS(problem.text, cause);
	ASSERT_CONTAINS(problem.text, next_step);
	ck_assert_uint_eq(fingerprint_of_files(), before);
}

static void make_database_with_a_job(void)
{
	open_database();
	add(command_job(1));
	close_database();
}

static void make_database_by_script(const char *script)
{
	sqlite3 *other;

	ck_assert_int_eq(sqlite3_open(path_of("jobs.db").text, &other), SQLITE_OK);
	ck_assert_int_eq(sqlite3_exec(other, script, NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(other);
}

TEST(a_new_database_is_private_and_durable)
{
	struct stat status;

	umask(0);
	open_database();
	ck_assert(stat(path_of("jobs.db").text, &status) == 0 && (status.st_mode & 0777) == 0600);
	ck_assert(stat(path_of("jobs.db-wal").text, &status) == 0 &&
		  (status.st_mode & 0777) == 0600);
	restart();
	ck_assert_int_eq(ask("PRAGMA synchronous"), 2);
	ck_assert_int_eq(ask("PRAGMA user_version"), 2);
	ck_assert_int_eq(ask("SELECT journal_mode = 'wal' FROM pragma_journal_mode"), 1);
}

TEST(the_identity_outlasts_a_restart_but_not_the_database)
{
	open_database();

	uint64_t identity = database_identity(database);

	restart();
	ck_assert_uint_eq(database_identity(database), identity);
	start_afresh();
	open_database();
	ck_assert_uint_ne(database_identity(database), identity);
}

TEST(the_id_ceiling_outlasts_every_job)
{
	uint64_t ceiling = 1;

	open_database();
	MUST(database_get_number(database, NUMBER_ID_CEILING, &ceiling, &problem));
	ck_assert_uint_eq(ceiling, 0);
	MUST(database_set_number(database, NUMBER_ID_CEILING, 1000, &problem));
	MUST(database_set_number(database, NUMBER_IN_USE, 1, &problem));
	add_record(1, ending_at(1));
	MUST(database_remove_record(database, 1, &(uint64_t){0}, &problem));
	restart();
	MUST(database_get_number(database, NUMBER_ID_CEILING, &ceiling, &problem));
	ck_assert_uint_eq(ceiling, 1000);
}

static bool print_queue(void *stream, const struct stored_queue *queue)
{
	fprintf(stream, "%s %d %d %d;", queue->name, (int)queue->choices[LIMIT_SLOTS].value,
		(int)queue->choices[LIMIT_SLOTS].configured, queue->paused);
	return true;
}

TEST(queues_come_back_as_they_were_last_set)
{
	char text[100] = "";
	CLEANUP(fclose_scoped) FILE *stream = fmemopen(text, sizeof(text), "w");

	open_database();
	MUST(database_set_queue(database, &(struct stored_queue){"b'", {{1, 2}}, .paused = false},
				&problem));
	MUST(database_set_queue(database, &(struct stored_queue){"007", {{-1, -1}}, .paused = true},
				&problem));
	MUST(database_set_queue(database, &(struct stored_queue){"b'", {{3, 4}}, .paused = true},
				&problem));
	restart();
	MUST(database_visit_queues(database, print_queue, stream, &problem));
	fflush(stream);
	ck_assert_str_eq(text, "007 -1 -1 1;b' 3 4 1;");
}

static bool print_job(void *stream, const struct stored_job *job,
		      const struct stored_ending *ending)
{
	fprintf(stream, "%d %zu %zu", job->verb, job->work.environment.len, job->work.payload.len);
	if (ending)
		fprintf(stream, " %d %s %.*s", ending->state, ending->queue,
			(int)ending->result.len, (const char *)ending->result.data);
	fputc(';', stream);
	return true;
}

TEST(a_store_of_version_1_is_read_and_written)
{
	char script[8192] = "";
	char text[100] = "";
	CLEANUP(fclose_scoped)
	FILE *file = fopen(SOURCE_DIRECTORY "/tests/unit/store/version-1.sql", "r");
	CLEANUP(fclose_scoped) FILE *stream = fmemopen(text, sizeof(text), "w");

	ck_assert(file && fread(script, 1, sizeof(script) - 1, file) > 0 && feof(file));
	make_database_by_script(script);
	open_database();
	for (uint64_t id = 1; id <= 2; id++)
		MUST(database_visit_job(database, id, WITH_INPUT | WITH_RESULT, print_job, stream,
					&problem));
	MUST(database_visit_queues(database, print_queue, stream, &problem));
	fflush(stream);
	ck_assert_str_eq(text, "3 0 513 5 slow result;1 4 5;slow 1 -1 1;");
	finish(2, ending_at(40));
	MUST(database_reopen_job(database, 1, bytes_of(""), &problem));
	ck_assert_str_eq(unfinished_ids(), "1");
	ck_assert_str_eq(record_ids(), "2");
}

TEST(a_newer_schema_is_refused_untouched_after_an_exit_and_after_a_crash, .rounds = 2)
{
	open_database();
	ask("PRAGMA user_version = 3");
	(_i ? crash : close_database)();
	assert_refused("has format 3", "run the newer vixd");
}

TEST(garbage_is_refused_untouched, .rounds = 4)
{
	static const size_t sizes[] = {1, 50, 100000, 100000};

	overwrite("jobs.db", 0, filler(sizes[_i], 1));
	if (_i == 3)
		overwrite("jobs.db-wal", 0, filler(10000, 2));
	assert_refused("is not a database", "restore it");
}

TEST(a_foreign_database_is_refused_untouched, .rounds = 3)
{
	static const char *const scripts[] = {
		"CREATE TABLE jobs (name)",
		"PRAGMA journal_mode = WAL; CREATE TABLE jobs (name)",
		"PRAGMA application_id = 7; PRAGMA user_version = 1",
	};

	make_database_by_script(scripts[_i]);
	assert_refused("another program's database", "move it away");
}

TEST(a_database_with_a_damaged_page_is_refused_untouched)
{
	open_database();

	int64_t page_size = ask("PRAGMA page_size");
	int64_t page = ask("SELECT rootpage FROM sqlite_schema WHERE name = 'jobs'");

	close_database();
	overwrite("jobs.db", (page - 1) * page_size, filler(100, 1));
	assert_refused("is damaged", "restore it");
}

TEST(a_database_that_was_cut_short_is_refused_untouched)
{
	make_database_with_a_job();
	ck_assert_int_eq(truncate(path_of("jobs.db").text, size_of("jobs.db") / 2), 0);
	assert_refused("is damaged", "restore it");
}

static bool go_on(void *data UNUSED, const struct stored_job *job UNUSED,
		  const struct stored_ending *ending UNUSED)
{
	return true;
}

TEST(damage_in_a_large_database_is_reported_when_it_is_read)
{
	open_database();
	begin();
	for (uint64_t id = 1; id <= 50000; id++)
		add(call_job(id));
	commit();
	close_database();
	overwrite("jobs.db", 1 << 20, filler(20000, 1));

	uint64_t before = fingerprint("jobs.db");

	open_database();
	MUST(database_set_number(database, NUMBER_IN_USE, 1, &problem));
	ck_assert(!database_visit_unfinished(database, go_on, NULL, &problem));
	ASSERT_CONTAINS(problem.text, "is damaged");
	close_database();
	ck_assert_uint_eq(fingerprint("jobs.db"), before);
}

TEST(a_wal_without_its_database_is_refused_untouched, .rounds = 2)
{
	open_database();
	add(call_job(1));
	crash();
	ck_assert_int_eq(
		_i ? unlink(path_of("jobs.db").text) : truncate(path_of("jobs.db").text, 0), 0);
	assert_refused(_i ? "is missing" : "is damaged", _i ? "put it back" : "restore it");
}

TEST(a_database_that_is_open_is_refused)
{
	open_database();
	ck_assert_ptr_null(database_open(state_directory, &problem));
	ASSERT_CONTAINS(problem.text, "is in use");
	add(call_job(1));
}

TEST(a_read_only_directory_or_file_is_refused_untouched, .rounds = 2)
{
	uid_t user = geteuid();
	uid_t ordinary = user ? user : 65534;

	make_database_with_a_job();
	ck_assert_int_eq(chown(state_directory, ordinary, (gid_t)-1), 0);
	ck_assert_int_eq(chown(path_of("jobs.db").text, ordinary, (gid_t)-1), 0);
	ck_assert_int_eq(chmod(_i ? path_of("jobs.db").text : state_directory, 0500), 0);
	ck_assert_int_eq(seteuid(ordinary), 0);
	assert_refused("Permission denied", "make it writable");
	ck_assert_int_eq(seteuid(user), 0);
	ck_assert_int_eq(chmod(state_directory, 0700), 0);
}

TEST(a_wal_that_was_cut_off_gives_back_its_whole_commits, .rounds = 3)
{
	open_database();
	add(call_job(1));
	add(call_job(2));

	int64_t start = size_of("jobs.db-wal");

	add(command_job(3));

	int64_t end = size_of("jobs.db-wal");
	const int64_t cuts[] = {start + 1, (start + end) / 2, end - 1};

	crash();
	ck_assert_int_eq(truncate(path_of("jobs.db-wal").text, cuts[_i]), 0);
	open_database();
	ck_assert_str_eq(unfinished_ids(), "1 2");
}
