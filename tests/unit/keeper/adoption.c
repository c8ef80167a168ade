/* Daemons and keepers that die, and what the next daemon makes of it. */
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>

#include "keeper/record.h"
#include "tests/system/faults/faults.h"
#include "tests/unit/keeper/support.h"

#define GATED "echo ran >>ledger; echo $PPID;" AT_GATE "echo after; exit 7"
#define OTHER_BOOT "00000000-0000-0000-0000-000000000000"

/* It prints its keeper, itself, a child without variables and one that has left for good. */
#define SPRAWLING                                                        \
	"echo $PPID; echo $$; env -i sh -c 'echo $$; exec sleep 1000' &" \
	"(setsid sh -c 'echo $$; exec sleep 1000' &); exec env -i sleep 1000"

static void assert_ran_once_to_its_end(struct job *job)
{
	assert_exit(finish(job), 7);
	assert_holds(log_text(job, OUTPUT_STDOUT), "\nafter\n");
	ck_assert_str_eq(file_text("ledger"), "ran\n");
}

static void await_no_keeper_files(void)
{
	TURN_UNTIL(count_entries(keeper_file("")) == 1);
}

static void pretend_reboot(void)
{
	write_file(keeper_file("boot"), OTHER_BOOT, BOOT_ID_SIZE, 0600);
}

static void write_record(struct process_name keeper, const Keeper__Record *record)
{
	CLEANUP(close_scoped)
	int file = open(keeper_file(keeper_file_name(keeper, RECORD_SUFFIX).text),
			O_WRONLY | O_CREAT, 0600);

	ck_assert(record_write(file, record));
}

TEST(a_running_job_is_adopted_through_several_restarts)
{
	struct job *job = start(shell_job(GATED));

	await_lines(job, 1);
	for (int i = 0; i < 6; i++) {
		restart_and_adopt(job);
		for (int turns = 0; turns < i; turns++)
			turn_and_pause();
	}
	open_gate();
	assert_ran_once_to_its_end(job);
	await_no_keeper_files();
}

TEST(a_result_waits_on_disk_until_a_daemon_releases_it)
{
	struct job *job = start(shell_job(GATED));
	struct process_name keeper = await_process(job);

	stop_daemon();
	open_gate();
	TURN_UNTIL(!is_alive(keeper));
	restart_and_adopt(job);
	await_event(job);
	pretend_reboot();
	restart_and_adopt(job);
	assert_ran_once_to_its_end(job);
	await_no_keeper_files();
}

/* The controls take effect once a database has been opened beside them. */
static struct fault *control_allocations(void)
{
	struct faults *faults = faults_attach(work_directory);
	sqlite3 *database;

	ck_assert_int_eq(sqlite3_open("empty.db", &database), SQLITE_OK);
	sqlite3_close(database);
	return &faults->allocation;
}

TEST(a_result_on_disk_outlasts_a_lack_of_memory_to_read_it)
{
	struct fault *allocation = control_allocations();
	struct job *job = start(shell_job(GATED));
	struct process_name keeper = await_process(job);

	stop_daemon();
	open_gate();
	TURN_UNTIL(!is_alive(keeper));
	restart_and_adopt(job);
	fault_once(allocation, 1, ENOMEM);
	await_event(job);
	ck_assert(fault_clear(allocation));
	assert_ran_once_to_its_end(job);
}

TEST(an_adopted_job_keeps_its_output_events_and_can_be_cancelled)
{
	struct job *job = start(shell_job("echo;" AT_GATE "echo $$; exec sleep 1000"));
	struct process_name names[1];

	await_lines(job, 1);
	restart_and_adopt(job);
	keeper_watch_output(job->keeper);
	open_gate();
	await_lines(job, 2);
	await_processes(job, names, 1);
	restart_and_adopt(job);
	keeper_end(job->keeper, VIX__STATE__STATE_CANCELLED, false);
	assert_state(finish(job), CANCELLED);
	ck_assert(!is_alive(names[0]));
}

TEST(a_timeout_holds_without_a_daemon)
{
	struct job *job = COMMAND("sleep", "1000");
	struct process_name keeper = idle_keeper();

	job->options.timeout = 100 * MILLISECOND;
	start(job);
	stop_daemon();
	TURN_UNTIL(!is_alive(keeper));
	restart_and_adopt(job);
	assert_state(finish(job), TIMED_OUT);
}

TEST(an_order_left_unread_in_a_stopped_keeper_is_never_called_unstarted)
{
	struct job *job = shell_job("echo ran >>ledger; exit 7");

	process_signal(idle_keeper(), SIGSTOP);
	start(job);
	restart_and_adopt(job);
	assert_exit(finish(job), 7);
	ck_assert_str_eq(file_text("ledger"), "ran\n");
}

TEST(an_order_for_a_keeper_that_was_only_just_spawned_is_adopted)
{
	struct job *job = start(shell_job("exit 7"));

	restart_and_adopt(job);
	assert_exit(finish(job), 7);
}

TEST(half_an_order_is_unstarted)
{
	static char environment[2 << 20];
	struct job *job = COMMAND("touch", "ran");
	struct process_name keeper = idle_keeper();

	job->command.environment = bytes_of(environment, sizeof(environment));
	process_signal(keeper, SIGSTOP);
	start(job);
	restart_and_adopt(job);
	ck_assert(finish(job)->unstarted);
	TURN_UNTIL(!is_alive(keeper));
	ck_assert_int_ne(access("ran", F_OK), 0);
}

TEST(a_start_that_reached_no_keeper_is_unstarted)
{
	struct job *job = COMMAND("true");

	restart_and_adopt(job);
	ck_assert(finish(job)->unstarted);
}

TEST(after_a_reboot_the_lack_of_a_record_proves_nothing_however_often_the_daemon_restarts)
{
	struct job *job = COMMAND("true");

	pretend_reboot();
	for (int i = 0; i < 3; i++) {
		restart_and_adopt(job);
		await_event(job);
		assert_state(job, INTERRUPTED);
		assert_holds(job->error, "restarted");
		turn_and_pause();
	}
	release(job);
	TURN_UNTIL(strcmp(file_text(keeper_file("boot")), OTHER_BOOT) != 0);
	restart_and_adopt(job = COMMAND("true"));
	ck_assert(finish(job)->unstarted);
}

TEST(a_damaged_record_may_have_told_of_any_job)
{
	struct job *job = COMMAND("true");

	write_file(keeper_file("1-1.slot"), "\3\0\0\0garbage", 11, 0600);
	for (int i = 0; i < 2; i++) {
		restart_and_adopt(job);
		await_event(job);
		assert_state(job, INTERRUPTED);
	}
}

TEST(a_killed_keepers_job_is_ended_before_it_is_called_interrupted, .rounds = 2)
{
	struct job *bystander = start(shell_job("echo $$;" AT_GATE));
	struct job *job = start(shell_job(SPRAWLING));
	struct process_name names[4];

	await_processes(job, names, 4);
	await_lines(bystander, 1);
	process_signal(names[0], SIGKILL);
	if (_i) {
		start_daemon();
		adopt(job);
		adopt(bystander);
		keepers_finish_adoption(keepers);
	}
	assert_state(finish(job), INTERRUPTED);
	assert_holds(job->error, "keeper was killed");
	ck_assert(!job->result.unconfirmed && job->result.stored_bytes > 0);
	for (int i = 1; i < 4; i++)
		ck_assert(!is_alive(names[i]));
	TURN_UNTIL(!is_alive(names[0])); /* a keeper's socket closes before it is quite dead */
	open_gate();
	assert_state(finish(bystander), COMPLETED);
}

TEST(a_keeper_killed_after_its_job_ended_has_left_the_true_result)
{
	struct job *job = start(shell_job("echo $PPID; exit 7"));

	await_event(job);
	process_signal(await_process(job), SIGKILL);
	restart_and_adopt(job);
	assert_exit(finish(job), 7);
}

/* The record names a live session: as one that began later, and as one of another boot. */
TEST(a_process_that_has_a_dead_jobs_id_is_left_alone, .rounds = 2)
{
	struct job *bystander = start(shell_job("echo $$;" AT_GATE));
	struct process_name innocent = await_process(bystander);
	struct job *job = COMMAND("true");
	Keeper__Record record = KEEPER__RECORD__INIT;
	struct boot_id boot;

	ck_assert(boot_id_read(&boot));
	record.version = KEEPER_VERSION;
	record.boot_id = bytes_of(_i ? (const void *)OTHER_BOOT : boot.text, BOOT_ID_SIZE);
	record.id = job->order.id;
	record.attempt = 1;
	record.session = innocent.pid;
	record.first_tick = record.session_tick = innocent.start_tick - !_i;
	write_record((struct process_name){innocent.pid, innocent.start_tick - !_i}, &record);
	start_daemon();
	adopt(job);
	adopt(bystander);
	keepers_finish_adoption(keepers);
	assert_state(finish(job), INTERRUPTED);
	ck_assert(is_alive(innocent));
	open_gate();
	assert_state(finish(bystander), COMPLETED);
}

TEST(an_attached_job_ends_with_its_daemon)
{
	struct job *job = shell_job("echo $PPID; echo $$; exec sleep 1000");
	struct process_name names[2];

	job->order.attached = true;
	await_processes(start(job), names, 2);
	stop_daemon();
	TURN_UNTIL(!is_alive(names[0]));
	ck_assert(!is_alive(names[1]));
	ck_assert_uint_eq(count_entries(keeper_file("")), 1);
}

TEST(a_job_that_nobody_adopts_is_ended_and_removed)
{
	struct process_name name = await_process(start(shell_job("echo $$; exec sleep 1000")));

	restart_and_adopt(NULL);
	await_no_keeper_files();
	ck_assert(!is_alive(name));
}

static void recover(struct job **jobs, int count)
{
	start_daemon();
	for (int i = 0; i < count; i++)
		if (jobs[i]->keeper)
			adopt(jobs[i]);
	keepers_finish_adoption(keepers);
}

/* Returns whether the job is over for good. */
static bool tend(struct job *job)
{
	if (job->keeper && job->done)
		release(job);
	if (!job->keeper && (job->unstarted || !job->done))
		start(job);
	return !job->keeper;
}

TEST(each_job_runs_exactly_once_whenever_the_daemon_restarts)
{
	uint64_t random = test_setting("SEED", 1);
	struct job *jobs[40];
	int count = 0, over = 0;

	while (over < (int)ARRAY_LENGTH(jobs)) {
		if (count < (int)ARRAY_LENGTH(jobs) && count - over < 3)
			jobs[count++] = shell_job("printf x >>$VIX_JOB_ID; exit 7");
		over = 0;
		for (int i = 0; i < count; i++)
			over += tend(jobs[i]);
		if (test_random(&random, 2))
			turn_and_pause();
		if (test_random(&random, 10) == 0)
			recover(jobs, count);
	}
	for (int i = 0; i < count; i++) {
		char name[16];

		snprintf(name, sizeof(name), "%d", i + 1);
		assert_exit(jobs[i], 7);
		ck_assert_str_eq(file_text(name), "x");
	}
}
