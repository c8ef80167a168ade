#include "daemon/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/path.h"
#include "keeper/procfs.h"

/*
 * A daemon that was killed holds its locks until the kernel has torn it down, and until a keeper
 * that it was starting has closed its copies. So a holder that is gone or going gets more time.
 */
#define PATIENCE_WITH_LIVE (250 * MILLISECOND)
#define PATIENCE_WITH_DEAD (10 * SECOND)
#define RETRY_PAUSE (2 * MILLISECOND)

/* A holder removes the file before it lets go, so a lock on a removed file is worth nothing. */
static bool try_lock(int descriptor, const char *path)
{
	struct stat status;

	if (flock(descriptor, LOCK_EX | LOCK_NB) < 0 || fstat(descriptor, &status) < 0)
		return false;
	if (path_is_file(path, &status))
		return true;
	errno = EAGAIN;
	return false;
}

/* Zero if the file names none. */
static pid_t read_holder(int descriptor)
{
	char text[sizeof("2147483647")] = "";

	return read(descriptor, text, sizeof(text) - 1) > 0 ? (pid_t)strtol(text, NULL, 10) : 0;
}

static int64_t patience_with(pid_t holder)
{
	struct process process;

	return holder > 0 && (!process_read(holder, &process) || process.dead || process.exiting)
		       ? PATIENCE_WITH_DEAD
		       : PATIENCE_WITH_LIVE;
}

static void name_holder(pid_t holder, const char *guarded, struct problem *problem)
{
	if (holder > 0)
		problem_set(problem, "%s is in use by another vixd (process %d)", guarded, holder);
	else
		problem_set(problem, "%s is in use by another vixd", guarded);
	problem->number = EAGAIN;
}

static int open_locked(const char *path, const char *guarded, struct problem *problem)
{
	for (const int64_t start = clock_monotonic();;) {
		CLEANUP(close_scoped)
		int descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

		if (descriptor >= 0 && try_lock(descriptor, path))
			return take_descriptor(&descriptor);
		if (descriptor < 0 || errno != EAGAIN) {
			problem_system(problem, "cannot lock %s", path);
			return -1;
		}

		const pid_t holder = read_holder(descriptor);

		if (clock_monotonic() - start >= patience_with(holder)) {
			name_holder(holder, guarded, problem);
			return -1;
		}
		nanosleep(&(struct timespec){.tv_nsec = RETRY_PAUSE}, NULL);
	}
}

bool lock_take(struct lock *lock, const char *guarded, const char *suffix, struct problem *problem)
{
	char *path;

	if (asprintf(&path, "%s%s", guarded, suffix) < 0)
		return problem_no_memory(problem);

	int descriptor = open_locked(path, guarded, problem);

	if (descriptor < 0) {
		free(path);
		return false;
	}
	/* The id only serves those who wait, so a full disk is no reason to stay down. */
	if (ftruncate(descriptor, 0) == 0)
		dprintf(descriptor, "%d\n", getpid());
	*lock = (struct lock){path, descriptor};
	return true;
}

void lock_release(struct lock *lock)
{
	struct stat status;

	if (!lock->path)
		return;
	if (fstat(lock->descriptor, &status) == 0 && path_is_file(lock->path, &status))
		unlink(lock->path);
	close(lock->descriptor);
	free(lock->path);
	*lock = (struct lock){0};
}
