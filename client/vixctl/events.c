/*
 * Caught signals are blocked except in ppoll and events_write, so none slips in between a look and
 * a sleep.
 */
#include "client/vixctl/events.h"

#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"

static volatile sig_atomic_t signal_count, was_typed, is_writing;
static sigjmp_buf way_out_of_write;
static sigset_t no_signals;

static void count_signal(int signal UNUSED, siginfo_t *details, void *context UNUSED)
{
	signal_count++;
	if (details->si_code == SI_KERNEL)
		was_typed = true;
	/* EINTR would miss a write that is just about to begin, and that may block for ever. */
	if (is_writing) {
		is_writing = false;
		siglongjmp(way_out_of_write, 1);
	}
}

bool events_open(struct events *events, struct vixc_client *client, struct problem *problem)
{
	*events = (struct events){.client = client, .client_descriptor = vixc_descriptor(client)};
	return events->client_descriptor >= 0 ||
	       problem_system(problem, "cannot watch the connection");
}

void events_catch(int signal)
{
	struct sigaction action = {.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO}, previous;

	if (sigaction(signal, NULL, &previous) < 0 || previous.sa_handler == SIG_IGN)
		return;
	sigaddset(&action.sa_mask, signal);
	sigprocmask(SIG_BLOCK, &action.sa_mask, NULL);
	sigaction(signal, &action, NULL);
}

void events_pass_on_interrupt(void)
{
	sigprocmask(SIG_SETMASK, &no_signals, NULL); /* one may have come since the last wait */
	if (was_typed) {
		signal(SIGINT, SIG_DFL);
		raise(SIGINT);
	}
}

static enum urgency current_urgency(void)
{
	return (enum urgency)MIN(signal_count, URGENCY_LEAVE);
}

bool events_wait(struct events *events, int input, int64_t timeout)
{
	if (events->urgency != current_urgency())
		timeout = 0; /* the signal came during a write */

	struct pollfd watched[] = {
		{.fd = events->client_descriptor, .events = POLLIN},
		{.fd = input, .events = POLLIN},
	};
	struct timespec limit = clock_timespec(timeout);

	vixc_flush(events->client);
	/* While descriptors are ready, ppoll lets no signal in. */
	if (ppoll(watched, ARRAY_LENGTH(watched), timeout == FOREVER ? NULL : &limit, &no_signals) >
	    0)
		ppoll(NULL, 0, &(struct timespec){0}, &no_signals);
	events->urgency = current_urgency();
	vixc_process(events->client, 0);
	return watched[1].revents != 0;
}

static bool fail_interrupted(void)
{
	errno = EINTR;
	return false;
}

bool events_write(int descriptor, const void *data, size_t size)
{
	sigset_t blocked;

	if (signal_count > 0)
		return fail_interrupted();
	if (sigsetjmp(way_out_of_write, true))
		return fail_interrupted();
	is_writing = true;
	sigprocmask(SIG_SETMASK, &no_signals, &blocked);

	const bool written = io_write_all(descriptor, data, size);

	sigprocmask(SIG_SETMASK, &blocked, NULL);
	is_writing = false;
	return written;
}
