/* What a command's tree uses, and --memory as a limit on that. */
#include "tests/system/harness.h"

#define EAT BUILD_DIRECTORY "/tests/system/eat"
#define FOUR_OF_100M "--shell 'for i in 1 2 3 4; do " EAT " 100 0 hold a & done; wait'"
#define MIB (UINT64_C(1) << 20)

static const Vix__Attempt *last_attempt(int id)
{
	const Vix__Status *status = job_status(id);

	ck_assert_uint_gt(status->n_attempts, 0);
	return status->attempts[status->n_attempts - 1];
}

TEST(a_tree_that_passes_its_limit_fails_with_both_figures_though_no_process_does)
{
	daemon_start("");
	run("vixctl post --memory 300M " FOUR_OF_100M);
	expect_status(137, "vixctl wait 1");
	expect_state(1, "failed");
	run("vixctl show 1 | grep -E 'killed for using (over )?[345]..M of memory, past its limit "
	    "of 300M'");
}

TEST(the_limit_holds_without_a_daemon_and_for_a_process_that_left_its_parent)
{
	daemon_start("");
	run("vixctl post --memory 100M --shell 'hold a; (setsid " EAT " 200 0 hold b &); hold b'");
	await_arrival("a", 1);
	daemon_kill();
	gate_open("a");
	AWAIT(shell("grep -q 'past its limit' state/keepers/*.slot").status == 0);
	daemon_start_again();
	expect_status(137, "vixctl wait 1");
}

TEST(a_tree_that_only_shares_pages_is_not_killed)
{
	daemon_start("");
	run("vixctl post --memory 300M -- " EAT " 200 7 hold a");
	await_arrival("a", 8);
	AWAIT(last_attempt(1)->memory > 200 * MIB);
	gate_open("a");
	run("vixctl wait 1");
	ck_assert_uint_lt(last_attempt(1)->peak_memory, 300 * MIB);
}

/* Its child blocks before exec, on opening a FIFO, and seems to have all its parent's memory. */
TEST(a_child_between_vfork_and_exec_does_not_count)
{
	daemon_start("");
	run("mkfifo fifo; vixctl post --memory 300M -e EAT_INPUT=fifo -- " EAT " 200 0 true");
	await_state(1, "running");
	AWAIT(last_attempt(1)->memory > 200 * MIB || job_status(1)->finished_at);
	expect_state(1, "running");
	run(": >fifo; vixctl wait 1");
}

TEST(show_gives_what_a_running_tree_uses_and_its_peak_is_that_of_the_whole_tree)
{
	daemon_start("");
	run("vixctl post " FOUR_OF_100M);
	await_arrival("a", 4);
	AWAIT(last_attempt(1)->memory > 400 * MIB);
	ck_assert_int_gt(last_attempt(1)->user_time + last_attempt(1)->system_time, 0);
	run("vixctl show 1 | grep -E '^Using +4..M of memory'");
	run("vixctl show --json 1 | grep -E '\"memory_bytes\":4[0-9]{8},'");
	daemon_kill();
	daemon_start_again();
	AWAIT(last_attempt(1)->memory > 400 * MIB);
	gate_open("a");
	run("vixctl wait 1");
	ck_assert_uint_gt(last_attempt(1)->peak_memory, 400 * MIB);
	ck_assert_uint_lt(last_attempt(1)->peak_memory, 500 * MIB);
}
