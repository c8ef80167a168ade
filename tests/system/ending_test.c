/* When a command has ended, and how it is made to. */
#include "tests/system/harness.h"

#define STUBBORN "--shell 'trap \"\" TERM; exec hold a'"

TEST(a_job_lasts_until_its_output_is_closed)
{
	daemon_start("");
	int id = run_number("vixctl handle -- bash -c 'echo $$ >shell; "
			    "seq 1000 > >(hold a; xz >packed)'");

	await_arrival("a", 1);
	pid_t command = run_number("cat shell");

	AWAIT(!pid_is_alive(command));
	expect_status(120, "vixctl wait --timeout 0.1 %d", id);
	gate_open("a");
	run("vixctl wait %d && xz -dc packed | cmp - <(seq 1000)", id);
}

TEST(a_process_that_let_go_of_the_output_is_left_alone_and_noted)
{
	daemon_start("");
	int id = run_number("vixctl handle --shell 'setsid hold a >/dev/null 2>&1 & hold b'");
	pid_t agent = await_arrival("a", 1);

	gate_open("b");
	run("vixctl wait %d", id);
	expect_contains(run("vixctl show %d", id), text("1 process left running: %d (", agent));
	daemon_stop();
	ck_assert(pid_is_alive(agent));
	gate_open("a");
}

TEST(cancel_ends_every_descendant)
{
	daemon_start("");
	int id = run_number("vixctl handle --shell "
			    "'hold a & setsid hold a & (setsid hold a >/dev/null 2>&1 &); wait'");

	await_arrival("a", 3);
	run("vixctl cancel %d", id);
	expect_refusal(123, "cancelled", "vixctl wait %d", id);
	for (int child = 1; child <= 3; child++)
		ck_assert(!pid_is_alive(await_arrival("a", child)));
}

TEST(a_job_that_ignores_term_is_killed_after_the_grace)
{
	daemon_start("--kill-grace 0.3");
	int id = run_number("vixctl handle " STUBBORN);
	pid_t command = await_arrival("a", 1);
	int64_t cancelled_at = clock_monotonic();

	expect_status(123, "vixctl cancel %d && vixctl wait %d", id, id);
	ck_assert_int_ge(clock_monotonic() - cancelled_at, 300 * MILLISECOND);
	ck_assert(!pid_is_alive(command));
}

TEST(a_forced_cancel_does_not_wait_for_the_grace)
{
	daemon_start("--kill-grace 1h");
	int id = run_number("vixctl handle " STUBBORN);
	pid_t command = await_arrival("a", 1);

	expect_status(120, "vixctl cancel %d && vixctl wait --timeout 0.1 %d", id, id);
	expect_status(123, "vixctl cancel --force %d && vixctl wait %d", id, id);
	ck_assert(!pid_is_alive(command));
}

TEST(a_cancelled_job_that_was_queued_never_starts)
{
	daemon_start("--slots 1");
	run("vixctl post -- hold a");
	int id = run_number("vixctl post -- hold b");

	run("vixctl cancel %d", id);
	gate_open("a");
	run("vixctl wait --idle");
	expect_state(id, "cancelled");
	ck_assert_int_eq(gate_arrivals("b"), 0);
}

TEST(cancel_and_timeout_end_a_running_call)
{
	daemon_start("");
	int id = run_number("vixctl handle --call sleep 1h");

	await_state(id, "running");
	expect_status(123, "vixctl cancel %d && vixctl wait %d", id, id);
	expect_status(124, "vixctl submit --timeout 0.02 --call sleep 1h");
}

TEST(a_timeout_ends_a_command)
{
	daemon_start("");
	int id = run_number("vixctl handle --timeout 0.05 -- hold a");

	expect_refusal(124, "time", "vixctl wait %d", id);
	expect_state(id, "timed_out");
}

TEST(show_names_the_process_that_holds_the_output_open)
{
	daemon_start("");
	int id = run_number("vixctl handle --shell 'hold a & echo done'");
	const char *words = text("held open by %d (", await_arrival("a", 1));

	AWAIT(strstr(run("vixctl show %d", id), words));
	gate_open("a");
	run("vixctl wait %d", id);
	expect_lacks(run("vixctl show %d", id), words);
}

TEST(a_timeout_names_the_process_that_held_the_output_open)
{
	daemon_start("");
	int id = run_number("vixctl handle --timeout 5s --shell 'hold a & echo done'");

	expect_refusal(124, text("held open by %d (", await_arrival("a", 1)), "vixctl wait %d", id);
}

TEST(a_submitted_job_is_cancelled_when_its_client_goes, .rounds = 2)
{
	daemon_start("");
	struct process *client = process_start("exec vixctl submit -- hold a");
	pid_t command = await_arrival("a", 1);

	process_signal(client, _i == 0 ? SIGINT : SIGKILL);
	ck_assert_int_ne(process_finish(client).status, 0);
	AWAIT(daemon_metrics()->cancelled_tasks == 1);
	ck_assert(!pid_is_alive(command));
}
