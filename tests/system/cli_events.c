#include "proto/bytes.h"
#include "proto/limits.h"
#include "tests/system/harness.h"

/* A reader says nothing as it begins, so jobs with the label `probe` are given until it has. */
static void await_reader(const char *file)
{
	AWAIT((run("vixctl submit --label probe --call echo x"), strstr(file_read(file), "probe")));
}

static struct process *start_reader(const char *options, const char *file)
{
	struct process *reader = process_start("exec vixctl events %s > %s", options, file);

	await_reader(file);
	return reader;
}

static void end_reader(struct process *reader)
{
	process_signal(reader, SIGTERM);

	const struct outcome outcome = process_finish(reader);

	ck_assert_str_eq(outcome.errors, "");
	ck_assert_int_eq(outcome.status, 128 + SIGTERM);
}

static void await_text(const char *file, const char *words)
{
	AWAIT(strstr(file_read(file), words));
}

TEST(events_tell_each_state_and_attempt_in_order)
{
	daemon_start("");

	struct process *lines = start_reader("", "lines");
	struct process *objects = start_reader("--json", "objects");
	const int id = run_number("vixctl post --label $'a\\n\\e[1m' --retries 1 --backoff 1h -- "
				  "sh -c 'exit 3'");

	await_text("lines", "waiting");
	run("vixctl edit --now %d", id);
	await_text("lines", "default failed");
	await_text("objects", "\"state\":\"failed\"");
	expect_output(
		"queued\nrunning attempt 1\nattempt 1 failed with exit code 3\nwaiting until\n"
		"queued\nrunning attempt 2\nfailed with exit code 3",
		"grep -v probe lines | cut -d' ' -f5- | sed 's/ \\[a.*//; s/until .*/until/'");
	expect_lacks(file_read("lines"), "\033");
	expect_output("[\"attempt\",\"running\",1,\"failed\",3,\"a\\n\\u001b[1m\"]\n"
		      "[\"state\",\"failed\",2,\"failed\",3,\"a\\n\\u001b[1m\"]",
		      "jq -c 'select(.id == %d and .outcome) | "
		      "[.event, .state, .attempt, .outcome, .exit_code, .label]' objects",
		      id);
	end_reader(lines);
	end_reader(objects);
}

TEST(events_are_only_those_of_the_selection)
{
	daemon_start("");

	struct process *reader = start_reader("--label 'pro*' --state completed,cancelled", "out");

	run("vixctl submit --label other true; ! vixctl submit --label prong false");
	run("vixctl cancel $(vixctl post --label proud --delay 1h true)");
	await_text("out", "proud");
	expect_output("default cancelled: it was cancelled [proud]",
		      "grep -v probe out | cut -d' ' -f4-");
	end_reader(reader);
	expect_refusal(125, "nowhere", "vixctl events --queue nowhere");
}

TEST(a_call_that_waits_for_a_thread_is_not_told_as_running)
{
	daemon_start("--threads 1 --plugin " BUILD_DIRECTORY "/.libs/checksum.so");
	run("truncate --size 1T large");

	struct process *reader = start_reader("", "out");

	const int first = run_number("vixctl post --label first --call checksum $PWD/large");

	await_text("out", "running attempt 1 [first]");
	run("vixctl cancel $(vixctl post --label second --call checksum $PWD/large)");
	run("vixctl cancel %d", first);
	await_text("out", "cancelled [first]");
	expect_output("queued\ncancelled:", "grep second out | cut -d' ' -f5");
	end_reader(reader);
}

TEST(events_tell_a_workers_progress, .skip = without_python_module)
{
	use_python(NULL);
	file_write("app.py",
		   "import os, vixclient\n"
		   "def work(hold):\n    vixclient.progress('half')\n    os.system(hold)\n"
		   "vixclient.serve(work)\n");
	daemon_start_configured(run("echo '[worker app]'; echo command = ~/.bin/python3 ~/app.py"));

	struct process *reader = start_reader("", "out");

	run("vixctl post --call app \"HOME=$HOME $(command -v hold) a\"");
	await_text("out", "half\n");
	gate_open("a");
	await_text("out", "completed\n");
	expect_output("queued\nrunning attempt 1\nprogress: half\ncompleted",
		      "grep -v probe out | cut -d' ' -f5-");
	end_reader(reader);
}

TEST(a_workers_job_that_watches_all_jobs_lends_nothing, .skip = without_python_module)
{
	use_python(NULL);
	file_write("app.py", "import os, vixclient\n"
			     "def work(line):\n    os.system(line)\n"
			     "vixclient.serve(work)\n");
	daemon_start_configured(run("echo '[worker app]'; echo command = ~/.bin/python3 ~/app.py"));
	run("vixctl queue narrow --slots 1");
	run("vixctl post -q narrow --call app \"export HOME=$HOME PATH='$PATH'; "
	    "vixctl events > ~/out & hold a; kill \\$!; wait\"");
	await_reader("out");

	const int id = run_number("vixctl post -q narrow --label next true");

	await_text("out", "queued [next]");
	expect_state(id, "queued");
	gate_open("a");
	run("vixctl wait %d", id);
}

TEST(events_ride_out_a_restart_and_say_that_some_may_be_missed, .rounds = 2)
{
	daemon_start("");

	struct process *reader = start_reader("", "out");

	run("vixctl post --label long hold a");
	await_arrival("a", 1);
	await_text("out", "running attempt 1 [long]");
	if (_i == 0) {
		daemon_kill();
	} else {
		run("vixctl shutdown --drain detach");
		daemon_wait();
	}
	daemon_start_again();
	await_text("out", "missed: whatever happened while vixd was out of reach");
	gate_open("a");
	await_text("out", "completed [long]");
	expect_output("queued\nrunning\nmissed:\ncompleted", "grep -v probe out | cut -d' ' -f5");
	end_reader(reader);
}

TEST(a_slow_reader_holds_up_no_job_and_is_told_what_it_missed)
{
	enum {
		LABEL_SIZE = 4000,
		JOBS = MAX_KEPT_EVENTS_SIZE / LABEL_SIZE / 2
	};

	daemon_start("");

	struct process *reader = start_reader("--json", "out");

	process_signal(reader, SIGSTOP);
	run("seq %d | vixctl map --no-output --label $(printf %%0%dd 0) --call echo", JOBS,
	    LABEL_SIZE);

	const int last = run_number("vixctl post --label last --delay 1h true");

	process_signal(reader, SIGCONT);
	AWAIT(shell("tail -1 out | grep '\"last\".*}$'").status == 0);
	end_reader(reader);
	expect_output("1", "grep -c '\"event\":\"missed\"' out");
	/* Each job has three events, and each of those is either told or counted. */
	expect_output(text("%d", 3 * JOBS),
		      "jq -s '(map(select(.label == \"probe\").id) | max) as $probe | "
		      "map(.missed // (select(.id > $probe and .id < %d) | 1)) | add | "
		      "[., %d] | min' out",
		      last, 3 * JOBS);
}

TEST(events_end_when_their_pipe_is_closed_though_nothing_happens)
{
	daemon_start("");
	expect_status(128 + SIGPIPE, "vixctl events | true");
	expect_refusal(125, "Broken pipe", "trap '' PIPE; vixctl events | true");

	struct process *reader = process_start("vixctl events | head -1 > out");

	await_reader("out");
	ck_assert_int_eq(process_finish(reader).status, 128 + SIGPIPE);
}

static void ask_for_events(int connection, uint64_t stream, uint64_t position)
{
	Vix__Events events = VIX__EVENTS__INIT;
	Vix__Control control = VIX__CONTROL__INIT;
	Vix__Request request = VIX__REQUEST__INIT;

	events.stream = stream;
	events.position = position;
	control.kind_case = VIX__CONTROL__KIND_EVENTS;
	control.events = &events;
	request.tag = 1;
	request.kind_case = VIX__REQUEST__KIND_CONTROL;
	request.control = &control;
	wire_send(connection, &request.base);
}

static void expect_wire_error(int connection, const char *words)
{
	const Vix__Error *error = wire_receive(connection)->detail->error;

	ck_assert_ptr_nonnull(error);
	expect_contains(text("%.*s", BYTES_FORMAT(error->message)), words);
}

TEST(a_position_to_come_and_too_many_readers_are_refused)
{
	daemon_start("");

	const int connection = wire_open();

	ask_for_events(connection, 0, 0);

	const Vix__EventBatch *batch = wire_receive(connection)->detail->events;

	ask_for_events(connection, batch->stream, batch->position + 1);
	expect_wire_error(connection, "no event has that position");
	for (int i = 0; i <= MAX_EVENT_READERS; i++)
		ask_for_events(connection, batch->stream, batch->position);
	expect_wire_error(connection, "256 readers wait for events already");
}

TEST(prometheus_counts_outcomes_by_queue)
{
	daemon_start("");
	run("vixctl queue night --slots 1; vixctl submit true; ! vixctl submit -q night false");

	const char *exposition = run("vixctl metrics --prometheus");

	expect_contains(exposition, "\nvixd_completed_tasks_total{queue=\"default\"} 1\n");
	expect_contains(exposition, "\nvixd_failed_tasks_total{queue=\"default\"} 0\n");
	expect_contains(exposition, "\nvixd_failed_tasks_total{queue=\"night\"} 1\n");
	expect_lacks(exposition, "queue=\"\"");
	run("vixctl queue night --remove");
	expect_contains(run("vixctl metrics --prometheus"),
			"\nvixd_failed_tasks_total{queue=\"\"} 1\n");
}
