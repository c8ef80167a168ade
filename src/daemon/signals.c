#include "daemon/signals.h"

#include <signal.h>

static const int caught[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2};

void signals_block(void)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_LENGTH(caught); i++)
		sigaddset(&set, caught[i]);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

void signals_prepare(void)
{
	signals_block();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL); /* if it came ignored, no child could be waited for */
}

bool signals_catch(struct vix_context *context, struct problem *problem)
{
	for (size_t i = 0; i < ARRAY_LENGTH(caught); i++) {
		enum vix_error error = vix_signal_add(context, caught[i]);

		if (error)
			return problem_set(problem, "cannot catch signals: %s",
					   vix_error_text(error));
	}
	return true;
}
