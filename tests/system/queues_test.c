/* Queues, their slots and order, and reloading them. */
#include "tests/system/harness.h"

static void post_held(int count, const char *queue, const char *gate)
{
	run("for n in $(seq %d); do vixctl post --queue %s -- hold %s || exit; done", count, queue,
	    gate);
}

static void expect_load(uint64_t running, uint64_t queued)
{
	const Vix__Metrics *metrics = daemon_metrics();

	ck_assert_msg(metrics->active_tasks == running && metrics->pending_tasks == queued,
		      "%d run and %d are queued, not %d and %d", (int)metrics->active_tasks,
		      (int)metrics->pending_tasks, (int)running, (int)queued);
}

static void reload(const char *configuration)
{
	file_write("vixd.conf", configuration);
	daemon_signal(SIGHUP);
}

TEST(slots_bound_each_queue_on_its_own)
{
	daemon_start_configured("[daemon]\nslots = 1\n[queue wide]\nslots = 2\n");
	post_held(2, "default", "a");
	post_held(3, "wide", "b");
	await_arrival("a", 1);
	await_arrival("b", 2);
	expect_load(3, 2);
	expect_output("not starved", "vixctl submit --call echo 'not starved'");
}

TEST(more_slots_start_jobs_at_once_and_fewer_end_none)
{
	daemon_start("--slots 1");
	post_held(3, "default", "a");
	post_held(2, "default", "b");
	run("vixctl queue default --slots 3");
	await_arrival("a", 3);
	run("vixctl queue default --slots 1");
	expect_load(3, 2);
	gate_open("a");
	AWAIT(daemon_metrics()->completed_tasks == 3);
	await_arrival("b", 1);
	expect_load(1, 1);
}

TEST(a_call_that_waits_for_a_thread_does_not_begin_in_a_slot_that_was_taken_away)
{
	daemon_start("--slots 2 --threads 1 --plugin " BUILD_DIRECTORY "/.libs/checksum.so");
	run("truncate --size 1T large; vixctl post --call checksum $PWD/large");
	await_state(1, "running");
	post_held(1, "default", "a");
	await_arrival("a", 1);

	struct process *call = process_start("vixctl submit --queue default --call echo");

	AWAIT(run_number("vixctl queue default --json | jq .slots_taken") == 2);
	run("vixctl queue default --slots 1; vixctl cancel 1");
	expect_status(123, "vixctl wait 1");
	run("vixctl submit --call echo");
	expect_state(3, "queued");
	gate_open("a");
	ck_assert_int_eq(process_finish(call).status, 0);
}

TEST(jobs_start_by_priority_and_then_oldest_first)
{
	daemon_start("--slots 1");
	run("vixctl pause; for job in low:1 normal:2 highest:3 lowest:4 high:5 normal:6 highest:7; "
	    "do vixctl post --priority ${job%%:*} --shell \"printf ${job#*:} >>order\"; done");
	expect_output("3752614", "vixctl resume >&2 && vixctl wait --idle >&2 && cat order");
}

TEST(a_paused_queue_starts_nothing_and_holds_up_no_other)
{
	daemon_start_configured("[queue other]\nslots = 2\n");
	int running = run_number("vixctl post --queue other -- hold a");

	await_arrival("a", 1);
	run("vixctl pause other");
	int held = run_number("vixctl post --queue other -- true");

	gate_open("a");
	run("vixctl wait %d && vixctl submit -- true && vixctl wait --idle", running);
	expect_state(held, "queued");
	expect_contains(run("vixctl show %d", held), "paused");
	run("vixctl resume other && vixctl wait %d", held);
}

TEST(pause_without_a_name_holds_calls_too)
{
	daemon_start("");
	run("vixctl pause");
	int id = run_number("vixctl handle --call echo later");

	run("vixctl wait --idle");
	expect_state(id, "queued");
	expect_output("later", "vixctl resume >&2 && vixctl result %d", id);
}

TEST(clear_can_be_kept_to_one_queue)
{
	daemon_start_configured("[queue other]\nslots = 1\n");
	run("vixctl pause");
	post_held(1, "default", "a");
	post_held(2, "other", "a");
	expect_output("2", "vixctl clear --queue other");
	expect_load(0, 1);
}

TEST(a_mistyped_queue_is_an_error_that_lists_the_queues)
{
	daemon_start_configured("[queue builds]\nslots = 1\n");
	expect_refusal(125, "builds", "vixctl post --queue bilds -- true");
	expect_refusal(125, "builds", "vixctl pause bilds");
	expect_refusal(125, "builds", "vixctl clear --queue bilds");
}

TEST(pausing_a_number_that_is_no_queue_suggests_the_verb_for_jobs)
{
	daemon_start_configured("[queue 8]\n");
	expect_refusal(125, "'vixctl hold 7'", "vixctl pause 7");
	expect_refusal(125, "'vixctl release 7'", "vixctl resume 7");
	expect_contains(run("vixctl pause 8 && vixctl queue 8"), "paused");
}

TEST(sighup_reloads_queues_and_slots)
{
	daemon_start_configured("[daemon]\nslots = 1\n");
	post_held(2, "default", "a");
	reload("[daemon]\nslots = 2\n[queue new]\nslots = 1\n");
	await_arrival("a", 2);
	run("vixctl submit --queue new -- true");
}

TEST(sighup_reloads_limits)
{
	daemon_start_configured("[daemon]\nslots = 1\nmax-queued = 2\n");
	post_held(2, "default", "a");
	expect_refusal(125, "max-queued", "vixctl post -- true");
	reload("[daemon]\nslots = 2\nmax-queued = 3\n");
	await_arrival("a", 2);
	run("vixctl post -- true");
}

TEST(a_bad_file_changes_nothing_on_reload)
{
	daemon_start_configured("[daemon]\nslots = 1\n");
	post_held(2, "default", "a");
	await_arrival("a", 1);
	reload("[queue new]\nslots = 1\n[daemon]\nslots = 2\nnonesuch = 1\n");
	await_log("nonesuch");
	expect_load(1, 1);
	expect_status(125, "vixctl post --queue new -- true");
}

TEST(a_queue_that_leaves_the_file_still_runs_its_jobs)
{
	daemon_start_configured("[queue old]\nslots = 1\n");
	post_held(2, "old", "a");
	reload("[queue new]\nslots = 1\n");
	AWAIT(shell("vixctl queue new").status == 0);
	gate_open("a");
	AWAIT(daemon_metrics()->completed_tasks == 2);
}

TEST(a_launcher_is_put_before_each_command)
{
	daemon_start_configured("[queue far]\nslots = 1\nlauncher = env PLACE=far\n");
	expect_output("far a  b", "vixctl submit --queue far -- sh -c 'echo $PLACE \"$0\"' 'a  b'");
	expect_status(9, "vixctl submit --queue far --shell 'exit 9'");
	expect_output("", "vixctl submit --shell 'echo $PLACE'");
}

TEST(nested_jobs_do_not_deadlock_in_one_slot)
{
	daemon_start("--slots 1");
	expect_output("deep", "vixctl submit -- vixctl submit -- vixctl submit -- echo deep");
	expect_status(5, "vixctl submit --shell 'vixctl wait $(vixctl handle --shell \"exit 5\")'");
	expect_output("1",
		      "vixctl submit --shell 'vixctl logs --follow $(vixctl handle -- echo 1)'");
}

TEST(a_lent_slot_comes_back)
{
	daemon_start("--slots 1");
	run("vixctl post --shell 'vixctl submit -- true; hold a'");
	await_arrival("a", 1);
	post_held(1, "default", "b");
	expect_load(1, 1);
}

/* What the daemon reads and writes meanwhile: a cost that, unlike time, no other load changes. */
static int kilobytes_moved_to_add(int count)
{
	const char *moved =
		text("awk '/^[rw]char/ { sum += $2 } END { print int(sum / 1024) }' /proc/%d/io",
		     daemon_id());
	int before = run_number("%s", moved);

	run("seq %d | vixctl map --no-wait -- true {}", count);
	return run_number("%s", moved) - before;
}

TEST(the_last_of_a_hundred_thousand_jobs_cost_what_the_first_did, .seconds = 180)
{
	daemon_start("");
	run("vixctl pause");
	int first = kilobytes_moved_to_add(20000);

	for (int i = 0; i < 3; i++)
		kilobytes_moved_to_add(20000);
	ck_assert_int_lt(kilobytes_moved_to_add(20000), 4 * first);
	expect_load(0, 100000);
}

/* On one slot: quick commands, one that holds gate a, and then ten that note their numbers. */
static int queue_behind_quick_commands(void)
{
	daemon_start("--slots 1");
	run("vixctl pause; seq 30 | vixctl map --no-wait -- true");
	int held = run_number("vixctl post -- hold a");

	run("seq 10 | vixctl map --no-wait --shell 'echo {} >>order'; vixctl resume");
	await_arrival("a", 1);
	return held;
}

TEST(quick_commands_keep_to_their_slots_and_their_order)
{
	int held = queue_behind_quick_commands();

	/* A job counts as running from the record of its start until that of its outcome. */
	run("vixctl wait 1-%d", held - 1);
	AWAIT(daemon_metrics()->pending_tasks == 10);
	expect_load(1, 10);
	run("vixctl post --priority high --shell 'echo first >>order'");
	ck_assert(!file_exists("order"));
	gate_open("a");
	run("vixctl wait --idle");
	expect_output("first 1 2 3 4 5 6 7 8 9 10", "paste -sd ' ' order");
}

TEST(jobs_behind_quick_commands_can_be_cancelled_and_cleared)
{
	int held = queue_behind_quick_commands();

	run("vixctl cancel %d", held + 1);
	expect_output("9", "vixctl clear");
	gate_open("a");
	run("vixctl wait --idle");
	ck_assert(!file_exists("order"));
}

static void expect_slots(const char *queue, int slots)
{
	const Vix__Metrics *metrics = daemon_metrics();

	for (size_t i = 0; i < metrics->n_queues; i++)
		if (metrics->queues[i]->name.len == strlen(queue) &&
		    memcmp(metrics->queues[i]->name.data, queue, strlen(queue)) == 0) {
			ck_assert_int_eq(metrics->queues[i]->slots, slots);
			return;
		}
	ck_abort_msg("there is no queue %s", queue);
}

/* Each reload names a new queue, by which it is seen to be done. */
static void reload_and_await(const char *configuration)
{
	static int count;

	reload(text("%s[queue mark%d]\n", configuration, ++count));
	AWAIT(shell("vixctl queue mark%d", count).status == 0);
}

static void expect_slots_across_restart(const char *queue, int slots)
{
	expect_slots(queue, slots);
	daemon_stop();
	daemon_start_again();
	expect_slots(queue, slots);
}

TEST(chosen_slots_hold_when_the_file_comes_to_name_the_queue_without_a_number)
{
	daemon_start_configured("");
	run("vixctl queue r --slots 5");
	reload_and_await("[queue r]\nlauncher = env\n");
	expect_slots_across_restart("r", 5);
}

TEST(a_choice_of_slots_that_the_file_has_overruled_does_not_come_back, .rounds = 2)
{
	daemon_start_configured("[queue r]\nslots = 4\n");
	run("vixctl queue r --slots 2");
	if (_i == 0) {
		reload_and_await("[queue r]\nslots = 8\n");
	} else {
		daemon_stop();
		daemon_start_configured("[queue r]\nslots = 8\n");
	}
	expect_slots("r", 8);
	reload_and_await("[queue r]\nslots = 4\n");
	expect_slots_across_restart("r", 4);
}
