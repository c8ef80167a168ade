/* The one way to select jobs, through each verb that takes it. */
#include "proto/bytes.h"
#include "tests/system/harness.h"

#define IDS "vixctl list --ids "

/* 1 failed, 2 completed, 3 a call in the history, 4 running, 5 and 6 queued, 7 waiting. */
static void give_some_jobs(void)
{
	daemon_start("--slots 1");
	run("vixctl queue side --slots 1; vixctl pause side");
	expect_status(1, "vixctl wait $(vixctl handle -l sweep-1 -k one --shell 'echo a; exit 1')");
	run("vixctl wait $(vixctl handle -l sweep-2 -- echo b)");
	run("vixctl wait $(vixctl post -l sweep-3 --call echo c)");
	run("vixctl post -l other -- hold a; vixctl post -l sweep -- true");
	run("vixctl post -q side -k one -- true; vixctl post -l sweep-7 --delay 1h -- true");
	await_arrival("a", 1);
}

TEST(each_criterion_selects_finished_and_unfinished_jobs_and_all_must_match)
{
	give_some_jobs();
	expect_output("1-7", IDS);
	expect_output("5", IDS "--label sweep");
	expect_output("1-3,5,7", IDS "--label 'sweep*'");
	expect_output("1-3,7", IDS "--label 'sweep-*'");
	expect_output("1-5,7", IDS "--label '*'");
	expect_output("1,6", IDS "--key one");
	expect_output("6", IDS "--queue side");
	expect_output("1,4,7", IDS "--state failed,running,waiting");
	expect_output("2-3,5", IDS "2-6,99 --label 's*'");
	expect_output("6", IDS "--key one --state queued");
	expect_output("none", IDS "--label 'sweep-*' --queue side");
	expect_output("2", "vixctl list --json --label sweep-2 | grep -o '\"id\":.' | cut -d: -f2");
	expect_contains(run("vixctl list --key one"), "failed");
	expect_contains(run("vixctl list 2 7"), "sweep-7");
}

TEST(times_select_by_the_end_of_a_job_or_else_by_its_submission)
{
	daemon_start("--slots 2");
	run("vixctl handle -- hold a; vixctl post --hold -- true; vixctl submit -- true");
	const char *moment = run("date -u +%%FT%%T.%%NZ");

	gate_open("a");
	run("vixctl wait 1; vixctl post --hold -- true");
	expect_output("1,4", IDS "--since %s", moment);
	expect_output("2-3", IDS "--before %s", moment);
	expect_output("1-4", IDS "--since '1h ago'");
	expect_output("1-4", IDS "--since yesterday --before now");
	expect_output("none", IDS "--before 1h");
	expect_lacks(run("vixctl list --before %s", moment), "hold a");
	expect_refusal(125, "is not a time", "vixctl list --since 'in 1h'");
}

TEST(a_selection_that_matches_nothing_is_never_the_newest_job_or_all)
{
	static const char *const verbs[] = {"logs",   "wait", "cancel", "retry",
					    "forget", "hold", "release"};

	give_some_jobs();
	for (size_t i = 0; i < ARRAY_LENGTH(verbs); i++) {
		expect_refusal(125, "matches", "vixctl %s --label typo", verbs[i]);
		expect_refusal(125, "is empty", "vixctl %s --label ''", verbs[i]);
		expect_refusal(125, "no queue", "vixctl %s --queue typo", verbs[i]);
		expect_refusal(125, "no job was selected", "vixctl %s $(" IDS "-l typo)", verbs[i]);
		if (i > 1)
			expect_refusal(125, "say which jobs", "vixctl %s", verbs[i]);
	}
	expect_output("4-6", IDS "--state queued,running");
}

TEST(the_daemon_refuses_an_empty_selection)
{
	Vix__Control control = VIX__CONTROL__INIT;
	Vix__Cancel cancel = VIX__CANCEL__INIT;

	give_some_jobs();
	cancel.selection = &(Vix__Selection)VIX__SELECTION__INIT;
	control.kind_case = VIX__CONTROL__KIND_CANCEL;
	control.cancel = &cancel;
	ck_assert_int_eq(wire_control(&control)->detail->error->code,
			 VIX__ERROR_CODE__ERROR_CODE_INVALID_ARGUMENT);
	expect_state(5, "queued");
}

TEST(cancel_retry_and_forget_take_only_the_selected_jobs_that_they_apply_to)
{
	give_some_jobs();
	expect_output("2", "vixctl cancel --label 'sweep*'");
	expect_output("5,7", IDS "--state cancelled");
	expect_output("1", "vixctl retry --failed --label 'sweep*'");
	expect_output("1", "vixctl retry --state cancelled 1-6");
	expect_output("1,5-6", IDS "--state queued,waiting");
	expect_output("3", "vixctl forget --label 'sweep*'");
	expect_output("1,4-6", IDS);
	expect_refusal(125, "no longer on record", "vixctl wait 3");
}

TEST(logs_gives_each_job_in_turn_and_passes_over_calls)
{
	give_some_jobs();
	expect_output("a\nb", "vixctl logs --label 'sweep-*' --state failed,completed");
	expect_output("b\na", "vixctl logs 2 1");
	expect_contains(run("script -qec 'vixctl logs 1-2' /dev/null"), "==> job 2: echo b <==");
}

TEST(wait_sums_up_the_failures_and_exits_as_the_first)
{
	daemon_start("");
	run("for code in 0 3 4 0; do vixctl handle -l batch --shell \"exit $code\"; done");
	run("vixctl handle -l batch --after 2 -- true");
	expect_refusal(3,
		       "job 2 failed with exit code 3; in all, 3 of 5 jobs did not complete "
		       "(2 failed, 1 skipped): 2-3,5",
		       "vixctl wait --label batch");
	run("vixctl wait --state completed");
}

TEST(a_job_that_waits_for_its_own_label_does_not_wait_for_itself)
{
	daemon_start("--slots 1");
	run("vixctl submit -l all --shell 'vixctl post -l all -- touch ran; vixctl wait -l all'");
	ck_assert(file_exists("ran"));
}

static void send_control(int connection, Vix__Control *control)
{
	Vix__Request request = VIX__REQUEST__INIT;

	request.tag = 1;
	request.kind_case = VIX__REQUEST__KIND_CONTROL;
	request.control = control;
	wire_send(connection, &request.base);
}

/* The lists go on until the retry is answered, so some are likely to meet its write. */
static void list_during_retry(int connection, uint64_t id)
{
	Vix__Control retry = VIX__CONTROL__INIT;
	Vix__Control list = VIX__CONTROL__INIT;
	const Vix__Detail *detail;

	retry.kind_case = VIX__CONTROL__KIND_RETRY;
	retry.retry = &(Vix__Retry)VIX__RETRY__INIT;
	retry.retry->ids = &id;
	retry.retry->n_ids = 1;
	list.kind_case = VIX__CONTROL__KIND_LIST;
	list.list = &(Vix__List)VIX__LIST__INIT;
	send_control(connection, &retry);
	for (bool retried = false; !retried;) {
		send_control(connection, &list);
		while ((detail = wire_receive(connection)->detail)->tally)
			retried = true;
		ck_assert_ptr_nonnull(detail->page);
		ck_assert_uint_eq(detail->page->n_jobs, 1);
	}
}

TEST(a_list_has_the_job_that_is_being_retried)
{
	daemon_start("");
	run("vixctl pause default; vixctl handle -- true");

	const int connection = wire_open();

	for (int i = 0; i < 20; i++) {
		run("vixctl cancel 1");
		await_state(1, "cancelled");
		list_during_retry(connection, 1);
	}
}

/* The list has many ids to look up, so the job is likely to run again between its steps. */
TEST(a_list_has_the_job_that_is_retried_and_finishes_meanwhile)
{
	static uint64_t ids[16000];
	Vix__Control retry = VIX__CONTROL__INIT;
	Vix__Control list = VIX__CONTROL__INIT;

	for (size_t i = 0; i < ARRAY_LENGTH(ids); i++)
		ids[i] = i + 1;
	retry.kind_case = VIX__CONTROL__KIND_RETRY;
	retry.retry = &(Vix__Retry)VIX__RETRY__INIT;
	retry.retry->ids = ids;
	retry.retry->n_ids = 1;
	list.kind_case = VIX__CONTROL__KIND_LIST;
	list.list = &(Vix__List)VIX__LIST__INIT;
	list.list->selection = &(Vix__Selection)VIX__SELECTION__INIT;
	list.list->selection->ids = ids;
	list.list->selection->n_ids = ARRAY_LENGTH(ids);
	daemon_start("");
	run("vixctl handle --call echo");

	const int connection = wire_open();

	for (int i = 0; i < 20; i++) {
		run("vixctl wait 1");
		send_control(connection, &retry);
		send_control(connection, &list);

		const Vix__Page *first = wire_receive(connection)->detail->page;
		const Vix__Page *second = wire_receive(connection)->detail->page;

		ck_assert_uint_eq((first ?: second)->n_jobs, 1);
	}
}

static void submit_calls(int hundreds)
{
	const int connection = wire_open();
	Vix__Request request = VIX__REQUEST__INIT;

	request.kind_case = VIX__REQUEST__KIND_SUBMIT;
	request.submit = &(Vix__Job)VIX__JOB__INIT;
	request.submit->handler = bytes_of_text("echo");
	while (hundreds-- > 0) {
		for (request.tag = 1; request.tag <= 100; request.tag++)
			wire_send(connection, &request.base);
		for (int i = 0; i < 100; i++)
			ck_assert_int_eq(wire_receive(connection)->state,
					 VIX__STATE__STATE_COMPLETED);
	}
}

/* The last to finish has the lowest id, and the history is walked in several steps. */
TEST(a_long_history_is_listed_and_forgotten_in_full, .seconds = 600)
{
	daemon_start_configured("[daemon]\nhistory = 30000\n");
	run("vixctl post --hold -l last --call echo");
	submit_calls(200);
	run("vixctl release 1; vixctl wait 1");
	expect_output("1-20001", IDS);
	expect_output("1", IDS "-l last");
	expect_contains(run("vixctl list -l last"), "completed");
	expect_output("20001", "vixctl show --json | jq .id");
	expect_output("1", "vixctl forget -l last");
	expect_output("1000", "vixctl forget -s completed 2-1001");
	expect_output("1002-20001", IDS);
	expect_output("19000", "vixctl forget --finished");
	expect_output("none", IDS);
}

/* More than are gathered or sorted, so that all jobs are tested, in several steps. */
TEST(large_selections_miss_no_job, .seconds = 600)
{
	daemon_start("");
	run("vixctl pause calls");
	run("seq 20000 | vixctl map --no-wait -l 'a-{}' --call echo >/dev/null");
	run("seq 20000 | vixctl map --no-wait -l b --call echo >/dev/null");
	expect_output("1-20000", IDS "-l 'a-*'");
	expect_output("20001-40000", IDS "-l b");
	expect_output("20000", "vixctl hold -l b");
	expect_output("20001-40000", IDS "--state waiting");
	expect_output("20000", "vixctl cancel -l 'a*'");
	expect_output("1-20000", IDS "-l 'a*'");
	expect_output("1999,19990-19999", IDS "-l 'a-1999*'");
	expect_output("20000", "vixctl cancel --queue calls");
	expect_contains(run("vixctl list -l 'a*'"), "cancelled  a-");
	expect_output("20001-40000", IDS "-l 'b*'");
	expect_output("20000", "vixctl retry -l 'b*'");
	expect_output("20000", "vixctl forget -l '*'");
	expect_output("20001-40000", IDS "--state queued");
}

TEST(the_pages_of_a_list_miss_no_job_while_many_are_retried_again_and_again, .seconds = 600)
{
	daemon_start("");
	run("vixctl pause calls; seq 5000 | vixctl map --no-wait -l a --call echo >/dev/null");
	expect_output(
		"1-5000",
		"(for i in 1 2 3 4 5; do vixctl cancel -l a; vixctl retry -l a; done; touch over)"
		" >/dev/null & until " IDS "; test -e over; do :; done | sort -u; wait");
}

TEST(queues_and_handlers_come_as_json)
{
	daemon_start("--slots 3");
	expect_contains(run("vixctl queue default --json"), "{\"name\":\"default\",\"slots\":3,");
	expect_contains(run("vixctl handlers --json"), "{\"name\":\"echo\",");
}

TEST(a_bare_vixctl_fits_the_terminal_and_tells_the_jobs_of_a_sweep_apart)
{
	daemon_start("");
	run("seq 40 | vixctl map --no-wait --hold -- python train.py --config "
	    "experiments/baseline/large/model.yaml --output results/today --seed {}");

	const char *screen = run("script -qec 'stty cols 80 rows 15; vixctl' /dev/null");

	ck_assert_int_le(count_lines(screen), 14);
	expect_contains(screen, "python train");
	expect_contains(screen, "--seed 7");
}
