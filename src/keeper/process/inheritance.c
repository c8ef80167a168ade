#include "keeper/process/inheritance.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"
#include "proto/limits.h"

enum {
	IO_CLASS_SHIFT = 13,
	IO_CLASS_REAL_TIME = 1,
	IO_BEST_UNPRIVILEGED = 2 << IO_CLASS_SHIFT, /* best effort, level 0 */
};

/* The keeper's. Its first child reads them into the memory that they share, for all later ones. */
static const struct rlimit *own_limits(void)
{
	static struct rlimit limits[LIMIT_COUNT];
	static bool known;

	for (unsigned resource = 0; !known && resource < LIMIT_COUNT; resource++)
		getrlimit(resource, &limits[resource]);
	known = true;
	return limits;
}

/* Moves whichever of the descriptors has that number out of the way. */
static bool vacate(int number, int *descriptors, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (descriptors[i] == number)
			return (descriptors[i] = fcntl(number, F_DUPFD_CLOEXEC, 0)) >= 0;
	return true;
}

/* A number may lie above the keeper's soft limit, which is lifted meanwhile. */
bool inherit_descriptors(const int *descriptors, const int *numbers, size_t count)
{
	if (count == 0)
		return true;

	const struct rlimit own = own_limits()[RLIMIT_NOFILE];
	int sources[MAX_OTHER_DESCRIPTORS];

	memcpy(sources, descriptors, count * sizeof(*sources));
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){own.rlim_max, own.rlim_max});
	for (size_t i = 0; i < count; i++)
		if (!vacate(numbers[i], sources + i, count - i) || dup2(sources[i], numbers[i]) < 0)
			return false;
	return setrlimit(RLIMIT_NOFILE, &own) == 0;
}

/* Only a privileged user may raise a hard limit. */
static void set_soft_limit(unsigned resource, rlim_t wanted, struct rlimit own)
{
	if (wanted != own.rlim_cur &&
	    setrlimit(resource, &(struct rlimit){wanted, MAX(wanted, own.rlim_max)}) < 0 &&
	    wanted > own.rlim_max)
		setrlimit(resource, &(struct rlimit){own.rlim_max, own.rlim_max});
}

/* RLIMIT_NICE may allow a part of the way down. */
static void set_niceness(int wanted, int own)
{
	while (wanted != own && setpriority(PRIO_PROCESS, 0, wanted) < 0 && wanted < own)
		wanted++;
}

static void set_io_priority(int wanted, int own)
{
	if (wanted != own && syscall(SYS_ioprio_set, IO_PRIORITY_OF_THREAD, 0, wanted) < 0 &&
	    wanted >> IO_CLASS_SHIFT == IO_CLASS_REAL_TIME)
		syscall(SYS_ioprio_set, IO_PRIORITY_OF_THREAD, 0, IO_BEST_UNPRIVILEGED);
}

/* The keeper's is read each time, since renice(1) and its like are used on running processes. */
static void set_scheduling(const struct scheduling *wanted)
{
	struct scheduling own;

	if (!scheduling_read(&own))
		return;
	set_niceness(wanted->niceness, own.niceness);
	set_io_priority(wanted->io_priority, own.io_priority);
	/* The kernel leaves out CPUs that are not in the cpuset, and changes nothing if none is. */
	if (!CPU_EQUAL_S(sizeof(own.cpus), wanted->cpus, own.cpus))
		sched_setaffinity(0, sizeof(wanted->cpus), wanted->cpus);
}

/* Limits come last, so that it is the keeper's RLIMIT_NICE that says what may be granted. */
void inherit_attributes(const struct attributes *wanted)
{
	const struct rlimit *own = own_limits();

	set_scheduling(&wanted->scheduling);
	for (unsigned resource = 0; resource < LIMIT_COUNT; resource++)
		set_soft_limit(resource, wanted->soft_limits[resource], own[resource]);
}
