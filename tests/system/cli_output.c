#include "tests/system/cli.h"

#define WIDE "日本語のラベル"

TEST(bare_vixctl_lists_the_load_and_hints_at_a_first_job)
{
	daemon_start("--slots 1");
	expect_output("default: 0/1 running\n\nNo jobs yet. Try: vixctl post -- sleep 10",
		      "vixctl");
	run("vixctl pause default; vixctl post true; vixctl post --label two echo 'a b'");
	expect_output("default: 0/1 running, 2 queued (paused)\n\n"
		      "ID  STATE   LABEL  COMMAND\n"
		      " 1  queued         true\n"
		      " 2  queued  two    echo 'a b'",
		      "vixctl");
	expect_contains(run("vixctl list --state running"), "No job matches");
	expect_refusal(125, "default", "vixctl list --queue defualt");
}

TEST(a_failed_job_shows_its_code_or_signal)
{
	daemon_start("");
	expect_status(3, "vixctl submit --shell 'exit 3'");
	expect_refusal(137, "job 2 was killed by SIGKILL", "vixctl submit --shell 'kill -9 $$'");
	expect_output("1 failed 3\n2 failed SIGKILL",
		      "vixctl list | awk '$2 == \"failed\" { print $1, $2, $3 }'");
}

TEST(a_time_that_has_passed_is_mentioned)
{
	daemon_start("");
	expect_refusal(0, "--at 2020-03-01 09:00:00 has passed, so the job is due at once",
		       "vixctl submit --at '2020-03-01 09:00' true");
	expect_refusal(0, "--deadline 2020-03-01 09:00:00 has passed",
		       "vixctl post --deadline '2020-03-01 09:00' true");
	expect_output("", "vixctl submit --at now true 2>&1");
}

TEST(a_process_that_was_left_running_is_mentioned)
{
	daemon_start("");
	run("vixctl post --shell 'hold a >/dev/null 2>&1 &'; vixctl post true");
	expect_refusal(0, "left running", "vixctl wait 1");
	expect_refusal(0, "job 1: ", "vixctl wait 2 1");
	expect_contains(run("vixctl list"), "left running");
	expect_contains(run("%s", on_terminal(80, "vixctl list")), "left running");

	pid_t left = await_arrival("a", 1);

	gate_open("a");
	AWAIT(!pid_is_alive(left));
}

TEST(a_long_list_is_cut_with_a_count_and_all_has_every_page)
{
	daemon_start("");
	run("vixctl pause; seq 2500 | vixctl map --no-wait --label 'n{}' --call echo");

	int rows = run_number("vixctl list | grep -c 'call echo'");

	ck_assert_int_lt(rows, 64);
	expect_contains(run("vixctl list"), text("Not shown: %d unfinished jobs", 2500 - rows));
	run("cmp <(seq 2500) <(vixctl list --all | awk 'NR > 1 { print $1 }')");
	run("cmp <(seq 2500) <(vixctl list --json | jq .id)");
	expect_output("1234", "vixctl list --json --label n1234 | jq .id");
}

TEST(later_pages_keep_the_columns_of_the_first)
{
	daemon_start("");
	run("vixctl pause; vixctl post --call echo --label 'a wide label';"
	    "seq 1001 | vixctl map --no-wait --call echo");
	expect_output("1", "vixctl list --all | awk 'NR > 1 { print length }' | uniq | wc -l");
}

TEST(a_table_fits_the_terminal_and_aligns_wide_characters, .rounds = 2)
{
	int columns = _i == 0 ? 80 : 200;

	daemon_start("");
	run("vixctl pause; vixctl post -l " WIDE " echo $(seq 200); vixctl post -l a echo");
	file_write("table", run("%s", on_terminal(columns, "NO_COLOR=1 vixctl list")));
	ck_assert_int_eq(run_number("wc -L <table"), columns);
	expect_output("1", "grep echo table | while IFS= read -r row; do "
			   "wc -L <<<\"${row%%%%echo*}\"; done | uniq | wc -l");
	expect_output("1", "grep -c 'echo 1 2 .*….* 199 200$' table");
	expect_contains(run("vixctl list"), " 199 200\n");
}

TEST(colour_is_for_terminals_that_want_it)
{
	daemon_start("");
	run("vixctl submit true");
	expect_contains(run("%s", on_terminal(80, "vixctl list")), "\033[32mcompleted");
	expect_lacks(run("%s", on_terminal(80, "NO_COLOR=1 vixctl list")), "\033");
	expect_lacks(run("%s", on_terminal(80, "TERM=dumb vixctl show")), "\033");
	expect_lacks(run("TERM=xterm vixctl list"), "\033");
}

TEST(a_watched_list_follows_the_jobs_and_outlasts_the_daemon)
{
	daemon_start("");

	struct process *watcher = process_start("exec vixctl list --watch");

	AWAIT(strstr(process_output(watcher), "No jobs yet"));
	run("vixctl submit --label first true");
	AWAIT(strstr(process_output(watcher), "first"));
	daemon_stop();
	AWAIT(strstr(process_output(watcher), "no vixd is listening"));
	daemon_start_again();
	run("vixctl submit --label second true");
	AWAIT(strstr(process_output(watcher), "second"));
	process_signal(watcher, SIGINT);
	ck_assert_int_eq(process_finish(watcher).status, 128 + SIGINT);
}

TEST(show_says_why_a_job_waits_and_lists_its_attempts)
{
	daemon_start("");
	run("vixctl pause; vixctl post -r 1 --backoff 1ms --shell 'exit $((2 - VIX_ATTEMPT))'");
	expect_contains(run("vixctl show | grep ^Why"), "paused");
	run("vixctl resume; vixctl wait");
	expect_output("TRY STATE EXIT\n1 failed 1\n2 completed 0",
		      "vixctl show | sed '1,/^$/d' | awk '{ print $1, $2, $3 }'");
	expect_contains(run("vixctl show 1 | grep ^TRY | xargs"), "TIME CPU MEMORY");
}

TEST(json_is_flat_and_null_where_a_field_does_not_apply)
{
	daemon_start("");
	expect_status(3, "vixctl wait $(vixctl handle --shell 'exit 3')");
	run("vixctl pause; vixctl handle --call echo --label l");
	expect_output("[1,\"failed\",\"default\",null,\"/bin/sh -c 'exit 3'\",null,3,null,1]\n"
		      "[2,\"queued\",\"calls\",\"l\",null,\"echo\",null,null,0]",
		      "vixctl list --json | jq -c '[.id, .state, .queue, .label, .command, "
		      ".handler, .exit_code, .signal, .attempts]'");
	expect_output("[]", "vixctl show --json | jq -c '[.[] | iterables] + "
			    "([\"error\", \"signal\", \"started_at\", \"finished_at\"] - keys)'");
	ck_assert_int_le(run_number("echo $(($(date +%%s) - "
				    "$(date +%%s -d $(vixctl show 1 -j | jq -r .finished_at))))"),
			 60);
}

TEST(any_bytes_in_a_command_come_back_through_json_and_bash)
{
	daemon_start("");
	run("words=(echo '' \"it's\" $'a\\nb' $'\\xff\\x01f' '$(x) \\ \"' " WIDE " $'\\u009b');"
	    "vixctl post -l $'\\xff\\e\\u009b' -k $'\\e\\u009b' -- \"${words[@]}\";"
	    "vixctl show --json | iconv -f UTF-8 -t UTF-8 >json;"
	    "eval \"back=($(jq -r .command json))\";"
	    "cmp <(printf '%%s\\0' \"${words[@]}\") <(printf '%%s\\0' \"${back[@]}\")");
	expect_output("\\xff\\x1b\\xc2\\x9b", "jq -r .label json");
	expect_contains(file_read("json"), "\"key\":\"\\u001B\\u009B\"");
}

TEST(queue_makes_shows_and_changes_queues)
{
	daemon_start("");
	expect_refusal(125, "--slots makes a new one", "vixctl queue big");
	expect_output("", "vixctl queue big --slots 3; vixctl queue big --slots 5");
	expect_output("QUEUE SLOTS RUNNING QUEUED WAITING big 5 0 0 0", "vixctl queue big | xargs");
	expect_contains(run("vixctl pause big; vixctl queue | grep ^big"), "paused");
}

TEST(every_format_of_the_metrics_has_the_same_counts)
{
	daemon_start("--slots 3");
	run("vixctl submit true; vixctl submit --call echo; ! vixctl submit false");
	expect_output("completed_tasks 2", "vixctl metrics | grep ^completed_tasks | xargs");
	expect_output("[3,2,1,3,3]",
		      "vixctl metrics --json | jq -c '[.submitted_tasks, .completed_tasks, "
		      ".failed_tasks, ([.run_time.buckets[].count] | add), "
		      "(.queues[] | select(.name == \"default\").slots)]'");

	const char *exposition = run("vixctl metrics --prometheus");

	expect_contains(exposition, "\nvixd_completed_tasks_total{queue=\"default\"} 1\n");
	expect_contains(exposition, "\nvixd_completed_tasks_total{queue=\"calls\"} 1\n");
	expect_contains(exposition, "\nvixd_run_time_seconds_bucket{le=\"+Inf\"} 3\n");
	expect_contains(exposition, "\nvixd_queue_slots{queue=\"default\"} 3\n");
}

static const char *without_promtool(void)
{
	return unless_installed("promtool");
}

TEST(promtool_accepts_the_metrics, .skip = without_promtool)
{
	daemon_start("");
	run("vixctl submit true; vixctl metrics --prometheus | promtool check metrics");
}

TEST(one_long_command_cuts_no_short_label_and_moves_no_column)
{
	daemon_start("");
	run("vixctl pause; vixctl post -l 'a wide label' echo; seq 1001 | vixctl map --no-wait "
	    "echo;"
	    "vixctl post -l other echo $(seq 200)");
	file_write("table", run("%s", on_terminal(80, "NO_COLOR=1 vixctl list --all")));
	ck_assert_int_le(run_number("wc -L <table"), 80);
	expect_output("1", "grep -c ' other  *echo 1 .*….* 200 ' table");
	expect_output("1", "awk 'NR > 1 { print index($0, \"echo\") }' table | uniq | wc -l");
}
