/* Costs are counted in bytes and syncs, never timed. */
#include "proto/limits.h"
#include "store/space.h"
#include "tests/unit/store/support.h"

enum {
	KIB = 1 << 10,
	MIB = 1 << 20,
};

static bool count_down(void *data, const struct stored_job *job UNUSED,
		       const struct stored_ending *ending UNUSED)
{
	return --*(int *)data > 0;
}

static void start_counting(void)
{
	faults->bytes_read = faults->bytes_written = faults->sync.seen = 0;
}

/* With an empty cache, so that every page that is needed is counted. */
static void start_counting_cold(void)
{
	restart();
	start_counting();
}

static int64_t disk_use(void)
{
	return size_of("jobs.db") + size_of("jobs.db-wal");
}

TEST(a_small_call_costs_one_page_and_one_sync)
{
	open_with_faults();
	add(call_job(1));
	start_counting();
	begin();
	MUST(database_drop_jobs(database, 1, 1, &problem));
	add(call_job(2));
	commit();
	ck_assert_int_eq(faults->sync.seen, 1);
	ck_assert_int_lt(faults->bytes_written, 2 * ask("PRAGMA page_size"));
}

static void add_in_commits(int commits, size_t jobs_in_each, size_t payload_size)
{
	static const uint8_t payload[MIB];
	uint64_t id = 0;

	for (int i = 0; i < commits; i++) {
		begin();
		for (size_t each = 0; each < jobs_in_each; each++) {
			struct stored_job job = call_job(++id);

			job.work.payload = (ProtobufCBinaryData){payload_size, (uint8_t *)payload};
			add(job);
		}
		commit();
	}
}

TEST(small_jobs_keep_the_wal_small_however_large_their_commits)
{
	open_with_faults();
	add_in_commits(12, 2000, 400);
	ck_assert_int_lt(size_of("jobs.db-wal"), 4 * MIB);
}

TEST(large_payloads_gather_in_the_wal_up_to_a_limit)
{
	open_with_faults();
	add_in_commits(40, 1, MIB);
	ck_assert_int_gt(size_of("jobs.db-wal"), 8 * MIB);
	ck_assert_int_lt(size_of("jobs.db-wal"), 18 * MIB);
}

TEST(jobs_that_share_statements_are_each_stored_whole)
{
	enum {
		COUNT = 70,
		LARGE = 20
	};
	static const uint8_t payload[KIB];
	struct stored_job jobs[COUNT];
	const struct stored_job *list[COUNT];

	open_with_faults();
	for (size_t i = 0; i < COUNT; i++) {
		jobs[i] = call_job(i + 1);
		jobs[i].work.payload =
			(ProtobufCBinaryData){i == LARGE ? KIB : i + 1, (uint8_t *)payload};
		list[i] = &jobs[i];
	}
	MUST(database_add_jobs(database, list, COUNT, &problem));
	restart();
	ck_assert_int_eq(ask("SELECT count(*) FROM jobs WHERE length(payload) = id"), COUNT - 1);
	ck_assert_int_eq(ask("SELECT id FROM payloads"), LARGE + 1);
}

TEST(a_busy_database_does_not_grow_its_wal_with_each_commit)
{
	int growths = 0;

	open_with_faults();
	for (uint64_t id = 1; id <= 1500; id++) {
		int64_t before = size_of("jobs.db-wal");

		add(call_job(id));
		growths += size_of("jobs.db-wal") > before;
	}
	ck_assert_int_lt(growths, 40);
}

TEST(pruning_with_nothing_to_do_writes_nothing)
{
	open_with_faults();
	add_record(1, ending_at(1));
	start_counting();
	MUST(database_prune(database, &(struct retention){1, DAY, 0}, 2, &(int64_t){0}, &problem));
	ck_assert_int_eq(faults->bytes_written + faults->sync.seen, 0);
}

TEST(equal_environments_are_stored_once)
{
	open_database();
	for (uint64_t id = 1; id <= 10; id++) {
		struct stored_job job = command_job(id);

		job.work.environment = filler(4096, id % 2);
		add(job);
	}
	ck_assert_int_eq(ask("SELECT count(*) FROM environment_bytes"), 2);
}

static bool check_large_pieces(void *data, const struct stored_job *job,
			       const struct stored_ending *ending)
{
	*(bool *)data = same_bytes(job->work.payload, filler(MAX_PAYLOAD_SIZE, 1)) &&
			same_bytes(ending->result, filler(MAX_PAYLOAD_SIZE, 2));
	return true;
}

TEST(large_pieces_are_neither_rewritten_nor_read_unasked)
{
	struct stored_job job = call_job(1);
	struct stored_ending ending = ending_at(1);
	int limit = 100;
	bool whole = false;

	job.work.payload = filler(MAX_PAYLOAD_SIZE, 1);
	ending.result = filler(MAX_PAYLOAD_SIZE, 2);
	open_with_faults();
	add(job);
	start_counting_cold();
	MUST(database_set_progress(database, 1, bytes_of("started"), &problem));
	MUST(database_visit_unfinished(database, count_down, &limit, &problem));
	finish(1, ending_at(1));
	MUST(database_reopen_job(database, 1, bytes_of(""), &problem));
	ck_assert_int_lt(faults->bytes_read + faults->bytes_written, 256 * KIB);

	finish(1, ending);
	start_counting_cold();
	ck_assert_str_eq(record_ids(), "1");
	MUST(database_visit_job(database, 1, WITH_DESCRIPTION, count_down, &limit, &problem));
	ck_assert_int_lt(faults->bytes_read, 256 * KIB);
	MUST(database_visit_job(database, 1, WITH_INPUT | WITH_RESULT, check_large_pieces, &whole,
				&problem));
	ck_assert(whole);
}

static void pass_calls(uint64_t first, uint64_t last, bool adding, bool dropping)
{
	begin();
	for (uint64_t id = first; id <= last; id++) {
		if (adding)
			add(call_job(id));
		if (dropping)
			MUST(database_drop_jobs(database, id - (adding ? 100 : 0), 1, &problem));
		if (id % 100 == 0) {
			commit();
			begin();
		}
	}
	commit();
}

TEST(disk_use_is_bounded_while_many_jobs_pass_one_that_stays)
{
	open_with_faults();
	add(call_job(1));
	pass_calls(102, 100101, true, true);
	ck_assert_int_lt(size_of("jobs.db"), 256 * KIB);
	ck_assert_int_lt(disk_use(), 5 * MIB);
	ck_assert_int_eq(ask("SELECT count(*) FROM jobs WHERE id = 1"), 1);
}

TEST(the_last_job_of_a_flood_costs_what_the_first_did_and_the_space_comes_back)
{
	open_with_faults();
	start_counting();
	pass_calls(1, 10000, true, false);

	long first = faults->bytes_written;

	pass_calls(10001, 90000, true, false);
	start_counting();
	pass_calls(90001, 100000, true, false);
	ck_assert_int_lt(faults->bytes_written, 2 * first);
	ck_assert(!space_is_wasted(database));

	pass_calls(1, 99999, false, true);
	ck_assert(space_is_wasted(database));
	while (space_give_back(database))
		continue;
	ck_assert_int_lt(disk_use(), 2 * MIB);
	ck_assert_str_eq(unfinished_ids(), "100000");
}

/* All share one time, and only the one in the middle differs from the rest. */
static void add_many_records(uint64_t count)
{
	const struct stored_ending odd = {VIX__STATE__STATE_FAILED, 5, "odd", bytes_of("odd"),
					  bytes_of("odd")};
	struct stored_ending usual = ending_at(5);

	usual.label = bytes_of("usual");
	usual.output_bytes = 1;
	begin();
	for (uint64_t id = 1; id <= count; id++)
		add_record(id, id == count / 2 ? odd : usual);
	commit();
}

TEST(listing_and_pruning_read_little_however_many_records_there_are)
{
	const struct record_filter filters[] = {
		{EVERY_STATE},
		{1 << VIX__STATE__STATE_FAILED},
		{EVERY_STATE, "odd"},
		{EVERY_STATE, NULL, bytes_of("odd")},
		{EVERY_STATE, NULL, bytes_of("usual")},
		{EVERY_STATE, "odd", bytes_of("usual")},
		{EVERY_STATE, NULL, bytes_of("od"), .label_is_prefix = true},
		{EVERY_STATE, .key = bytes_of("odd")},
	};

	open_with_faults();
	add_many_records(20000);
	for (size_t index = 0; index < 3 * ARRAY_LENGTH(filters); index++) {
		struct record_filter filter = filters[index / 3];

		filter.order = index % 3;
		start_counting_cold();
		MUST(database_visit_records(database, &filter, &(struct record_position){0},
					    count_down, &(int){10}, &problem));
		ck_assert_int_lt(faults->bytes_read, 64 * KIB);
	}
	start_counting_cold();
	MUST(database_prune(database, &(struct retention){19999, DAY, 19990}, 6, &(int64_t){0},
			    &problem));
	ck_assert_int_lt(faults->bytes_read, 160 * KIB);
	ck_assert_int_eq(ask("SELECT count(*) FROM records"), 19999);
}
