/*
 * A test's surroundings. The runner owns one directory, and each round has its home inside it. A
 * round that passes removes its home, so what the runner finds afterwards belongs to a failure.
 */
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "tests/system/harness/internal.h"

#define EXIT_ALLOWANCE (10 * SECOND)

enum {
	OPEN_DIRECTORIES = 16,
	LOG_EXCERPT_SIZE = 8000,
};

/* Not under TMPDIR, which may be too long for a socket's path. */
static char root[] = "/tmp/vixd-test-XXXXXX";
static pid_t runner;
static char *home;

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *place UNUSED)
{
	remove(path);
	return 0;
}

static void remove_tree(const char *path)
{
	nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

__attribute__((constructor)) static void root_create(void)
{
	runner = getpid();
	if (!mkdtemp(root) || chmod(root, 0711) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) {
		perror("cannot prepare for system tests");
		exit(EXIT_FAILURE);
	}
}

__attribute__((destructor)) static void root_remove(void)
{
	if (getpid() == runner)
		remove_tree(root);
}

static void set_environment(void)
{
	const char *programs = getenv("PROGRAM_DIRECTORY") ?: BUILD_DIRECTORY;
	const char *path =
		text("%s:%s/tests/system/harness:%s", programs, SOURCE_DIRECTORY, getenv("PATH"));
	const char *reports = text("log_path=%s/sanitizer", home);

	clearenv();
	setenv("PATH", path, true);
	setenv("HOME", home, true);
	setenv("VIX_SOCKET", text("%s/socket", home), true);
	setenv("LANG", "C.UTF-8", true);
	setenv("TZ", "UTC", true);
	/* A test may preload a shim, which then comes before the sanitizer's library. */
	setenv("ASAN_OPTIONS", text("%s:verify_asan_link_order=0", reports), true);
	/* Beside ASan, only the summary goes to log_path, and a keeper has no stderr. */
	setenv("UBSAN_OPTIONS", text("%s:print_stacktrace=1:print_summary=1", reports), true);
	setenv("TSAN_OPTIONS", text("%s:atexit_sleep_ms=0", reports), true);
}

void test_setup(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	umask(022);
	home = mkdtemp(text("%s/XXXXXX", root));
	ck_assert(home && chdir(home) == 0);
	set_environment();
	gates_create();
}

static void print_comment(const char *lines)
{
	for (char *rest = text("%s", lines), *line; (line = strsep(&rest, "\n"));)
		if (*line)
			printf("#   %s\n", line);
}

/* Prints the end of each file that matches, and counts them. */
static size_t print_files(const char *pattern)
{
	CLEANUP(globfree) glob_t found = {0};

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *contents = file_read(found.gl_pathv[i]);
		size_t size = strlen(contents);

		printf("# %s:\n", basename(found.gl_pathv[i]));
		print_comment(contents + size - MIN(size, LOG_EXCERPT_SIZE));
	}
	return found.gl_pathc;
}

void expect_no_sanitizer_report(const char *errors)
{
	if (!strstr(errors, "Sanitizer") && !strstr(errors, "runtime error:"))
		return;
	print_comment(errors);
	ck_abort_msg("a sanitizer made a report");
}

static char *list_children(void)
{
	return file_read(text("/proc/self/task/%d/children", getpid()));
}

static const char *describe_first_child(void)
{
	long child = strtol(list_children(), NULL, 10);

	return excerpt(file_read(text("/proc/%ld/cmdline", child)));
}

void test_teardown(void)
{
	ck_assert_int_eq(chdir(home), 0);
	daemon_dismiss();
	ck_assert_msg(children_await(EXIT_ALLOWANCE), "a process was left behind: %s",
		      describe_first_child());
	expect_no_sanitizer_report(daemon_log());
	ck_assert_msg(print_files("sanitizer.*") == 0, "a sanitizer made a report");
	remove_tree(home);
}

/* Each one that dies hands its own children to the runner. */
static bool end_children(void)
{
	bool found = false;

	for (; children_reap(); found = true) {
		long child = strtol(list_children(), NULL, 10);

		if (child > 0 && kill((pid_t)child, SIGKILL) == 0)
			waitpid((pid_t)child, NULL, 0);
	}
	return found;
}

const char *test_aftermath(void)
{
	bool survivors = end_children();
	CLEANUP(globfree) glob_t homes = {0};

	glob(text("%s/*", root), 0, NULL, &homes);
	for (size_t i = 0; i < homes.gl_pathc; i++) {
		print_files(text("%s/vixd.log", homes.gl_pathv[i]));
		print_files(text("%s/sanitizer.*", homes.gl_pathv[i]));
		remove_tree(homes.gl_pathv[i]);
	}
	return survivors ? "processes outlived the test, and were killed" : NULL;
}
