/* What happens in the few milliseconds for which starts are recorded ahead of a slot. */
#include <sys/wait.h>

#include "tests/system/limits/support.h"

/*
 * On one slot: quick commands, one that halts the daemon and holds gate a, and ten that note their
 * numbers. It returns at the halt, with a connection that was opened before.
 */
static int halt_amid_quick_commands(void)
{
	daemon_start("--slots 1");
	run("vixctl pause; seq 30 | vixctl map --no-wait -- true");
	run("vixctl post --shell 'kill -STOP %d; hold a'", daemon_id());
	run("seq 10 | vixctl map --no-wait --shell 'echo {} >>ran'");

	const int connection = wire_open();

	ask(connection, CONTROL(CHANGE_QUEUE, change_queue, ChangeQueue,
				.change_case = VIX__CHANGE_QUEUE__CHANGE_PAUSED, .paused = false));
	ck_assert_int_eq(waitid(P_PID, (id_t)daemon_id(), &(siginfo_t){0}, WSTOPPED), 0);
	return connection;
}

/* The clear comes on a new connection, so it is read one turn after the call. */
TEST(clear_misses_no_job_that_has_just_given_way_to_an_urgent_one, .rounds = 3)
{
	const int caller = halt_amid_quick_commands();
	const int clearer = wire_connect();
	Vix__Job *urgent = call_of("echo", bytes_of_text("hi"));

	urgent->options->queue = bytes_of_text("default");
	urgent->options->priority = 1;
	send_many(caller, submit(urgent), 1);
	wire_send_frame(clearer, "\x08\x01", 2);
	send_many(clearer, CONTROL(CLEAR, clear, Clear, .waiting = false), 1);
	daemon_signal(SIGCONT);
	wire_receive_hello(clearer);
	ck_assert_uint_ge(receive(clearer)->detail->tally->count, 10);
	gate_open("a");
	run("vixctl wait --idle");
	ck_assert(!file_exists("ran"));
}

TEST(after_a_crash_the_commands_that_were_next_run_once_and_in_order)
{
	halt_amid_quick_commands();
	daemon_kill();
	daemon_start_again();
	await_arrival("a", 1);
	ck_assert(!file_exists("ran"));
	gate_open("a");
	run("vixctl wait --idle; seq 10 | diff - ran >&2");
}

TEST(a_stop_keeps_the_commands_that_were_next_for_the_next_start, .rounds = 3)
{
	const int connection = halt_amid_quick_commands();
	const Vix__Policy policy = VIX__POLICY__POLICY_FINISH + (Vix__Policy)_i;

	send_many(connection, CONTROL(STOP, stop, Stop, .policy = policy), 1);
	daemon_signal(SIGCONT);
	AWAIT(daemon_metrics()->phase != VIX__PHASE__PHASE_RUNNING);
	gate_open("a");
	receive(connection);
	ck_assert(!file_exists("ran"));
	run("vixctl start; vixctl wait --idle; seq 10 | diff - ran >&2");
}
