/* The report is what comes through a pipe before it closes: a NUL, or the text of a problem. */
#include "daemon/background.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "daemon/path.h"
#include "log/log.h"

enum {
	LOG_FILE_LIMIT = 4 << 20,
};

static bool leave_caller(struct problem *problem)
{
	CLEANUP(close_scoped) int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
	    setsid() < 0 || chdir("/") < 0)
		return problem_system(problem, "cannot go into the background");
	return true;
}

static void explain_death(int status, struct problem *problem)
{
	if (WIFSIGNALED(status))
		problem_set(problem, "the daemon died while starting (%s)",
			    strsignal(WTERMSIG(status)));
	else
		problem_set(problem, "the daemon exited with %d while starting",
			    WEXITSTATUS(status));
	problem_advise(problem, "run it without --background to see why");
}

/* A report is under PIPE_BUF, so it arrives whole. */
static bool await_report(int report, pid_t daemon, struct problem *problem)
{
	sigset_t interruptions;
	int status = 0;

	sigemptyset(&interruptions);
	sigaddset(&interruptions, SIGINT);
	sigaddset(&interruptions, SIGTERM);
	sigprocmask(SIG_UNBLOCK, &interruptions, NULL);
	*problem = (struct problem){0};

	ssize_t size = TEMP_FAILURE_RETRY(read(report, problem->text, sizeof(problem->text) - 1));

	if (size > 0 && !problem->text[0])
		return true;
	waitpid(daemon, &status, 0);
	if (size <= 0)
		explain_death(status, problem);
	return false;
}

enum background_side background_fork(int *report, struct problem *problem)
{
	int ends[2] = {-1, -1};

	closefrom(STDERR_FILENO + 1);

	pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	CLEANUP(close_scoped) int reading = ends[0];
	CLEANUP(close_scoped) int writing = ends[1];

	if (child < 0) {
		problem_system(problem, "cannot go into the background");
		return BACKGROUND_FAILED;
	}
	if (child > 0) {
		close_scoped(&writing);
		return await_report(reading, child, problem) ? BACKGROUND_READY : BACKGROUND_FAILED;
	}
	if (!leave_caller(problem)) {
		background_report(&writing, problem);
		_exit(EXIT_FAILURE);
	}
	*report = take_descriptor(&writing);
	return BACKGROUND_DAEMON;
}

bool background_open_log(const char *state_directory, struct problem *problem)
{
	CLEANUP(free_scoped) char *path = path_resolve("vixd.log", state_directory, problem);

	return path && log_to_file(path, LOG_FILE_LIMIT, problem);
}

void background_report(int *report, const struct problem *problem)
{
	const char *text = problem ? problem->text : "";

	io_write_all(*report, text, MAX(strlen(text), 1));
	close_scoped(report);
}
