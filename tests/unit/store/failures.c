/* The database under faults: each write, sync and allocation of a job's life fails in turn. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

#include "store/connection.h"
#include "store/transaction.h"
#include "tests/unit/store/support.h"

static bool try_add(void)
{
	struct stored_job job = command_job(2);

	job.work.environment = filler(3000, 9);
	job.work.payload = filler(6000, 1);
	return database_add_job(database, &job, &problem);
}

static bool try_start(void)
{
	return database_set_progress(database, 2, bytes_of("started"), &problem);
}

static bool try_finish(void)
{
	struct stored_ending ending = ending_at(2);

	ending.result = ending.label = bytes_of("done");
	return database_finish_jobs(database, 2, 1, bytes_of("ended"), &ending, &problem);
}

static bool try_prune(void)
{
	return database_prune(database, &(struct retention){0, DAY, 0}, 3, &(int64_t){0}, &problem);
}

static bool (*const life[])(void) = {try_add, try_start, try_finish, try_prune};

/* How many steps of that life are on file. Job 1 is a record that the last of them prunes. */
static int64_t stage(void)
{
	MUST(ask("SELECT count(*) FROM environments") == ask("SELECT count(*) FROM payloads"));
	MUST(ask("SELECT sum(records) FROM shelves") == ask("SELECT count(*) FROM records"));
	return ask("SELECT coalesce((SELECT 1 + (progress NOT NULL) FROM jobs WHERE id > 0),"
		   " (SELECT 3 FROM results), (SELECT 0 FROM records), 4)");
}

static struct fault *fault_of(size_t kind)
{
	return (struct fault *[]){&faults->write, &faults->sync, &faults->allocation}[kind];
}

/* Returns whether the step had so many calls. */
static bool fail_one_call(int step, size_t kind, long nth, int error)
{
	start_afresh();
	open_with_faults();
	add_record(1, ending_at(1));
	for (int earlier = 0; earlier < step; earlier++)
		MUST(life[earlier]());

	struct fault *fault = fault_of(kind);

	fault_once(fault, nth, error);

	bool done = life[step]();
	bool struck = fault_clear(fault);

	MUST(done || (struck && problem.number == error && !transaction_in_doubt(database)));
	MUST(stage() == step + done);
	if (!done && nth % 3 == 0)
		MUST(done = life[step]());
	(nth % 2 ? crash : crash_with_power_loss)();
	open_database();
	MUST(stage() == step + done);
	return struck;
}

TEST(a_step_whose_write_sync_or_allocation_fails_is_undone_for_good, .rounds = 12)
{
	static const int errors[] = {ENOSPC, EIO, ENOMEM};
	long nth = 1;

	while (fail_one_call(_i / 3, (size_t)_i % 3, nth, errors[_i % 3]))
		nth++;
	ck_assert_int_gt(nth, 1);
}

/* Returns whether the opening had so many calls. */
static bool fail_first_opening(size_t kind, long nth)
{
	start_afresh();
	faults = faults_attach(state_directory);

	struct fault *fault = fault_of(kind);

	fault_once(fault, nth, EIO);
	database = database_open(state_directory, &problem);

	bool struck = fault_clear(fault);

	MUST(database || (struck && problem.number == (kind == 2 ? ENOMEM : EIO)));
	close_database();
	if (nth % 2)
		faults_lose_power(state_directory);
	open_database();
	add(call_job(1));
	return struck;
}

TEST(a_first_start_that_fails_anywhere_does_not_spoil_the_next, .rounds = 3)
{
	long nth = 1;

	/* Making the schema takes thousands of allocations, nearly all in SQLite's parser. */
	while (fail_first_opening((size_t)_i, nth))
		nth += _i == 2 ? 37 : 1;
	ck_assert_int_gt(nth, 1);
}

/* The sync fails, and so does the write that would have superseded the commit. */
static void leave_job_in_doubt(uint64_t id)
{
	const struct stored_job job = call_job(id);

	fault_once(&faults->sync, 1, EIO);
	fault_once(&faults->write, 2, EIO);
	ck_assert(!database_add_job(database, &job, &problem));
	ck_assert(transaction_in_doubt(database));
}

TEST(any_later_commit_supersedes_one_that_is_in_doubt)
{
	open_with_faults();
	leave_job_in_doubt(1);
	MUST(database_drop_jobs(database, 99, 1, &problem));
	ck_assert(!transaction_in_doubt(database));
	crash();
	open_database();
	ck_assert_str_eq(unfinished_ids(), "");
}

TEST(a_commit_in_doubt_that_turns_up_after_a_crash_is_synced_before_it_is_seen)
{
	open_with_faults();
	leave_job_in_doubt(1);
	crash();
	open_database();
	ck_assert_str_eq(unfinished_ids(), "1");
	crash_with_power_loss();
	open_database();
	ck_assert_str_eq(unfinished_ids(), "1");
}

TEST(a_commit_that_was_never_synced_is_lost_with_the_power)
{
	open_with_faults();
	add(call_job(1));
	leave_job_in_doubt(2);
	crash_with_power_loss();
	open_database();
	ck_assert_str_eq(unfinished_ids(), "1");
}

static bool count_job(void *data, const struct stored_job *job UNUSED,
		      const struct stored_ending *ending UNUSED)
{
	++*(uint64_t *)data;
	return true;
}

TEST(every_commit_outlasts_a_power_loss_across_checkpoints_and_faults)
{
	uint64_t seed = test_seed();
	uint64_t accepted = 0;

	open_with_faults();
	for (int round = 0; round < 10; round++) {
		uint64_t found = 0;

		for (uint64_t count = test_random(&seed, 400); count > 0; count--) {
			const struct stored_job job = command_job(accepted + 1);

			fault_once(&faults->write, 1 + (long)test_random(&seed, 100), ENOSPC);
			accepted += database_add_job(database, &job, &problem);
		}
		fault_clear(&faults->write);
		crash_with_power_loss();
		open_database();
		MUST(database_visit_unfinished(database, count_job, &found, &problem));
		ck_assert_uint_eq(found, accepted);
	}
}

TEST(a_write_that_the_kernel_refuses_is_reported_with_its_reason)
{
	struct stored_job job = call_job(1);
	struct rlimit before;

	job.work.payload = filler(1 << 20, 0);
	open_database();
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 19, before.rlim_max});

	bool added = database_add_job(database, &job, &problem);

	setrlimit(RLIMIT_FSIZE, &before);
	ck_assert(!added);
	ASSERT_CONTAINS(problem.text, "jobs.db: File too large");
	add(job);
}

/* The part that was cut off may be what the WAL held there already. */
TEST(a_commit_whose_write_is_cut_short_does_not_turn_up_after_a_crash)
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
		for (int i = 0; i < 32; i++) /* which preallocates the WAL with zeros */
			MUST(database_set_number(database, NUMBER_IN_USE, (uint64_t)i, &problem));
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

TEST(a_stale_record_fails_neither_its_job_nor_those_that_end_with_it)
{
	const struct stored_ending ending = ending_at(2);

	open_database();
	add_record(2, ending_at(1));
	for (uint64_t id = 1; id <= 3; id++)
		add(call_job(id));
	MUST(database_finish_jobs(database, 1, 3, bytes_of("ended"), &ending, &problem));
	ck_assert_str_eq(record_ids(), "1 2 3");
	ck_assert_str_eq(unfinished_ids(), "");
	ck_assert_int_eq(ask("SELECT sum(records) FROM shelves"), 3);
}
