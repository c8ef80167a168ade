/* Runs lines of bash. A test is a subreaper, so its waits also collect orphans, as init would. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "tests/system/harness/internal.h"

struct process {
	LIST_ENTRY(process) link;
	const char *line;
	pid_t id;
	bool running;
	int status;
	int output;
	int errors;
};

static LIST_HEAD(, process) running;

static void note_exit(pid_t id, int status)
{
	struct process *process;

	LIST_FOREACH(process, &running, link) {
		if (process->id != id)
			continue;
		process->running = false;
		process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		LIST_REMOVE(process, link);
		return;
	}
}

bool children_reap(void)
{
	int status;
	pid_t id;

	while ((id = waitpid(-1, &status, WNOHANG)) > 0)
		note_exit(id, status);
	return id == 0;
}

/* SIGCHLD is blocked throughout a test, so none is missed. Returns false once the time is up. */
static bool await_child_event(int64_t deadline)
{
	int64_t left = deadline - clock_monotonic();
	struct timespec timeout = clock_timespec(MAX(left, 0));
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigtimedwait(&signals, NULL, &timeout);
	return left > 0;
}

bool children_await(int64_t duration)
{
	int64_t deadline = clock_monotonic() + duration;

	while (children_reap())
		if (!await_child_event(deadline))
			return false;
	return true;
}

void await_pause(int64_t start, const char *condition)
{
	int64_t waited = clock_monotonic() - start;
	struct timespec pause = clock_timespec(MIN(MILLISECOND + waited / 8, 50 * MILLISECOND));

	ck_assert_msg(waited < PATIENCE, "gave up waiting until %s", condition);
	children_reap();
	nanosleep(&pause, NULL);
}

bool pid_is_alive(pid_t pid)
{
	const char *name_end = strrchr(file_read(text("/proc/%d/stat", pid)), ')');

	return name_end && !strchr("ZX", name_end[2]);
}

static int capture_new(void)
{
	int capture = memfd_create("capture", MFD_CLOEXEC);

	ck_assert_int_eq(fcntl(capture, F_SETFL, O_APPEND), 0);
	return capture;
}

static void spawn(struct process *process)
{
	char *arguments[] = {"bash", "--norc", "-o", "pipefail", "-c", (char *)process->line, NULL};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, process->output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, process->errors, STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	ck_assert_int_eq(
		posix_spawnp(&process->id, "bash", &actions, &attributes, arguments, environ), 0);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
}

struct process *process_start(const char *format, ...)
{
	struct process *process = allocate(sizeof(*process));

	process->line = FORMATTED(format);
	process->output = capture_new();
	process->errors = capture_new();
	process->running = true;
	spawn(process);
	LIST_INSERT_HEAD(&running, process, link);
	return process;
}

pid_t process_id(const struct process *process)
{
	return process->id;
}

bool process_is_running(const struct process *process)
{
	children_reap();
	return process->running;
}

char *process_output(const struct process *process)
{
	size_t size;

	return descriptor_read(process->output, &size);
}

void process_signal(const struct process *process, int signal)
{
	ck_assert_msg(process->running, "`%s` has already ended", excerpt(process->line));
	ck_assert_int_eq(kill(process->id, signal), 0);
}

struct outcome process_finish(struct process *process)
{
	int64_t deadline = clock_monotonic() + PATIENCE;
	struct outcome outcome;
	size_t size;

	while (process_is_running(process))
		ck_assert_msg(await_child_event(deadline), "`%s` does not end",
			      excerpt(process->line));
	outcome.status = process->status;
	outcome.output = descriptor_read(process->output, &outcome.size);
	outcome.errors = descriptor_read(process->errors, &size);
	close_scoped(&process->output);
	close_scoped(&process->errors);
	expect_no_sanitizer_report(outcome.errors);
	return outcome;
}
