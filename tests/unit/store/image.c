/* The write-ahead log with an image before it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/sendfile.h>

#include "base/cleanup.h"
#include "store/connection.h"
#include "store/log_image.h"
#include "store/space.h"
#include "store/sql.h"
#include "store/transaction.h"
#include "tests/unit/store/support.h"

static uint64_t seed;
static uint64_t added;

static struct stored_job job_numbered(uint64_t id)
{
	static const size_t sizes[] = {0, 64, 64, 64, 3000, 40000};
	struct stored_job job = call_job(id);

	job.work.payload = filler(id % 97 == 0 ? 3 << 20 : sizes[id % ARRAY_LENGTH(sizes)], id % 7);
	return job;
}

static bool try_to_add(void)
{
	const struct stored_job job = job_numbered(added + 1);
	const bool done = database_add_job(database, &job, &problem);

	added += done;
	return done;
}

static bool check_job(void *data, const struct stored_job *job,
		      const struct stored_ending *ending UNUSED)
{
	*(bool *)data = same_bytes(job->work.payload, job_numbered(job->id).work.payload);
	return true;
}

static void expect_all_that_were_added(void)
{
	ck_assert_int_eq(ask("SELECT count(*) FROM jobs"), added);
	ck_assert_int_eq(ask("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
	for (uint64_t id = 1; id <= added; id++) {
		bool whole = false;

		MUST(database_visit_job(database, id, WITH_INPUT, check_job, &whole, &problem));
		ck_assert_msg(whole, "job %d is not whole", (int)id);
	}
}

/* A rush is what the clock says, so this tells it. */
static void rush(void)
{
	for (int i = 0; i < 64 && !database->log_image; i++) {
		database->counted_at = FOREVER;
		MUST(database_set_number(database, NUMBER_ID_CEILING, ++seed, &problem));
	}
}

static void begin_rush(void)
{
	rush();
	ck_assert(database->log_image);
}

TEST(in_a_rush_a_commit_of_many_pages_is_one_write_and_one_sync, .skip = unless_direct)
{
	open_with_faults();
	begin_rush();
	faults->write.seen = faults->sync.seen = 0;
	add(job_numbered(5));
	ck_assert_int_eq(faults->write.seen, 1);
	ck_assert_int_eq(faults->sync.seen, 1);
}

TEST(a_database_at_rest_lets_go_of_the_image_and_keeps_its_log, .skip = unless_direct)
{
	open_database();
	begin_rush();
	ck_assert(space_has_surplus(database));
	ck_assert(!space_give_back(database));
	ck_assert(!database->log_image && !space_has_surplus(database));
	ck_assert_int_ge(size_of("jobs.db-wal"), 2 << 20);
}

TEST(shrinking_goes_on_to_its_end_though_it_looks_like_a_rush, .skip = unless_direct)
{
	open_database();
	for (uint64_t id = 1; id <= 20; id++)
		add(job_numbered(97 * id));
	MUST(database_drop_jobs(database, 1, 97 * 11, &problem));
	log_image_detach(database);
	do {
		database->commits = 31;
		database->counted_at = FOREVER;
	} while (space_give_back(database));
	ck_assert_int_le(ask("PRAGMA freelist_count") * PAGE_BYTES, 1 << 20);
	ck_assert_int_eq(size_of("jobs.db-wal"), 0);
}

static void replace_with_copy(const char *name, const char *aside)
{
	ck_assert_int_eq(rename(path_of(name).text, path_of(aside).text), 0);

	CLEANUP(close_scoped) int from = open(path_of(aside).text, O_RDONLY);
	CLEANUP(close_scoped) int to = open(path_of(name).text, O_WRONLY | O_CREAT, 0600);

	ck_assert_int_eq(sendfile(to, from, NULL, INT_MAX), size_of(aside));
}

TEST(commits_go_to_the_files_that_are_open_though_copies_have_taken_their_names,
     .skip = unless_direct)
{
	open_database();
	begin_rush();
	log_image_detach(database);
	replace_with_copy("jobs.db", "database");
	replace_with_copy("jobs.db-wal", "log");
	rush();
	MUST(try_to_add());
	crash();
	ck_assert_int_eq(rename(path_of("database").text, path_of("jobs.db").text), 0);
	ck_assert_int_eq(rename(path_of("log").text, path_of("jobs.db-wal").text), 0);
	open_database();
	expect_all_that_were_added();
}

static int promise_nothing(sqlite3_file *file UNUSED)
{
	return 0;
}

/* SQLite then pads each commit, and writes the end of the padding after the sync. */
TEST(no_commit_is_lost_where_an_overwrite_may_harm_its_neighbours, .skip = unless_direct)
{
	static sqlite3_io_methods methods;
	sqlite3_file *file;

	open_database();
	sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_FILE_POINTER, &file);
	methods = *file->pMethods;
	methods.xDeviceCharacteristics = promise_nothing;
	file->pMethods = &methods;
	MUST(sql_script(database, "PRAGMA journal_mode = DELETE; PRAGMA journal_mode = WAL",
			&problem));
	for (int round = 0; round < 4; round++) {
		rush();
		MUST(try_to_add());
		log_image_detach(database);
	}
	crash();
	open_database();
	expect_all_that_were_added();
}

/* The part that was cut off may be what the log held there already. */
TEST(a_commit_whose_write_is_cut_short_does_not_turn_up_after_a_crash, .rounds = 2,
     .skip = unless_direct)
{
	struct stored_job job = call_job(1);
	static uint8_t zeros[20000];
	struct rlimit before;

	job.work.payload = (ProtobufCBinaryData){sizeof(zeros), zeros};
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	for (rlim_t pages = 1;; pages++) {
		start_afresh();
		open_database();
		begin_rush();
		if (_i)
			log_image_detach(database);
		ck_assert_int_eq(sqlite3_wal_checkpoint(database->handle, NULL), SQLITE_OK);
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){pages * PAGE_BYTES, before.rlim_max});

		const bool done = database_add_job(database, &job, &problem);
		const bool in_doubt = transaction_in_doubt(database);

		setrlimit(RLIMIT_FSIZE, &before);
		crash();
		open_database();
		ck_assert(in_doubt || ask("SELECT count(*) FROM jobs") == done);
		if (done)
			break;
	}
}

TEST(a_commit_through_the_image_that_fails_is_undone_for_good, .rounds = 6, .skip = unless_direct)
{
	open_with_faults();
	begin_rush();
	MUST(try_to_add());
	fault_once(_i % 3 == 2 ? &faults->sync : &faults->write, 1, _i % 3 ? EIO : ENOSPC);
	ck_assert(!try_to_add());
	ck_assert_int_eq(problem.number, _i % 3 ? EIO : ENOSPC);
	ck_assert(!transaction_in_doubt(database));
	(_i < 3 ? crash : crash_with_power_loss)();
	open_database();
	expect_all_that_were_added();
}

TEST(a_full_disk_refuses_for_certain_and_a_broken_one_in_doubt, .rounds = 2, .skip = unless_direct)
{
	open_with_faults();
	begin_rush();
	fault_always(&faults->write, _i ? EIO : ENOSPC);
	ck_assert(!try_to_add());
	ck_assert_int_eq(transaction_in_doubt(database), _i);
}

static void take_random_step(void)
{
	const uint64_t choice = test_random(&seed, 40);

	if (choice == 0) {
		log_image_detach(database);
	} else if (choice <= 2) {
		begin_rush();
	} else if (choice == 3) {
		begin();
		add(job_numbered(97 * 1000));
		roll_back();
	} else {
		fault_once(&faults->write, 1 + (long)test_random(&seed, 30), ENOSPC);
		try_to_add();
		fault_clear(&faults->write);
	}
}

/* Some transactions are larger than the image and than SQLite's cache. */
TEST(every_commit_outlasts_a_crash_however_the_image_comes_and_goes, .rounds = 2,
     .skip = unless_direct)
{
	seed = test_setting("VIX_SEED", 1) + _i;
	open_with_faults();
	for (int round = 0; round < 4; round++) {
		begin_rush();
		for (uint64_t steps = 1 + test_random(&seed, 150); steps > 0; steps--)
			take_random_step();
		if (added % 97 == 96)
			MUST(try_to_add());
		expect_all_that_were_added();
		(round % 2 ? crash : crash_with_power_loss)();
		open_database();
		expect_all_that_were_added();
	}
}
