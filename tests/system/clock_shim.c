/*
 * Preloaded, this lets a test move the clocks of one daemon and its keepers. Two symbolic links
 * have a number of seconds as their target: CLOCK_STEP_LINK names the step of the wall clock, and
 * CLOCK_SUSPEND_LINK how long the machine has been suspended.
 */
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"

static int wall_timer = -1, boottime_timer = -1;

static long seconds_in(const char *variable)
{
	const char *link = getenv(variable);
	char target[32] = "";

	if (!link || readlink(link, target, sizeof(target) - 1) < 0)
		return 0;
	return strtol(target, NULL, 10);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */

int clock_gettime(clockid_t clock, struct timespec *time)
{
	if (syscall(SYS_clock_gettime, clock, time) < 0)
		return -1;

	const bool is_wall = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;

	if (is_wall)
		time->tv_sec += seconds_in("CLOCK_STEP_LINK");
	if (is_wall || clock == CLOCK_BOOTTIME)
		time->tv_sec += seconds_in("CLOCK_SUSPEND_LINK");
	return 0;
}

int timerfd_create(clockid_t clock, int flags)
{
	int timer = (int)syscall(SYS_timerfd_create, clock, flags);

	if (clock == CLOCK_REALTIME)
		wall_timer = timer;
	if (clock == CLOCK_BOOTTIME)
		boottime_timer = timer;
	return timer;
}

/* The kernel knows of neither, so these timers expire soon, and their owner looks at the clock. */
int timerfd_settime(int timer, int flags, const struct itimerspec *setting, struct itimerspec *old)
{
	static const struct itimerspec soon = {.it_value.tv_nsec = 5 * MILLISECOND};

	if ((timer == wall_timer || timer == boottime_timer) && flags & TFD_TIMER_ABSTIME &&
	    setting->it_value.tv_sec > 0)
		return (int)syscall(SYS_timerfd_settime, timer, 0, &soon, old);
	return (int)syscall(SYS_timerfd_settime, timer, flags, setting, old);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
