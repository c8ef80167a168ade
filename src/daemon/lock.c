#include "daemon/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/path.h"

/* A daemon that was killed a moment ago holds its locks until the kernel has torn it down. */
#define PATIENCE (250 * MILLISECOND)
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

static void name_holder(int descriptor, const char *guarded, struct problem *problem)
{
	char text[sizeof("2147483647")] = "";
	long holder = read(descriptor, text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : 0;

	if (holder > 0)
		problem_set(problem, "%s is in use by another vixd (process %ld)", guarded, holder);
	else
		problem_set(problem, "%s is in use by another vixd", guarded);
	problem->number = EAGAIN;
}

static int open_locked(const char *path, const char *guarded, struct problem *problem)
{
	for (int64_t end = clock_monotonic() + PATIENCE;;) {
		CLEANUP(close_scoped)
		int descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

		if (descriptor >= 0 && try_lock(descriptor, path))
			return take_descriptor(&descriptor);
		if (descriptor < 0 || errno != EAGAIN) {
			problem_system(problem, "cannot lock %s", path);
			return -1;
		}
		if (clock_monotonic() >= end) {
			name_holder(descriptor, guarded, problem);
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
	/* The id only serves messages, so a full disk is no reason to stay down. */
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
