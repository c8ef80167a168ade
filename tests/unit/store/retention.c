/* What the model leaves out: log files, bounds on the work, and refusals. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/layout.h"
#include "tests/unit/store/support.h"

static void make_log(uint64_t id)
{
	for (int levels = OUTPUT_DIRECTORY_DEPTH - 1; levels >= 0; levels--)
		MUST(mkdir(output_ancestor(state_directory, id, levels).text, 0700) == 0 ||
		     errno == EEXIST);

	FILE *file = fopen(
		output_file(&(struct output_name){state_directory, id, 1}, OUTPUT_HEAD).text, "w");

	ck_assert(file && fclose(file) == 0);
}

static bool has_wals(uint64_t id)
{
	return access(output_directory(state_directory, id).text, F_OK) == 0;
}

static void add_record_with_log(uint64_t id)
{
	struct stored_ending ending = ending_at((int64_t)id);

	ending.output_bytes = 100;
	add_record(id, ending);
	make_log(id);
}

static int64_t prune(uint64_t history, uint64_t max_log_total)
{
	int64_t next;

	MUST(database_prune(database, &(struct retention){history, FOREVER, max_log_total}, 77,
			    &next, &problem));
	return next;
}

TEST(logs_go_with_their_record_but_only_after_the_commit)
{
	open_database();
	add_record_with_log(1);
	add_record_with_log(2);
	begin();
	prune(1, UINT64_MAX);
	roll_back();
	add(call_job(3));
	ck_assert(has_wals(1));
	begin();
	prune(1, UINT64_MAX);
	ck_assert(has_wals(1));
	commit();
	ck_assert(!has_wals(1) && has_wals(2));
}

TEST(past_the_total_the_oldest_logs_go_and_their_records_stay)
{
	open_database();
	for (uint64_t id = 1; id <= 3; id++)
		add_record_with_log(id);
	prune(10, 200);
	ck_assert(!has_wals(1) && has_wals(2) && has_wals(3));
	ck_assert_str_eq(record_ids(), "1 2 3");
}

TEST(logs_that_a_crash_left_behind_go_after_the_next_start)
{
	open_database();
	add_record_with_log(1);
	MUST(database_remove_record(database, 1, &(uint64_t){0}, &problem));
	crash();
	make_log(1);
	open_database();
	add(call_job(2));
	ck_assert(!has_wals(1));
	add(call_job(3));
	ck_assert_int_eq(ask("SELECT count(*) FROM discarded_output"), 0);
}

TEST(a_reopened_job_never_loses_logs_to_an_earlier_pruning)
{
	open_database();
	add_record_with_log(1);
	begin();
	prune(10, 0);
	MUST(database_reopen_job(database, 1, bytes_of(""), &problem));
	commit();
	make_log(1);
	crash();
	open_database();
	add(call_job(2));
	ck_assert(has_wals(1));
}

TEST(a_long_pruning_is_done_in_bounded_steps)
{
	int steps = 1;

	open_database();
	begin();
	for (uint64_t id = 1; id <= 2000; id++)
		add_record(id, ending_at(5));
	commit();
	for (int64_t next; (next = prune(2, 0)) != FOREVER; steps++)
		ck_assert_int_eq(next, 77);
	ck_assert_int_gt(steps, 2);
	ck_assert_str_eq(record_ids(), "1999 2000");
}

TEST(a_write_about_the_wrong_job_fails_by_its_own_fault_and_changes_nothing)
{
	const struct stored_job job = command_job(1);
	const struct stored_ending ending = ending_at(1);

	open_database();
	add(job);
	ck_assert(!database_add_job(database, &job, &problem) && problem.number == 0);
	ck_assert(!database_set_progress(database, 2, job.progress, &problem) &&
		  problem.number == 0);
	ck_assert(!database_finish_jobs(database, 2, 1, job.progress, &ending, &problem));
	ASSERT_CONTAINS(problem.text, "job 2");
	ck_assert(!database_reopen_job(database, 1, job.progress, &problem) && problem.number == 0);
	ck_assert_int_eq(ask("SELECT sum(users) FROM environments"), 1);
	ck_assert_int_eq(ask("SELECT count(*) FROM shelves"), 0);
}

static bool count_upstream(void *data, uint64_t id UNUSED, uint64_t needed, Vix__State state UNUSED)
{
	++*(int *)data;
	MUST(database_visit_dependencies(database, needed, count_upstream, data, &problem));
	return true;
}

TEST(a_visitor_may_start_the_same_kind_of_visit)
{
	int count = 0;

	open_database();
	for (uint64_t id = 2; id <= 7; id++)
		MUST(database_add_dependency(database, id / 2, id, &problem));
	MUST(database_visit_dependencies(database, 1, count_upstream, &count, &problem));
	ck_assert_int_eq(count, 6);
}
