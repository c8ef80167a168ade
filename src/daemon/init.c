#include "daemon/init.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "log/log.h"

enum {
	EXIT_SIGNAL_BASE = 128, /* as a shell has it */
};

static bool has_children(void)
{
	pid_t child;

	while ((child = waitpid(-1, NULL, WNOHANG)) > 0)
		continue;
	return child == 0;
}

static _Noreturn void exit_as_daemon_did(int status)
{
	if (WIFSIGNALED(status))
		log_error("the daemon died (%s)", strsignal(WTERMSIG(status)));
	if (has_children())
		log_warning("the container ends, and the processes that are left end with it");
	_exit(WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status));
}

static void reap(pid_t daemon)
{
	int status;

	for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
		if (child == daemon)
			exit_as_daemon_did(status);
}

static _Noreturn void supervise(pid_t daemon, const sigset_t *signals)
{
	for (;;) {
		const int number = sigwaitinfo(signals, NULL);

		if (number == SIGCHLD)
			reap(daemon);
		else if (number > 0)
			kill(daemon, number);
	}
}

/* systemd says in such a variable which process its socket or its watchdog is meant for. */
static bool inherit_address(const char *variable)
{
	const char *addressee = getenv(variable);
	char own[sizeof("-2147483648")];

	snprintf(own, sizeof(own), "%d", getpid());
	return !addressee || strcmp(addressee, "1") != 0 || setenv(variable, own, true) == 0;
}

bool init_fork_daemon(struct problem *problem)
{
	sigset_t all;
	sigset_t before;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	const pid_t daemon = fork();

	if (daemon > 0)
		supervise(daemon, &all);
	sigprocmask(SIG_SETMASK, &before, NULL);
	/* In the same process group it would get one Ctrl-C twice, and interrupt its jobs. */
	if (daemon < 0 || setsid() < 0 || !inherit_address("LISTEN_PID") ||
	    !inherit_address("WATCHDOG_PID"))
		return problem_system(problem, "cannot start the daemon under process 1");
	return true;
}
