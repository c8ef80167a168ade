#include <signal.h>

#include "support.h"

static int next_signal(int number)
{
	struct vix_op op = {0};

	OK(vix_signal_wait(context, &op, number, NULL, note));
	ENDS(&op, VIX_OK);
	return op.result.signal;
}

static bool is_blocked(int number)
{
	sigset_t set;

	pthread_sigmask(SIG_BLOCK, NULL, &set);
	return sigismember(&set, number);
}

static sighandler_t action_of(int number)
{
	struct sigaction action;

	sigaction(number, NULL, &action);
	return action.sa_handler;
}

TEST(a_signal_ends_every_wait_for_it_and_no_other)
{
	struct vix_op first = {0}, any = {0}, other = {0};

	OK(vix_signal_add(context, SIGUSR1));
	OK(vix_signal_add(context, SIGUSR2));
	OK(vix_signal_wait(context, &first, SIGUSR1, NULL, note));
	OK(vix_signal_wait(context, &any, 0, NULL, note));
	OK(vix_signal_wait(context, &other, SIGUSR2, NULL, note));
	kill(getpid(), SIGUSR1);
	ENDS(&first, VIX_OK);
	ENDS(&any, VIX_OK);
	ck_assert_int_eq(any.result.signal, SIGUSR1);

	OK(vix_signal_wait(context, &first, SIGUSR1, NULL, note));
	take_turns();
	ck_assert(vix_op_is_pending(&first) && vix_op_is_pending(&other));
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
}

TEST(signals_that_nobody_waits_for_are_kept_for_the_next_waits)
{
	OK(vix_signal_add(context, SIGUSR1));
	OK(vix_signal_add(context, SIGUSR2));
	raise(SIGUSR2);
	raise(SIGUSR1);
	raise(SIGUSR1);
	take_turns();
	ck_assert_int_eq(next_signal(0), SIGUSR2);
	ck_assert_int_eq(next_signal(SIGUSR1), SIGUSR1);
	ck_assert_int_eq(next_signal(0), SIGUSR1);
}

TEST(a_signal_that_came_while_blocked_is_delivered_and_removal_blocks_it_again)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	kill(getpid(), SIGTERM);
	OK(vix_signal_add(context, SIGTERM));
	ck_assert_int_eq(next_signal(SIGTERM), SIGTERM);
	OK(vix_signal_remove(context, SIGTERM));
	ck_assert(is_blocked(SIGTERM));
}

TEST(removing_a_signal_cancels_its_waits_and_restores_its_action)
{
	struct vix_op op = {0};

	signal(SIGUSR1, SIG_IGN);
	OK(vix_signal_add(context, SIGUSR1));
	OK(vix_signal_add(context, SIGUSR1));
	OK(vix_signal_wait(context, &op, SIGUSR1, NULL, note));
	OK(vix_signal_remove(context, SIGUSR1));
	ENDS(&op, VIX_ERROR_CANCELLED);
	ck_assert(action_of(SIGUSR1) == SIG_IGN);
	ck_assert(!is_blocked(SIGUSR1));
}

TEST(a_late_signal_is_harmless_after_shutdown_and_stays_so_if_the_program_ignores_it)
{
	signal(SIGUSR1, SIG_DFL);
	OK(vix_signal_add(context, SIGTERM));
	OK(vix_signal_add(context, SIGUSR1));
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	raise(SIGTERM);
	signal(SIGTERM, SIG_IGN);
	replace_context((struct vix_context_options){0});
	ck_assert(action_of(SIGTERM) == SIG_IGN);
	ck_assert(action_of(SIGUSR1) == SIG_DFL);
}

TEST(each_signal_belongs_to_one_context)
{
	struct vix_context *other;

	OK(vix_context_create(NULL, &other));
	OK(vix_signal_add(other, SIGUSR1));
	FAILS(vix_signal_add(context, SIGUSR1), BUSY);
	OK(vix_signal_add(context, SIGUSR2));
	vix_context_destroy(other);
	OK(vix_signal_add(context, SIGUSR1));
	raise(SIGUSR2);
	ck_assert_int_eq(next_signal(0), SIGUSR2);
}

TEST(signals_that_cannot_be_caught_or_were_not_added_are_refused)
{
	const int numbers[] = {-1, SIGKILL, NSIG};
	struct vix_op op = {0};

	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
		FAILS(vix_signal_add(context, numbers[i]), INVALID_ARGUMENT);
		FAILS(vix_signal_wait(context, &op, numbers[i], NULL, note), INVALID_ARGUMENT);
		FAILS(vix_signal_remove(context, numbers[i]), INVALID_ARGUMENT);
	}
}
