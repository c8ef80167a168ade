#include "tests/bench/trial.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/cores.h"
#include "tests/bench/process.h"

#define TIME_LIMIT (2 * MINUTE)

static struct sample *recorded;

void record(const char *name, enum unit unit, double value)
{
	if (recorded->count == ARRAY_LENGTH(recorded->figures))
		errx(EXIT_FAILURE, "no room for the figure %s", name);
	recorded->figures[recorded->count++] = (struct figure){name, unit, value};
}

/* Looking for descendants takes time, so it is done outside the span that is measured. */
struct stopwatch stopwatch_start(void)
{
	int64_t processor = descendants_processor_time();

	processor += clock_read(CLOCK_PROCESS_CPUTIME_ID);
	return (struct stopwatch){clock_monotonic(), processor};
}

void stopwatch_record(struct stopwatch start, uint64_t jobs)
{
	int64_t elapsed = clock_monotonic() - start.elapsed;
	int64_t processor = clock_read(CLOCK_PROCESS_CPUTIME_ID) - start.processor;

	processor += descendants_processor_time();
	record("rate", UNIT_RATE, (double)jobs * SECOND / (double)elapsed);
	record("cpu/job", UNIT_NANOSECONDS, (double)processor / (double)jobs);
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(MAX(count, 1), size);

	if (!memory)
		err(EXIT_FAILURE, "calloc");
	return memory;
}

void *allocate_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	return memory;
}

void expect_count(const char *what, uint64_t found, uint64_t expected)
{
	if (found != expected)
		errx(EXIT_FAILURE, "%s: %" PRIu64 ", not %" PRIu64, what, found, expected);
}

void nap(void)
{
	usleep(100);
}

/* No variable or file of the user's can lead a program to a server that is not the trial's. */
static void enter(const char *directory)
{
	char *path = formatted("%s:%s", BUILD_DIRECTORY, search_path());

	if (chdir(directory) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || clearenv() ||
	    setenv("PATH", path, 1) || setenv("HOME", directory, 1) ||
	    setenv("TMPDIR", directory, 1) ||
	    setenv("TS_SOCKET", formatted("%s/tsp.socket", directory), 1))
		err(EXIT_FAILURE, "cannot set up in %s", directory);
}

/* They are not the trial's descendants, so their time does not count. */
static void occupy_cores(void)
{
	for (unsigned left = usable_cores(); left > 0; left--)
		if (process_fork() == 0)
			for (;;)
				compute(SECOND);
}

static sigset_t awaited_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	return signals;
}

/* A signal to quit is left pending, and takes effect once the trial has been cleared away. */
static bool await_trial(pid_t trial, int64_t limit)
{
	sigset_t signals = awaited_signals();
	struct timespec timeout = clock_timespec(limit);
	int status;

	while (waitpid(trial, &status, WNOHANG) != trial) {
		int caught = sigtimedwait(&signals, NULL, &timeout);

		if (caught == SIGCHLD)
			continue;
		if (caught > 0)
			raise(caught);
		else
			warnx("the run did not end within %" PRId64 " s", limit / SECOND);
		return false;
	}
	if (WIFSIGNALED(status))
		warnx("the run was ended: %s", strsignal(WTERMSIG(status)));
	return status == 0;
}

static void show_log(const char *directory)
{
	CLEANUP(free_scoped) char *path = formatted("%s/" TRIAL_LOG, directory);
	CLEANUP(fclose_scoped) FILE *log = fopen(path, "re");
	char tail[2048];

	if (!log)
		return;
	fseek(log, -(long)sizeof(tail), SEEK_END); /* fails, harmlessly, in a shorter log */
	fwrite(tail, 1, fread(tail, 1, sizeof(tail), log), stderr);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
			UNUSED struct FTW *walk)
{
	return remove(path);
}

static int empty_entry(const char *path, const struct stat *status, UNUSED int kind,
		       UNUSED struct FTW *walk)
{
	return S_ISREG(status->st_mode) && status->st_size > 0 ? truncate(path, 0) : 0;
}

/*
 * The next trial must not pay for this one. Hence the sync, and the empty files that stay until the
 * end: ext4 without a journal takes far longer to make a file while many have just been removed.
 */
static void clear_directory(const char *directory)
{
	CLEANUP(close_scoped) int handle = open(directory, O_RDONLY | O_CLOEXEC);

	if (nftw(directory, empty_entry, 16, FTW_PHYS) < 0 || syncfs(handle) < 0)
		warn("cannot clear %s", directory);
}

static char *top_directory;
static pid_t top_owner;

static void remove_top_directory(void)
{
	if (getpid() == top_owner &&
	    nftw(top_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS) < 0)
		warn("cannot remove %s", top_directory);
}

/* Not in /tmp, which is often in memory, where a sync costs nothing. */
static void make_top_directory(void)
{
	const char *wanted = getenv("TMPDIR") ?: "/var/tmp";
	char parent[PATH_MAX];

	if (!realpath(wanted, parent) ||
	    !(top_directory = mkdtemp(formatted("%s/vixbench.XXXXXX", parent))))
		err(EXIT_FAILURE, "cannot make a directory in %s", wanted);
	top_owner = getpid();
	atexit(remove_top_directory);
}

static char *make_directory(void)
{
	if (!top_directory)
		make_top_directory();

	char *directory = mkdtemp(formatted("%s/XXXXXX", top_directory));

	if (!directory)
		err(EXIT_FAILURE, "cannot make a directory in %s", top_directory);
	return directory;
}

/* A signal to quit takes effect as soon as it is unblocked, and runs no exit handler. */
static bool is_told_to_quit(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGHUP) || sigismember(&pending, SIGINT) ||
	       sigismember(&pending, SIGTERM);
}

bool trial_run(measure_function *measure, const struct system *system, const struct shape *shape,
	       struct sample *sample)
{
	sigset_t signals = awaited_signals(), before;

	sigprocmask(SIG_BLOCK, &signals, &before);
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		err(EXIT_FAILURE, "prctl");
	recorded = allocate_shared(sizeof(*recorded));

	CLEANUP(free_scoped) char *directory = make_directory();

	if (shape->busy)
		occupy_cores();

	pid_t trial = process_fork();

	if (trial == 0) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		enter(directory);
		measure(system, shape);
		_exit(EXIT_SUCCESS);
	}

	bool passed = await_trial(trial, clock_add(TIME_LIMIT, shape->duration));

	descendants_end();
	if (!passed)
		show_log(directory);
	clear_directory(directory);
	if (is_told_to_quit())
		remove_top_directory();
	*sample = *recorded;
	munmap(recorded, sizeof(*recorded));
	sigprocmask(SIG_SETMASK, &before, NULL);
	return passed;
}
