/* That a command did not run, or that the machine restarted, is said only on proof. */
#include "tests/unit/keeper/support.h"

/* It prints in one write, since a second would die of SIGPIPE once a test has killed the keeper. */
#define GATED "printf '%s\\n' $PPID $$;" AT_GATE "exit 7"

static void assert_lost(struct job *job, bool unconfirmed, const char *words)
{
	assert_state(job, INTERRUPTED);
	assert_holds(job->error, words);
	ck_assert_int_eq(job->result.unconfirmed, unconfirmed);
}

/* The verdict must not change while it is not on disk, however often the daemon restarts. */
static void assert_lost_at_each_restart(struct job *job, bool unconfirmed, const char *words)
{
	for (int i = 0; i < 3; i++) {
		restart_and_adopt(job);
		await_event(job);
		assert_lost(job, unconfirmed, words);
		turn_and_pause();
	}
	release(job);
}

static void remove_file(struct process_name keeper, const char *suffix)
{
	ck_assert(unlink(keeper_file(keeper_file_name(keeper, suffix).text)) == 0);
}

static void remove_files(struct process_name keeper)
{
	remove_file(keeper, SOCKET_SUFFIX);
	remove_file(keeper, RECORD_SUFFIX);
}

static void remove_directory(struct process_name keeper)
{
	remove_files(keeper);
	ck_assert(unlink(keeper_file(BOOT_FILE)) == 0 && rmdir(keeper_file("")) == 0);
}

TEST(a_start_that_reached_no_keeper_is_unstarted)
{
	struct job *job = COMMAND("true");

	idle_keeper();
	restart_and_adopt(job);
	ck_assert(finish(job)->unstarted);
}

TEST(a_daemon_that_dies_before_its_first_turn_leaves_proof_all_the_same)
{
	struct job *job = COMMAND("true");

	pretend_reboot();
	restart_and_adopt(NULL);
	restart_and_adopt(job);
	ck_assert(finish(job)->unstarted);
}

TEST(after_a_reboot_a_start_that_no_record_names_may_have_happened)
{
	struct job *job = COMMAND("true");

	pretend_reboot();
	assert_lost_at_each_restart(job, false, "restarted, and the job may have started");
	turn();
	restart_and_adopt(job = COMMAND("true"));
	ck_assert(finish(job)->unstarted);
}

TEST(after_a_reboot_a_start_that_a_record_names_was_running)
{
	struct job *job = COMMAND("true");
	const Keeper__Record record = running_record(job, OTHER_BOOT);

	pretend_reboot();
	write_record((struct process_name){1, 1}, &record);
	assert_lost_at_each_restart(job, false, "the machine restarted while the job ran");
}

/* With and without a record; and by the machine's name, or by its id. */
TEST(a_start_on_another_machine_may_still_be_running_there, .rounds = 4)
{
	struct job *job = COMMAND("true");
	const Keeper__Record record = running_record(job, OTHER_BOOT);

	pretend_reboot();
	if (_i & 1)
		write_record((struct process_name){1, 1}, &record);
	if (_i & 2)
		patch_boot_file(offsetof(struct boot_file, machine.id), "other");
	else
		patch_boot_file(offsetof(struct boot_file, machine.name), "elsewhere");
	assert_lost_at_each_restart(job, true, _i & 2 ? "another machine" : "machine, elsewhere");
	assert_holds(job->error, _i & 1 ? "was started" : "may have started");
}

TEST(a_boot_file_without_a_machine_serves_for_its_own_boot_only, .rounds = 2)
{
	struct job *job = COMMAND("true");

	patch_boot_file(0, _i ? OTHER_BOOT : "");
	ck_assert(truncate(keeper_file(BOOT_FILE), BOOT_ID_SIZE) == 0);
	restart_and_adopt(job);
	finish(job);
	if (_i)
		assert_lost(job, true, "before a restart, or on another machine");
	else
		ck_assert(job->unstarted);
}

TEST(a_damaged_record_may_have_named_any_job)
{
	write_file(keeper_file("1-1.slot"), "\3\0\0\0garbage", 11, 0600);
	assert_lost_at_each_restart(COMMAND("true"), true, "missing or unreadable");
}

/* The directory or only the keeper's own files; with no daemon, or under one that goes on. */
TEST(a_job_whose_files_were_removed_may_still_be_running, .rounds = 4)
{
	struct job *job = start(shell_job(GATED));
	struct process_name names[2];

	await_processes(job, names, 2);
	if (_i & 1)
		stop_daemon();
	if (_i & 2)
		remove_directory(names[0]);
	else
		remove_files(names[0]);
	if (keepers)
		assert_state(run(COMMAND("true")), COMPLETED);
	assert_lost_at_each_restart(job, true, "may still be running");
	ck_assert(is_alive(names[1]) && job->result.stored_bytes > 0);
	open_gate();
}

TEST(a_keeper_that_is_killed_after_its_record_was_removed_proves_nothing)
{
	struct job *job = start(shell_job(GATED));
	struct process_name keeper = await_process(job);

	remove_file(keeper, RECORD_SUFFIX);
	process_signal(keeper, SIGKILL);
	assert_lost(finish(job), true, "left no record");
	open_gate();
}

TEST(a_job_whose_keeper_lost_its_socket_runs_to_its_end)
{
	struct job *job = start(shell_job(GATED));

	remove_file(await_process(job), SOCKET_SUFFIX);
	restart_and_adopt(job);
	assert_state(run(COMMAND("true")), COMPLETED);
	open_gate();
	assert_exit(finish(job), 7);
}

TEST(a_job_whose_keeper_lost_its_socket_can_be_ended, .rounds = 2)
{
	struct job *job = start(shell_job(GATED));
	struct process_name names[2];

	await_processes(job, names, 2);
	remove_file(names[0], SOCKET_SUFFIX);
	restart_and_adopt(job);
	keeper_end(job->keeper, VIX__STATE__STATE_INTERRUPTED, _i);
	assert_lost(finish(job), false, _i ? "had to be killed" : "told to terminate");
	ck_assert(!is_alive(names[1]));
}

TEST(an_idle_keeper_whose_record_was_removed_takes_no_order)
{
	struct job *job = COMMAND("true");

	remove_directory(idle_keeper());
	ck_assert(run(job)->unstarted);
	assert_holds(job->error, "record has been removed");
	assert_state(run(job), COMPLETED);
}
