/* Daemons and keepers that die, and what the next daemon makes of it. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sqlite3.h>

#include "keeper/process/link.h"
#include "keeper/record.h"
#include "tests/system/faults/faults.h"
#include "tests/unit/keeper/support.h"

#define GATED "echo ran >>ledger; echo $PPID;" AT_GATE "echo after; exit 7"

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

TEST(the_orphans_of_keepers_that_die_together_are_told_apart_and_all_killed)
{
	struct process_name names[20][4];
	struct job *jobs[ARRAY_LENGTH(names)];

	for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++)
		await_processes(jobs[i] = start(shell_job(SPRAWLING)), names[i], 4);
	for (size_t i = 1; i < ARRAY_LENGTH(jobs); i++)
		process_signal(names[i][0], SIGKILL);
	for (size_t i = 1; i < ARRAY_LENGTH(jobs); i++) {
		assert_state(finish(jobs[i]), INTERRUPTED);
		ck_assert(!jobs[i]->result.unconfirmed);
		for (int j = 1; j < 4; j++)
			ck_assert(!is_alive(names[i][j]) && is_alive(names[0][j]));
	}
	keeper_end(jobs[0]->keeper, VIX__STATE__STATE_CANCELLED, true);
	finish(jobs[0]);
	await_no_keeper_files();
}

/* It says hello in the next version, and exits on SIGTERM with a record in that version. */
static void play_newer_keeper(int listener, struct process_name name, const struct job *job)
{
	Keeper__Report report = KEEPER__REPORT__INIT;
	Keeper__Hello hello = KEEPER__HELLO__INIT;
	Keeper__Record record = running_record(job, OTHER_BOOT);
	CLEANUP(link_close) struct link link = {.socket = -1};

	hello.version = record.version = KEEPER_VERSION + 1;
	hello.id = job->order.id;
	hello.attempt = job->order.attempt;
	report.kind_case = KEEPER__REPORT__KIND_HELLO;
	report.hello = &hello;
	write_record(name, &record);
	TURN_UNTIL(link_accept(&link, listener));
	link_send(&link, &report);
	TURN_UNTIL(!is_alive(name));
	close(listener);
}

/* A real process stands in for the keeper's, and the test speaks for it. */
TEST(a_keeper_of_another_version_is_told_to_terminate_and_its_job_is_not_called_unstarted)
{
	CLEANUP(close_scoped) int directory = open(keeper_file(""), O_PATH | O_CLOEXEC);
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct job *job = COMMAND("true");
	struct process stand_in;
	pid_t pid;

	ck_assert(posix_spawnp(&pid, "sleep", NULL, NULL, (char *[]){"sleep", "1000", NULL},
			       environ) == 0);
	ck_assert(process_read(pid, &stand_in));

	const struct sockaddr_un address =
		keeper_address(directory, keeper_file_name(stand_in.name, SOCKET_SUFFIX).text);

	ck_assert(bind(listener, (const struct sockaddr *)&address, sizeof(address)) == 0);
	ck_assert(listen(listener, 1) == 0);
	restart_and_adopt(job);
	play_newer_keeper(listener, stand_in.name, job);
	assert_state(finish(job), INTERRUPTED);
	ck_assert(job->result.unconfirmed);
	assert_holds(job->error, "unreadable");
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
	struct boot_id boot;

	ck_assert(boot_id_read(&boot));

	Keeper__Record record = running_record(job, _i ? (const void *)OTHER_BOOT : boot.text);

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
	restart_and_adopt(NULL);
	await_no_keeper_files();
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
	uint64_t random = test_seed();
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
