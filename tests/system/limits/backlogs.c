/* Many jobs at once. */
#include "tests/system/faults/faults.h"
#include "tests/system/limits/support.h"

static int priority_of(int number)
{
	return number * 7 % 5 - 2;
}

TEST(inputs_that_were_paged_out_come_back_whole_and_in_order, .rounds = 2)
{
	const int count = 40;
	const char *order = "";

	daemon_start("--slots 1");
	run("vixctl pause");

	const int connection = wire_open();

	for (int i = 0; i < count; i++) {
		Vix__Job *job =
			command_of(text("echo %d >>order; /bin/cat; printf %%s \"$MARK\" >&2", i));
		const char *environment = text("MARK=\xff%0*d", 50000 + i, i);

		job->payload = noise((uint64_t)i + 1, 200000);
		job->command->environment = bytes_of(environment, strlen(environment) + 1);
		job->options->priority = priority_of(i);
		ask(connection, handle(job));
	}
	if (_i) {
		daemon_kill();
		daemon_start_again();
	}
	run("vixctl resume && vixctl wait --idle");
	for (int priority = 2; priority >= -2; priority--)
		for (int i = 0; i < count; i++)
			order = priority_of(i) == priority ? text("%s%d\n", order, i) : order;
	ck_assert_str_eq(file_read("order"), order);
	for (int i = 0; i < count; i++) {
		const Vix__Output *output =
			wire_control(CONTROL(LOGS, logs, Logs, .id = (uint64_t)i + 1)->control)
				->detail->output;

		ck_assert(bytes_equal(output->stdout_piece->data, noise((uint64_t)i + 1, 200000)));
		ck_assert(bytes_equal(output->stderr_piece->data,
				      bytes_of_text(text("\xff%0*d", 50000 + i, i))));
	}
}

TEST(a_backlog_of_calls_may_be_larger_than_the_daemons_memory)
{
	const size_t count = 3000;
	const size_t size = if_sanitized() ? 3000 : 20000;

	daemon_start("");
	run("vixctl pause");
	daemon_cap_memory(48 * MEBIBYTE);

	const int connection = wire_open();

	for (uint64_t id = 1; id <= count; id++) {
		send_many(connection, handle(call_of("echo", repeated((char)id, size + id))), 1);
		for (int i = 0; id % 100 == 0 && i < 100; i++)
			receive(connection);
	}
	run("vixctl resume && vixctl wait --idle");
	for (uint64_t id = 1; id <= count; id += 7)
		ck_assert(bytes_equal(
			ask(connection, CONTROL(RESULT, result, Result, .id = id))->payload,
			repeated((char)id, size + id)));
	ck_assert_uint_eq(daemon_metrics()->completed_tasks, count);
}

TEST(the_memory_of_large_payloads_is_given_back_at_rest, .skip = if_sanitized)
{
	daemon_start("--threads 1");

	const int connection = wire_open();
	const size_t before = daemon_memory("RssAnon");

	for (int i = 0; i < 4; i++)
		ask(connection, submit(call_of("echo", noise(1, 2 * MEBIBYTE))));
	/* A worker's heap keeps the pages of a result. */
	AWAIT(daemon_memory("RssAnon") < before + 3 * MEBIBYTE);
}

TEST(jobs_that_are_cleared_together_keep_what_sets_each_apart)
{
	static const char *const labels[] = {"", "", "", "a", "a", "b"};
	const uint64_t count = 120;

	daemon_start("");
	run("vixctl pause");

	const int connection = wire_open();

	for (uint64_t id = 1; id <= count; id++) {
		Vix__Job *job = call_of("echo", noise(id, id % 5 ? 8 : 2000));

		job->options->label = bytes_of_text(labels[id % ARRAY_LENGTH(labels)]);
		job->options->queue = bytes_of_text(id % 20 < 3 ? "default" : "calls");
		ask(connection, id % 7 ? post(job) : handle(job));
	}
	run("vixctl cancel 50 && vixctl clear");
	daemon_kill();
	daemon_start_again();
	for (uint64_t id = 1; id <= count; id++) {
		const Vix__Status *status =
			wire_control(CONTROL(SHOW, show, Show, .id = id)->control)->detail->status;

		ck_assert_int_eq(status->state, STATE(CANCELLED));
		ck_assert_int_eq(status->verb,
				 id % 7 ? VIX__VERB__VERB_POST : VIX__VERB__VERB_HANDLE);
		ck_assert(bytes_equal(status->queue,
				      bytes_of_text(id % 20 < 3 ? "default" : "calls")));
		ck_assert(bytes_equal(
			status->error,
			bytes_of_text(id == 50 ? "it was cancelled" : "its queue was cleared")));
	}
	ck_assert_int_eq(run_number("vixctl list --all --label a --json | wc -l"), 40);
}

/* Returns the cursor. */
static uint64_t expect_next_page(int connection, uint64_t *last, uint32_t limit)
{
	const Vix__Page *page =
		ask(connection, CONTROL(LIST, list, List, .cursor = *last, .limit = limit))
			->detail->page;

	ck_assert_uint_le(page->n_jobs, MIN(limit, MAX_PAGE_LENGTH));
	for (size_t i = 0; i < page->n_jobs; i++)
		ck_assert_uint_eq(page->jobs[i]->id, ++*last);
	ck_assert(page->cursor == 0 || page->cursor == *last);
	return page->cursor;
}

TEST(paging_shows_each_job_once_while_jobs_finish)
{
	const size_t count = 1500;
	Vix__Job *job = call_of("sleep", bytes_of_text("1ms"));
	uint64_t last = 0;

	daemon_start("");
	run("vixctl queue calls --slots 8 && vixctl pause");

	const int connection = wire_open();

	for (size_t i = 0; i < count; i++) {
		job->options->priority = priority_of((int)i);
		send_many(connection, i % 2 ? post(job) : handle(job), 1);
	}
	for (size_t i = 0; i < count; i++)
		receive(connection);
	ck_assert_uint_eq(expect_next_page(connection, &last, UINT32_MAX), MAX_PAGE_LENGTH);
	run("vixctl resume");
	for (bool over = false; !over;) {
		over = daemon_metrics()->completed_tasks == count;
		for (last = 0; expect_next_page(connection, &last, 97);)
			;
		ck_assert_uint_eq(last, count);
	}
}

TEST(jobs_too_large_for_one_frame_together_are_listed_over_several_pages)
{
	Vix__Job *job = command_of(text("#%0*d", 3 * (int)MEBIBYTE, 0));
	uint64_t last = 0;

	daemon_start("");
	run("vixctl pause");

	const int connection = wire_open();

	for (int i = 0; i < 9; i++)
		ask(connection, post(job));
	run("vixctl cancel 2 3 7");
	while (expect_next_page(connection, &last, MAX_PAGE_LENGTH))
		;
	ck_assert_uint_eq(last, 9);
}

/* A new store has 20,000 ids in reserve, and needs a commit for more. */
TEST(a_burst_that_outruns_the_reserved_ids_waits_for_the_disk_and_reuses_none)
{
	const size_t count = 21000;
	struct faults *faults;

	run("mkdir -m 700 state");
	faults = faults_attach(text("%s/state", getenv("HOME")));
	daemon_start_under(WITH_FAULTS, "");

	const int connection = wire_open();

	faults_stall(faults);
	send_many(connection, submit(call_of("echo", bytes_of(NULL, 0))), count);
	AWAIT(daemon_metrics()->completed_tasks == 20000);
	ck_assert_uint_eq(daemon_metrics()->submitted_tasks, 20000);
	faults_release(faults);
	for (size_t i = 0; i < count; i++) {
		const Vix__Reply *reply = receive(connection);

		ck_assert(reply->id == reply->tag && reply->state == STATE(COMPLETED));
	}
	daemon_kill();
	daemon_start_again();
	ck_assert_int_gt(run_number("vixctl post --call echo"), count);
}
