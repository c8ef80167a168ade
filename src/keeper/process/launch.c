/*
 * The child comes from vfork, which costs the same however large the keeper is. Until exec it
 * borrows the keeper's memory, so it allocates nothing and leaves only by _exit. It writes the
 * record itself: there is then no moment at which a command runs and no record says so. And since
 * it holds the keeper's sockets until exec, no daemon can take the keeper for dead before that
 * write.
 */
#include "keeper/process/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "keeper/process/inheritance.h"
#include "keeper/record.h"

#define SHELL "/bin/sh"

enum {
	SHOWN_PATH_SIZE = 300,
	SAMPLE_SIZE = 256, /* as much of a script as the kernel looks at */
};

static void copy_string(char *to, size_t capacity, const char *from, size_t size)
{
	*(char *)mempcpy(to, from, MIN(size, capacity - 1)) = '\0';
}

static void note_failure(struct launch_report *report, enum launch_step step, int error,
			 const char *path)
{
	report->step = step;
	report->error = error;
	copy_string(report->path, sizeof(report->path), path, strlen(path));
}

/* Reads the start of a file, ends it with a NUL and returns its size. */
static size_t read_sample(const char *path, char sample[SAMPLE_SIZE])
{
	CLEANUP(close_scoped) int file = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = file < 0 ? 0 : read(file, sample, SAMPLE_SIZE - 1);

	size = MAX(size, 0);
	sample[size] = '\0';
	return (size_t)size;
}

/* As shells judge it: by a NUL in the first line. */
static bool is_binary(const char *path)
{
	char sample[SAMPLE_SIZE];
	size_t size = read_sample(path, sample);

	return strlen(sample) < size && !strchr(sample, '\n');
}

static void note_missing_interpreter(struct launch_report *report, const char *path)
{
	char sample[SAMPLE_SIZE];
	const char *name = "";

	if (read_sample(path, sample) > 2 && sample[0] == '#' && sample[1] == '!')
		name = sample + 2 + strspn(sample + 2, " \t");
	copy_string(report->interpreter, sizeof(report->interpreter), name, strcspn(name, " \t\n"));
	note_failure(report, LAUNCH_INTERPRETER, ENOENT, path);
}

/* Returns only on failure, with its errno. */
static int execute(const struct invocation *invocation, char *path)
{
	char **arguments = invocation->arguments;

	execve(path, arguments, invocation->environment);
	if (errno != ENOEXEC)
		return errno;
	if (is_binary(path))
		return ENOEXEC;

	char *name = arguments[0];

	arguments[-1] = SHELL;
	arguments[0] = path;
	execve(SHELL, arguments - 1, invocation->environment);
	arguments[0] = name;
	return errno;
}

static void execute_named(const struct launch *plan, char *path, struct launch_report *failure)
{
	int error = execute(&plan->invocation, path);
	struct stat status;
	bool exists = stat(path, &status) == 0;

	if (exists && error == ENOENT)
		note_missing_interpreter(failure, path);
	else if (exists && S_ISDIR(status.st_mode))
		note_failure(failure, LAUNCH_PROGRAM, EISDIR, path);
	else
		note_failure(failure, LAUNCH_PROGRAM, error, path);
}

/* An empty element of PATH is the working directory. */
static bool join_path(char path[PATH_MAX], const char *directory, size_t size, const char *name)
{
	if (size + strlen(name) + sizeof("./") > PATH_MAX)
		return false;

	char *end = size > 0 ? mempcpy(path, directory, size) : stpcpy(path, ".");

	stpcpy(stpcpy(end, "/"), name);
	return true;
}

/* A file that may not be executed is reported only if no later one may. */
static void execute_from_path(const struct launch *plan, struct launch_report *failure)
{
	const char *name = plan->invocation.arguments[0];
	char path[PATH_MAX];
	struct stat status;

	note_failure(failure, LAUNCH_SEARCH, ENOENT, name);
	for (const char *next = plan->invocation.search_path, *end;; next = end + 1) {
		end = strchrnul(next, ':');
		if (join_path(path, next, (size_t)(end - next), name) && stat(path, &status) == 0 &&
		    !S_ISDIR(status.st_mode)) {
			execute_named(plan, path, failure);
			if (failure->error != EACCES)
				return;
		}
		if (!*end)
			return;
	}
}

static bool announce(const struct launch *plan)
{
	plan->record->session = setsid();
	plan->record->session_tick = process_tick();
	return record_write(plan->record_file, plan->record) || plan->record_optional;
}

/* The keeper has no handlers and ignores nothing, so only its mask needs undoing. */
static void become_command(const struct launch *plan, struct launch_report *failure)
{
	const struct invocation *invocation = &plan->invocation;
	sigset_t none;

	if (!announce(plan)) {
		note_failure(failure, LAUNCH_RECORD, errno, "");
		return;
	}
	if (chdir(invocation->directory) < 0) {
		note_failure(failure, LAUNCH_DIRECTORY, errno, invocation->directory);
		return;
	}
	for (int i = 0; i < 3; i++)
		if (plan->descriptors[i] >= 0)
			dup2(plan->descriptors[i], i);
	if (!inherit_descriptors(plan->other_descriptors, invocation->other_numbers,
				 invocation->other_count)) {
		note_failure(failure, LAUNCH_DESCRIPTORS, errno, "");
		return;
	}
	umask(invocation->mask);
	if (invocation->attributes)
		inherit_attributes(invocation->attributes);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (strchr(invocation->arguments[0], '/'))
		execute_named(plan, invocation->arguments[0], failure);
	else
		execute_from_path(plan, failure);
}

/* Not inlined, so that it has a frame of its own on the stack that it borrows. */
static __attribute__((noinline)) int run_child(const struct launch *plan)
{
	struct launch_report failure;

	become_command(plan, &failure);
	*plan->report = failure;
	return failure.error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

pid_t launch(const struct launch *plan)
{
	plan->report->step = LAUNCH_SUCCEEDED;

	/* NOLINTBEGIN(clang-analyzer-*fork): posix_spawn cannot write the record or set a umask. */
	pid_t child = vfork();

	if (child == 0)
		_exit(run_child(plan));
	/* NOLINTEND(clang-analyzer-*fork) */
	return child;
}

bool launch_is_shortage(const struct launch_report *report)
{
	int error = report->error;

	return report->step == LAUNCH_RECORD ||
	       (report->step != LAUNCH_SUCCEEDED &&
		(error == EAGAIN || error == ENOMEM || error == EMFILE || error == ENFILE));
}

struct shown_path {
	char text[SHOWN_PATH_SIZE * 4 + 8];
};

/* Quoted, so that a stray carriage return after #! can be seen. */
static struct shown_path show(const char *path)
{
	struct shown_path shown = {""};
	CLEANUP(fclose_scoped) FILE *stream = fmemopen(shown.text, sizeof(shown.text), "w");
	size_t size = strnlen(path, SHOWN_PATH_SIZE);

	if (stream) {
		text_print_quoted(stream, path, size);
		fputs(path[size] ? "..." : "", stream);
		fflush(stream);
	}
	return shown;
}

void launch_explain(const struct launch_report *report, struct problem *problem)
{
	struct shown_path path = show(report->path);
	bool missing = report->error == ENOENT;

	errno = report->error;
	if (report->step == LAUNCH_RECORD)
		problem_system(problem, "cannot record the command's start");
	else if (report->step == LAUNCH_DIRECTORY && missing)
		problem_set(problem, "the working directory %s does not exist", path.text);
	else if (report->step == LAUNCH_DIRECTORY)
		problem_system(problem, "cannot enter the working directory %s", path.text);
	else if (report->step == LAUNCH_DESCRIPTORS && report->error == EBADF)
		problem_set(problem, "a descriptor's number is above the daemon's hard limit on "
				     "open files; use a lower one");
	else if (report->step == LAUNCH_DESCRIPTORS)
		problem_system(problem, "cannot give the command its descriptors");
	else if (report->step == LAUNCH_SEARCH)
		problem_set(problem, "the program %s was not found in the job's PATH", path.text);
	else if (report->step == LAUNCH_INTERPRETER && report->interpreter[0])
		problem_set(problem, "cannot execute %s: its interpreter %s was not found",
			    path.text, show(report->interpreter).text);
	else if (report->step == LAUNCH_INTERPRETER)
		problem_set(problem, "cannot execute %s: its interpreter or loader was not found",
			    path.text);
	else if (missing)
		problem_set(problem, "the program %s was not found", path.text);
	else
		problem_system(problem, "cannot execute %s", path.text);
}
