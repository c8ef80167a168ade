/* When a job is over, and what becomes of its processes. */
#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

#include "tests/unit/keeper/support.h"

#define STUBBORN "trap '' TERM; echo $$; exec sleep 1000"
#define LEAVE_AGENT "setsid sleep 1000 >/dev/null 2>&1 & echo $!;"

static void cancel(struct job *job, bool force)
{
	keeper_end(job->keeper, VIX__STATE__STATE_CANCELLED, force);
}

TEST(a_job_lasts_until_its_output_is_closed)
{
	struct job *job = start(shell_job("echo $$ >leader; (" AT_GATE "echo late) & echo early"));

	await_lines(job, 1);
	TURN_UNTIL(kill((pid_t)strtol(file_text("leader"), NULL, 10), 0) < 0);
	turn();
	ck_assert(!job->done);
	open_gate();
	assert_state(finish(job), COMPLETED);
	ck_assert_str_eq(log_text(job, OUTPUT_STDOUT), "early\nlate\n");
}

TEST(the_process_that_holds_the_output_open_is_named_meanwhile_and_after_a_restart)
{
	struct job *job = start(shell_job("sleep 1000 >&- 2>&- & sleep 1000 & echo $!"));
	char words[64];

	snprintf(words, sizeof(words), "held open by %d (sleep)", await_process(job).pid);
	for (int i = 0; i < 2; i++) {
		TURN_UNTIL(keeper_remark(job->keeper) && strstr(keeper_remark(job->keeper), words));
		ck_assert_str_eq(strstr(keeper_remark(job->keeper), words), words);
		restart_and_adopt(job);
	}
	cancel(job, true);
	await_event(job);
	ck_assert_ptr_null(keeper_remark(job->keeper));
	release(job);
}

/* The second round is on a kernel that has no pidfd_open. */
TEST(a_cancel_ends_children_new_sessions_double_forks_and_stopped_processes, .rounds = 2)
{
	if (_i)
		fail_system_call(SYS_pidfd_open, ENOSYS);

	struct job *job =
		start(shell_job("w='echo $$; exec sleep 1000';"
				"sh -c \"$w\" & setsid sh -c \"$w\" & (setsid sh -c \"$w\" &);"
				"setsid sh -c \"$w\" & sh -c \"$w\""));
	struct process_name names[5];

	await_processes(job, names, 5);
	process_signal(names[1], SIGSTOP);
	process_signal(names[4], SIGSTOP);
	cancel(job, false);
	assert_state(finish(job), CANCELLED);
	ck_assert(!job->result.unconfirmed);
	for (int i = 0; i < 5; i++)
		ck_assert(!is_alive(names[i]));
}

TEST(a_cancel_lets_the_job_clean_up_and_keeps_its_last_words)
{
	struct job *job =
		start(shell_job("trap 'echo bye; exit 3' TERM; echo; while :; do :; done"));

	await_lines(job, 1);
	cancel(job, false);
	assert_state(finish(job), CANCELLED);
	assert_exit(job, 3);
	ck_assert_str_eq(log_text(job, OUTPUT_STDOUT), "\nbye\n");
}

TEST(a_job_that_ignores_term_is_killed_after_the_grace)
{
	struct job *job = shell_job(STUBBORN);

	job->order.kill_grace = 100 * MILLISECOND;

	struct process_name name = await_process(start(job));
	int64_t before = clock_monotonic();

	cancel(job, false);
	assert_state(finish(job), CANCELLED);
	ck_assert_int_ge(clock_monotonic() - before, job->order.kill_grace);
	ck_assert_int_eq(job->result.signal, SIGKILL);
	assert_holds(job->note, "SIGKILL");
	ck_assert(!is_alive(name));
}

TEST(force_cuts_the_grace_short)
{
	struct job *job = start(shell_job(STUBBORN));

	await_lines(job, 1);
	keeper_end(job->keeper, VIX__STATE__STATE_INTERRUPTED, false);
	turn();
	cancel(job, true);
	assert_state(finish(job), CANCELLED);
	ck_assert_int_eq(job->result.signal, SIGKILL);
}

TEST(a_cancel_that_travels_with_the_order_ends_the_job)
{
	struct job *job = start(COMMAND("sleep", "1000"));

	cancel(job, false);
	assert_state(finish(job), CANCELLED);
}

TEST(a_late_cancel_changes_neither_the_result_nor_the_next_job)
{
	struct job *job = start(shell_job("echo $$;" AT_GATE));
	struct process_name shell = await_process(job);
	struct process process;

	open_gate();
	while (process_read(shell.pid, &process))
		sched_yield();
	cancel(job, true);
	assert_state(finish(job), COMPLETED);
	assert_state(run(COMMAND("true")), COMPLETED);
}

TEST(a_timeout_ends_the_job_and_says_so)
{
	struct job *job = COMMAND("sleep", "1000");

	job->options.timeout = 50 * MILLISECOND;
	assert_state(run(job), TIMED_OUT);
	ck_assert_int_eq(job->result.signal, SIGTERM);
	assert_holds(job->error, "timeout of 50ms");
}

TEST(a_process_that_let_go_of_the_output_is_noted_and_never_taken_for_a_later_jobs)
{
	struct job *first = shell_job(LEAVE_AGENT);

	first->order.retries = true;

	struct process_name agent = await_process(run(first));
	struct job *second = start(COMMAND("sleep", "1000"));

	assert_state(first, COMPLETED);
	assert_holds(first->note, "1 process left running");
	cancel(second, true);
	ck_assert_str_eq(finish(second)->note, "");
	ck_assert(is_alive(agent));
	process_signal(agent, SIGKILL);
}

TEST(a_job_that_is_to_run_again_leaves_no_process, .rounds = 2)
{
	struct job *job = shell_job(_i ? LEAVE_AGENT AT_GATE "exit 1" : LEAVE_AGENT AT_GATE);

	job->order.repeats = !_i;
	job->order.retries = _i;

	struct process_name agent = await_process(start(job));

	open_gate();
	assert_exit(finish(job), (unsigned)_i);
	ck_assert_int_eq(job->result.state,
			 _i ? VIX__STATE__STATE_FAILED : VIX__STATE__STATE_COMPLETED);
	assert_holds(job->note, "had to be ended");
	ck_assert(!is_alive(agent));
}

TEST(a_keeper_that_is_told_to_terminate_interrupts_its_job)
{
	struct job *job = start(shell_job("echo $PPID; exec sleep 1000"));
	struct process_name keeper = await_process(job);

	process_signal(keeper, SIGTERM);
	assert_state(finish(job), INTERRUPTED);
	assert_holds(job->error, "told to terminate");
	assert_state(run(COMMAND("true")), COMPLETED);
}

TEST(a_job_that_stops_its_keeper_ends_with_its_own_result, .rounds = 2)
{
	struct job *job = start(shell_job("echo;" AT_GATE "kill -STOP $PPID; exit 7"));

	await_lines(job, 1);
	if (_i)
		restart_and_adopt(job);
	open_gate();
	assert_exit(finish(job), 7);
}

TEST(a_command_that_is_stuck_in_exec_can_be_cancelled)
{
	write_file("stuck", "#!/bin/sh\ntouch ran\n", 20, 0700);

	CLEANUP(close_scoped) int lease = lease_file("stuck");
	struct job *job = start(COMMAND("./stuck"));

	await_blocked_open(lease);
	cancel(job, true);
	assert_state(finish(job), CANCELLED);
	if (!strstr(COMPILER, "=thread")) /* whose vfork is a fork, which blocks no keeper */
		assert_holds(job->error, "keeper did not answer");
	ck_assert(!job->result.unconfirmed);
	ck_assert_int_ne(access("ran", F_OK), 0);
}

/* As a command under sudo does. */
TEST(a_process_that_survives_sigkill_is_named_and_the_wait_ends)
{
	char words[64];

	fail_system_call(SYS_kill, EPERM);

	struct job *job = start(shell_job("echo $$;" AT_GATE));

	snprintf(words, sizeof(words), "may survive: %d (sh)", await_process(job).pid);
	cancel(job, true);
	assert_state(finish(job), CANCELLED);
	ck_assert(job->result.unconfirmed);
	assert_holds(job->note, words);
	open_gate();
}

TEST(a_job_whose_keeper_is_stopped_can_still_be_cancelled)
{
	struct job *job = start(shell_job("echo $PPID; exec sleep 1000"));

	process_signal(await_process(job), SIGSTOP);
	cancel(job, false);
	assert_state(finish(job), CANCELLED);
}

TEST(a_term_for_everyone_interrupts_the_job_even_if_the_command_dies_first)
{
	struct job *job = start(shell_job("echo $PPID; echo $$; exec sleep 1000"));
	struct process_name names[2];

	await_processes(job, names, 2);
	process_signal(names[0], SIGSTOP);
	process_signal(names[0], SIGTERM);
	process_signal(names[1], SIGTERM);
	TURN_UNTIL(!is_alive(names[1]));
	process_signal(names[0], SIGCONT);
	assert_state(finish(job), INTERRUPTED);
}

TEST(a_job_that_keeps_forking_into_new_sessions_is_killed_to_the_last)
{
	struct job *job = start(shell_job("trap '' TERM; i=0; while [ $((i += 1)) -le 200 ]; do "
					  "(setsid sleep 1000 &); echo; done; exec sleep 1000"));

	await_lines(job, 10);
	cancel(job, true);
	assert_state(finish(job), CANCELLED);
	ck_assert(!job->result.unconfirmed);
}
