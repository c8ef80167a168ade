/* The keepers themselves: reuse, retirement, and a machine that runs short. */
#include <sys/resource.h>

#include "tests/unit/keeper/support.h"

static void set_limit(pid_t pid, enum __rlimit_resource resource, rlim_t value)
{
	struct rlimit limit;

	ck_assert(prlimit(pid, resource, NULL, &limit) == 0);
	limit.rlim_cur = MIN(value, limit.rlim_max);
	ck_assert(prlimit(pid, resource, &limit, NULL) == 0);
}

static size_t count_descriptors(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	return count_entries(path);
}

TEST(a_keeper_has_its_own_name_and_session)
{
	struct process keeper;

	ck_assert(process_read(idle_keeper().pid, &keeper));
	ck_assert_str_eq(keeper.command, KEEPER_PROGRAM_NAME);
	ck_assert_int_eq(keeper.session, keeper.name.pid);
}

/* pkill matches any part of a name, and a keeper that gets SIGTERM interrupts its job. */
TEST(a_search_for_the_daemons_name_finds_no_keeper)
{
	struct process keeper;

	ck_assert(process_read(idle_keeper().pid, &keeper));
	ck_assert_ptr_null(strstr(keeper.command, "vixd"));
}

TEST(one_keeper_serves_job_after_job_and_gathers_no_descriptors)
{
	struct process_name keeper = idle_keeper();
	size_t its = count_descriptors(keeper.pid);
	size_t ours = count_descriptors(getpid());

	for (int i = 0; i < 50; i++) {
		struct job *job = COMMAND(i % 5 ? "cat" : "missing");

		job->job.payload = bytes_of_text(i % 2 ? "input" : "");
		assert_exit(run(job), i % 5 ? 0U : 127U);
	}
	ck_assert_int_eq(idle_keeper().pid, keeper.pid);
	ck_assert_uint_eq(count_descriptors(keeper.pid), its);
	ck_assert_uint_eq(count_descriptors(getpid()), ours);
}

TEST(an_idle_keeper_exits_is_reaped_and_leaves_no_file)
{
	struct process_name keeper = idle_keeper();

	TURN_UNTIL(kill(keeper.pid, 0) < 0);
	await_no_keeper_files();
}

TEST(an_order_for_a_keeper_that_died_idle_is_unstarted)
{
	struct process_name keeper = idle_keeper();

	process_signal(keeper, SIGKILL);
	ck_assert(run(COMMAND("true"))->unstarted);
	assert_state(run(COMMAND("true")), COMPLETED);
}

TEST(a_keeper_without_descriptors_gives_the_job_back)
{
	struct job *job = COMMAND("true");
	pid_t keeper = idle_keeper().pid;

	set_limit(keeper, RLIMIT_NOFILE, count_descriptors(keeper));
	await_event(start(job));
	set_limit(keeper, RLIMIT_NOFILE, RLIM_INFINITY); /* sanitizers open files at exit */
	release(job);
	ck_assert(job->unstarted);
	assert_state(run(job), COMPLETED);
}

TEST(a_daemon_without_descriptors_starts_nothing_and_recovers)
{
	struct job *job = shell_job("echo ran >>ledger");
	rlim_t limit = 3;

	do {
		set_limit(0, RLIMIT_NOFILE, limit++);
		await_event(start(job));
		set_limit(0, RLIMIT_NOFILE, RLIM_INFINITY);
		release(job);
		if (limit == 4)
			assert_holds(job->error, "cannot start a keeper: Too many open files");
	} while (job->unstarted);
	ck_assert_str_eq(file_text("ledger"), "ran\n");
}

TEST(a_durable_command_does_not_start_unless_its_record_can_be_written)
{
	struct job *job = COMMAND("touch", "ran");

	set_limit(idle_keeper().pid, RLIMIT_FSIZE, 0);
	ck_assert(run(job)->unstarted);
	assert_holds(job->error, "cannot record the command's start");
	ck_assert_int_ne(access("ran", F_OK), 0);
}

TEST(output_that_cannot_be_stored_does_not_block_the_job)
{
	struct job *job = start(shell_job("echo $PPID;" AT_GATE "head -c 5000000 /dev/zero"));

	set_limit(await_process(job).pid, RLIMIT_FSIZE, 4096);
	open_gate();
	assert_state(finish(job), COMPLETED);
	ck_assert_uint_eq(job->result.stored_bytes, 4096);
	ck_assert_uint_gt(job->result.missing_bytes, 4990000);
	assert_holds(job->note, "not all output could be stored");
}

TEST(a_hung_file_system_stalls_neither_the_loop_nor_other_jobs_nor_a_cancel)
{
	struct job *running = start(shell_job("echo;" AT_GATE));
	struct job *cancelled = COMMAND("touch", "ran");
	struct job *patient = COMMAND("true");

	await_lines(running, 1);

	int lease = lease_file(keeper_file(BOOT_FILE));

	start(cancelled);
	start(patient);
	await_blocked_open(lease);
	open_gate();
	assert_state(finish(running), COMPLETED);
	keeper_end(cancelled->keeper, VIX__STATE__STATE_CANCELLED, false);
	assert_state(finish(cancelled), CANCELLED);
	assert_holds(cancelled->error, "never ran");
	close(lease);
	assert_state(finish(patient), COMPLETED);
	await_no_keeper_files();
	ck_assert_int_ne(access("ran", F_OK), 0);
}

TEST(nor_does_it_stall_the_loop_while_a_dead_keepers_record_is_read)
{
	struct job *job = start(shell_job("echo $PPID; exit 7"));
	struct process_name keeper = await_process(job);

	stop_daemon();
	TURN_UNTIL(!is_alive(keeper));

	int lease = lease_file(keeper_file(keeper_file_name(keeper, RECORD_SUFFIX).text));

	restart_and_adopt(job);
	await_blocked_open(lease);
	turn_and_pause();
	ck_assert(!job->done);
	close(lease);
	assert_exit(finish(job), 7);
}
