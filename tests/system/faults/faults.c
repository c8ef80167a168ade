#include "tests/system/faults/faults.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "tests/system/faults/shared.h"

void faults_require(bool good, const char *what)
{
	if (good)
		return;
	perror(what);
	abort();
}

struct joined faults_join(const char *start, const char *end)
{
	struct joined joined;

	faults_require(snprintf(joined.text, PATH_MAX, "%s%s", start, end) < PATH_MAX, start);
	return joined;
}

struct faults *faults_attach(const char *state_directory)
{
	const struct joined path = faults_join(state_directory, CONTROL_NAME);
	CLEANUP(close_scoped) int file = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	faults_require(file >= 0 && ftruncate(file, sizeof(struct faults)) == 0, path.text);

	void *faults =
		mmap(NULL, sizeof(struct faults), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	faults_require(faults != MAP_FAILED, path.text);
	return faults;
}

static void arm(struct fault *fault, long first, long last, int error)
{
	fault_clear(fault);
	fault->error = error;
	fault->first_failure = first;
	fault->last_failure = last;
}

void fault_once(struct fault *fault, long nth, int error)
{
	long call = fault->seen + nth;

	arm(fault, call, call, error);
}

void fault_always(struct fault *fault, int error)
{
	arm(fault, 0, LONG_MAX, error);
}

bool fault_clear(struct fault *fault)
{
	fault->last_failure = 0;
	return atomic_exchange(&fault->struck, false);
}

int fault_strikes(struct fault *fault)
{
	long call = ++fault->seen;

	if (call > fault->last_failure || call < fault->first_failure)
		return 0;
	fault->struck = true;
	if (fault->error == FATAL)
		raise(SIGKILL);
	return fault->error;
}

static void announce(atomic_int *word, int value)
{
	*word = value;
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void wait_while(atomic_int *word, int value)
{
	while (*word == value)
		syscall(SYS_futex, word, FUTEX_WAIT, value, NULL, NULL, 0);
}

void faults_stall(struct faults *faults)
{
	faults->stalled = false;
	announce(&faults->stalling, ++faults->stall_count);
}

void faults_await_stall(struct faults *faults)
{
	wait_while(&faults->stalled, false);
}

void faults_release(struct faults *faults)
{
	announce(&faults->stalling, false);
}

void faults_pass_stall(struct faults *faults)
{
	const int stall = faults->stalling;

	if (stall)
		announce(&faults->stalled, true);
	while (stall && faults->stalling == stall)
		syscall(SYS_futex, &faults->stalling, FUTEX_WAIT, stall, NULL, NULL, 0);
}

void faults_copy(int from, int to, off_t start, off_t end)
{
	struct stat status;

	faults_require(fstat(from, &status) == 0, "fstat");
	end = MIN(end, status.st_size);
	for (off_t target = start; start < end;)
		faults_require(
			copy_file_range(from, &start, to, &target, (size_t)(end - start), 0) > 0,
			"copy_file_range");
	faults_require(ftruncate(to, status.st_size) == 0, "ftruncate");
}

void faults_lose_power(const char *state_directory)
{
	static const char *const names[] = {"/jobs.db", "/jobs.db-wal", "/jobs.db-journal"};

	for (size_t index = 0; index < ARRAY_LENGTH(names); index++) {
		const struct joined path = faults_join(state_directory, names[index]);
		CLEANUP(close_scoped) int file = open(path.text, O_WRONLY | O_CLOEXEC);
		CLEANUP(close_scoped)
		int synced = open(faults_join(path.text, SYNCED_SUFFIX).text, O_RDONLY | O_CLOEXEC);

		if (file >= 0 && synced >= 0)
			faults_copy(synced, file, 0, INT64_MAX);
	}
}
