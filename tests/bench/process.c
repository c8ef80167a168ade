#include "tests/bench/process.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "tests/bench/trial.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum stat_field {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_CHILDREN_USER_TICKS = 16,
	STAT_CHILDREN_SYSTEM_TICKS = 17,
	STAT_RESIDENT_PAGES = 24,
};

char *formatted(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		err(EXIT_FAILURE, "vasprintf");
	va_end(arguments);
	return text;
}

const char *search_path(void)
{
	static char *path;

	if (!path)
		path = formatted("%s:/usr/sbin", getenv("PATH") ?: "/usr/bin:/bin");
	return path;
}

bool program_exists(const char *program)
{
	CLEANUP(free_scoped) char *copy = formatted("%s", search_path());

	if (program[0] == '/')
		return access(program, X_OK) == 0;
	for (char *rest = copy; rest;) {
		CLEANUP(free_scoped) char *path = formatted("%s/%s", strsep(&rest, ":"), program);

		if (access(path, X_OK) == 0)
			return true;
	}
	return false;
}

pid_t process_fork(void)
{
	fflush(stdout);

	pid_t child = fork();

	if (child < 0 || (child == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0))
		err(EXIT_FAILURE, "fork");
	return child;
}

pid_t process_start(const char *const *arguments)
{
	posix_spawn_file_actions_t actions;
	pid_t process;

	if (posix_spawn_file_actions_init(&actions) ||
	    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
	    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) ||
	    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, TRIAL_LOG,
					     O_WRONLY | O_CREAT | O_APPEND, 0600) ||
	    posix_spawnp(&process, arguments[0], &actions, NULL, (char **)arguments, environ))
		errx(EXIT_FAILURE, "cannot start %s", arguments[0]);
	posix_spawn_file_actions_destroy(&actions);
	return process;
}

void process_finish(pid_t process)
{
	int status;

	if (waitpid(process, &status, 0) < 0)
		err(EXIT_FAILURE, "waitpid");
	if (WIFSIGNALED(status))
		errx(EXIT_FAILURE, "a program was ended: %s", strsignal(WTERMSIG(status)));
	if (status != 0)
		errx(EXIT_FAILURE, "a program exited with status %d", WEXITSTATUS(status));
}

void shell(const char *script)
{
	process_finish(process_start(ARGUMENTS("sh", "-ec", script)));
}

void process_expect_alive(pid_t process)
{
	if (waitpid(process, NULL, WNOHANG) != 0)
		errx(EXIT_FAILURE, "the server exited");
}

/* Zero for a process that is gone. */
static int64_t read_stat(pid_t process, enum stat_field field)
{
	CLEANUP(free_scoped) char *path = formatted("/proc/%d/stat", process);
	CLEANUP(fclose_scoped) FILE *file = fopen(path, "re");
	char line[1024];
	char *place = file && fgets(line, sizeof(line), file) ? strrchr(line, ')') : NULL;

	for (unsigned number = STAT_STATE; place && number <= field; number++)
		place = strchr(place + 1, ' ');
	return place ? strtoll(place, NULL, 10) : 0;
}

uint64_t process_resident_bytes(pid_t process)
{
	return (uint64_t)(read_stat(process, STAT_RESIDENT_PAGES) * sysconf(_SC_PAGESIZE));
}

static glob_t find(const char *pattern)
{
	glob_t paths;

	if (glob(pattern, GLOB_NOSORT, NULL, &paths) != 0)
		errx(EXIT_FAILURE, "cannot list %s", pattern);
	return paths;
}

static uint64_t thread_sleeps(const char *status_path)
{
	static const char key[] = "voluntary_ctxt_switches:";
	CLEANUP(fclose_scoped) FILE *file = fopen(status_path, "re");
	char line[256];

	while (file && fgets(line, sizeof(line), file))
		if (strncmp(line, key, strlen(key)) == 0)
			return strtoull(line + strlen(key), NULL, 10);
	errx(EXIT_FAILURE, "cannot read %s", status_path);
}

uint64_t process_sleeps(pid_t process)
{
	CLEANUP(free_scoped) char *pattern = formatted("/proc/%d/task/*/status", process);
	CLEANUP(globfree) glob_t paths = find(pattern);
	uint64_t sleeps = 0;

	for (size_t i = 0; i < paths.gl_pathc; i++)
		sleeps += thread_sleeps(paths.gl_pathv[i]);
	return sleeps;
}

static bool is_descendant(pid_t process)
{
	do
		process = (pid_t)read_stat(process, STAT_PARENT);
	while (process > 0 && process != getpid());
	return process > 0;
}

static int64_t sum_over_descendants(int64_t (*visit)(pid_t process))
{
	CLEANUP(globfree) glob_t paths = find("/proc/[0-9]*");
	int64_t sum = 0;

	for (size_t i = 0; i < paths.gl_pathc; i++) {
		pid_t process = (pid_t)strtol(basename(paths.gl_pathv[i]), NULL, 10);

		if (is_descendant(process))
			sum += visit(process);
	}
	return sum;
}

static int64_t processor_time(pid_t process)
{
	int64_t reaped = read_stat(process, STAT_CHILDREN_USER_TICKS) +
			 read_stat(process, STAT_CHILDREN_SYSTEM_TICKS);
	struct timespec own;
	clockid_t clock;

	if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &own) < 0)
		return 0;
	return own.tv_sec * SECOND + own.tv_nsec + reaped * (SECOND / sysconf(_SC_CLK_TCK));
}

int64_t descendants_processor_time(void)
{
	struct rusage reaped;

	getrusage(RUSAGE_CHILDREN, &reaped);
	return (reaped.ru_utime.tv_sec + reaped.ru_stime.tv_sec) * SECOND +
	       (reaped.ru_utime.tv_usec + reaped.ru_stime.tv_usec) * MICROSECOND +
	       sum_over_descendants(processor_time);
}

static int64_t end_process(pid_t process)
{
	return kill(process, SIGKILL) == 0;
}

void descendants_end(void)
{
	while (sum_over_descendants(end_process) > 0)
		while (waitpid(-1, NULL, WNOHANG) > 0)
			;
}
